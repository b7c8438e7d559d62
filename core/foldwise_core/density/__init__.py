"""Cross-validation of cosine-series density estimates (Maillard)."""

from foldwise_core.density.sample import evidence_of, work
from foldwise_core.density.selection import select

__all__ = ["evidence_of", "select", "work"]
