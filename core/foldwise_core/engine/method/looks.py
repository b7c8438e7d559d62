"""Looking again as rows come in.

The sum over the first n of N planned rows is a random walk. By Levy's inequality, the chance that it ever passes a
line is at most twice the chance that it is past it at the end. That holds for a maximum over rivals too, and needs no
record of earlier looks.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise_core.evidence import Floats

FARTHEST = 37
"""No normal tail beyond this many standard errors is a float."""


@dataclass(frozen=True)
class Looks:
    shrink: float = 1.0
    """A normal score at this look, times this, is the score at the end if the other rows added nothing."""
    sides: int = 1

    @classmethod
    def of(cls, rows: int, planned_rows: int | None) -> Self:
        return cls() if planned_rows is None else cls(math.sqrt(rows / planned_rows), 2)

    def level(self, alpha: float) -> float:
        """At which to test the shrunken scores."""
        return alpha / self.sides

    def p_values(self, of_shrunken: Floats) -> Floats:
        return np.minimum(1, self.sides * of_shrunken)

    def widened(self, criticals: Floats | float) -> Floats:
        """For intervals at this look, from the critical values at that level."""
        return np.asarray(np.minimum(criticals / self.shrink, FARTHEST))
