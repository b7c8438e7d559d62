"""Storing jobs and running them. A job's row is the truth; a queue carries only its id."""
