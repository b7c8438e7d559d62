"""The widening of pairs that differ by little more than their own estimation noise (Kissel and Lei, Remark 4).

Each fold's rows train the other folds' models. The part of a pair's variance that comes from fitting is therefore
counted once by the rows, but is there twice. For k parameters it is about 2 k S / n^2, with S the variance of a loss.
"""

import numpy as np

from foldwise_core.engine.designs import Design
from foldwise_core.engine.pairs import Pairs
from foldwise_core.evidence import Codes, Floats, Mask

NOISE = 24
"""The multiple of S / n^2 that is added: the losses don't say how many parameters two models differ by."""
CLOSE = 3
"""Standard errors behind the leader within which a model is a contender."""
OUTLYING = 0.5
"""The skewness of an estimate from which its variance is that of a few outliers, and not of fitting."""
IN_LINE = 0.8
"""The correlation from which two differences are steps along one path."""


def widening(design: Design, own: Floats, distances: Floats, noise: float = NOISE) -> Floats:
    """The factor on the standard errors of pairs so far apart, whose models have `own` standard errors."""
    most = design.splits / 8
    if design.relative or not most:
        return np.full(distances.shape, np.sqrt(1 + most))
    closeness = (own / distances) ** 2 / (design.units or design.rows)
    # Stable fits have few parameters for their rows, and fewer still for their groups or rare positives.
    noise = min(noise, design.units / 10 if design.units else design.rows / 5)
    # Twice the variance is enough, unless the pair is so close that its standard error is itself mostly chance.
    added = np.fmin(noise * closeness, np.fmin(1 + 2 * closeness, most))
    return np.asarray(np.sqrt(1 + added))


def noise_among_contenders(design: Design) -> float:
    """Less than `NOISE` where few models contend: the critical value counts every rival, which leaves slack."""
    return NOISE * max(1 / 3, float(_contenders(design).mean()))


def path_lengths(pairs: Pairs, rivals: Codes) -> Floats:
    """From each model, the distance to the farthest model that lies in line with its rival.

    A small step along a tuning path has no more of its variance from fitting than the whole path has.
    """
    steps = np.take_along_axis(pairs.errors, rivals[:, None], axis=1)
    near, far = steps / pairs.errors, Pairs(pairs.design, rivals).errors / pairs.errors
    # The law of cosines, which rounding spoils for a model that has diverged.
    in_line = (1 + near**2 - far**2 > 2 * IN_LINE * near) & (near > 1e-4)
    return np.asarray(np.maximum(steps[:, 0], (pairs.errors * in_line).max(axis=1)))


def own_fitting_errors(design: Design) -> Floats:
    """The part of each model's own standard error that is there twice.

    It matters where a loss has little noise of its own, as in density estimation or log loss near chance. It shows as
    contenders whose losses are those of the steadiest contender plus an independent part, which gains them nothing.
    """
    errors = design.moments.errors
    contenders = _contenders(design) & (np.abs(design.moments.skews) < OUTLYING)
    if not errors[contenders].any():
        return np.zeros(len(errors))
    steadiest = np.where(contenders & (errors > 0), errors, np.inf).argmin(axis=0, keepdims=True)
    own, apart = errors / errors[steadiest], Pairs(design, rivals=steadiest).errors.ravel() / errors[steadiest]
    slopes = (own**2 + 1 - apart**2) / 2
    added = np.fmax(0, np.sqrt(own**2 - 1) * (1 - np.abs(slopes - 1))) * contenders
    # The steadier models were fitted too, though there is none below them to show it.
    ranked = np.sort(added[contenders])
    typical = np.minimum(ranked[3 * (len(ranked) - 1) // 4], 2 * own)
    return np.asarray(np.maximum(added, typical) * errors[steadiest])


def _contenders(design: Design) -> Mask:
    behind = Pairs(design, rivals=design.estimates.argmin(axis=0, keepdims=True))
    return (behind.gaps <= CLOSE * behind.errors).ravel()
