"""Storing jobs and running them. A job's row is the truth; a queue only tells a worker to look for one."""
