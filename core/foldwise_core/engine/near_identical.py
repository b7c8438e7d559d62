"""The widening of pairs that differ by little more than their own estimation noise (Kissel and Lei, Remark 4).

Each fold's rows train the other folds' models. The part of a pair's variance that comes from fitting is therefore
counted once by the rows, but is there twice. For k parameters it is about 2 k S / n^2, with S the variance of a loss.
"""

import numpy as np

from foldwise_core.engine.designs import Design
from foldwise_core.engine.pairs import Pairs, pairs_of
from foldwise_core.evidence import Codes, Floats

NOISE = 24
"""The multiple of S / n^2 that is added: the losses don't say how many parameters two models differ by."""
CLOSE = 3
"""Standard errors behind the leader within which a model is a contender."""
IN_LINE = 0.8
"""The correlation from which two differences are steps along one path."""


def widening(design: Design, own: Floats, distances: Floats, noise: float = NOISE) -> Floats:
    """The factor on the standard errors of pairs so far apart, whose models have `own` standard errors."""
    most = design.splits / 8
    if design.relative or not most:
        return np.full(distances.shape, np.sqrt(1 + most))
    units = design.units or design.rows
    closeness = (own / distances) ** 2 / units
    # Twice the variance is enough, unless the pair is so close that its standard error is itself mostly chance.
    added = np.fmin(min(noise, units / 10) * closeness, np.fmin(1 + 2 * closeness, most))
    return np.asarray(np.sqrt(1 + added))


def noise_among_contenders(design: Design) -> float:
    """Less than `NOISE` where few models contend: the critical value counts every rival, which leaves slack."""
    behind = pairs_of(design, rivals=design.estimates.argmin(keepdims=True))
    return NOISE * max(1 / 3, float((behind.gaps <= CLOSE * behind.errors).mean()))


def path_lengths(pairs: Pairs, rivals: Codes) -> Floats:
    """From each model, the distance to the farthest model that lies in line with its rival.

    A small step along a tuning path has no more of its variance from fitting than the whole path has.
    """
    steps = np.take_along_axis(pairs.errors, rivals[:, None], axis=1)
    near, far = steps / pairs.errors, pairs_of(pairs.design, rivals).errors / pairs.errors
    # The law of cosines, which rounding spoils for a model that has diverged.
    in_line = (1 + near**2 - far**2 > 2 * IN_LINE * near) & (near > 1e-4)
    return np.asarray(np.maximum(steps[:, 0], (pairs.errors * in_line).max(axis=1)))
