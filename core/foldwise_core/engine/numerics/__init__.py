"""How the method's matrices and draws are computed: in blocks, on threads, and precisely. No statistics is here."""
