"""On a long, smooth path, a model's standardised leads over neighbouring rivals are as good as the same number.

Its maximum then needs only one of them, and a path of any length has a few hundred rivals that count.
"""

import numpy as np

from foldwise_core.engine.compiling import Array, kernel
from foldwise_core.engine.designs import Design

ALIKE = 0.003
"""The standard deviation of the difference of two such leads: a tenth of the bins that maxima are counted in."""
FEWEST_MODELS = 256


def thin(design: Design) -> None:
    """Strike those rivals from the design's families, which then serve only for maxima over all rivals."""
    if len(design.estimates) > FEWEST_MODELS:
        for family in design.gaussian.families:
            _strike(family.weights, family.members, design.moments.spread, design.moments.errors)


@kernel("real[:, ::1], intp[::1], other[:, ::1], f8[::1]")
def _strike(weights: Array, members: Array, spread: Array, errors: Array) -> None:
    """A rival's stand-in is its index without the lowest set bit, so that nearby models keep the same rivals."""
    steps = np.empty(len(members))
    for k, s in enumerate(members):
        steps[k] = spread[s, s & (s - 1)] * max(errors[s], errors[s & (s - 1)]) if s else np.inf
    for j, r in enumerate(members):
        for k, s in enumerate(members):
            distance = spread[r, s] * max(errors[r], errors[s])
            if steps[k] < distance / 10:  # the law of cosines, for a small angle
                along = spread[r, s & (s - 1)] * max(errors[r], errors[s & (s - 1)]) - distance
                if (steps[k] / distance) ** 2 - (along / distance) ** 2 < ALIKE**2:
                    weights[j, k] = np.nan
