"""How often the sets and bands hold the truth: `python -m studies.coverage`."""
