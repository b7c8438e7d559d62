"""The widening of pairs that differ by little more than their own estimation noise (Kissel and Lei, Remark 4).

Each fold's rows train the other folds' models. The part of a pair's variance that comes from fitting is therefore
counted once by the rows, but is there twice. For k parameters it is about 2 k S / n^2, with S the variance of a loss.
"""

import math

import numpy as np

from foldwise_core.engine.compiling import Array, kernel
from foldwise_core.engine.designs import Design
from foldwise_core.engine.pairs import Pairs, only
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
    # Stable fits have few parameters for their rows, and fewer still for their groups or rare positives.
    noise = min(noise, design.units / 10 if design.units else design.rows / 5)
    return _factors(own, distances, 1 / (design.units or design.rows), noise, most)


@kernel("f8[:, ::1], f8[:, ::1], f8, f8, f8")
def _factors(own: Array, distances: Array, per_unit: float, noise: float, most: float) -> Array:
    out = np.empty(own.shape)
    for r in range(own.shape[0]):
        for s in range(own.shape[1]):
            closeness = (own[r, s] / distances[r, s]) ** 2 * per_unit
            # Twice the variance is enough, unless the pair is so close that its standard error is itself mostly chance.
            added = min(noise * closeness, 1 + 2 * closeness)
            out[r, s] = math.sqrt(1 + (added if added < most else most))
    return out


def contenders_of(from_best: Pairs) -> Mask:
    return (from_best.gaps <= CLOSE * from_best.errors).ravel()


def noise_among_contenders(contenders: Mask) -> float:
    """Less than `NOISE` where few models contend: the critical value counts every rival, which leaves slack."""
    return NOISE * max(1 / 3, np.count_nonzero(contenders) / len(contenders))


def path_lengths(pairs: Pairs, rivals: Codes) -> Floats:
    """From each model, the distance to the farthest model that lies in line with its rival.

    A small step along a tuning path has no more of its variance from fitting than the whole path has.
    """
    moments = pairs.design.moments
    return _farthest_in_line(pairs.errors, rivals, moments.spread, moments.errors)


@kernel("f8[:, ::1], intp[::1], real[:, ::1], f8[::1]")
def _farthest_in_line(distances: Array, rivals: Array, spread: Array, errors: Array) -> Array:
    out = np.empty(len(rivals))
    for r in range(len(rivals)):
        rival = rivals[r]
        step = longest = distances[r, rival]
        for s in range(len(errors)):
            distance = distances[r, s]
            if distance > longest:
                near, far = step / distance, spread[rival, s] * max(errors[rival], errors[s]) / distance
                # The law of cosines, which rounding spoils for a model that has diverged.
                if 1 + near**2 - far**2 > 2 * IN_LINE * near and near > 1e-4:
                    longest = distance
        out[r] = longest
    return out


def own_fitting_errors(design: Design, contenders: Mask) -> Floats:
    """The part of each model's own standard error that is there twice.

    It matters where a loss has little noise of its own, as in density estimation or log loss near chance. It shows as
    contenders whose losses are those of the steadiest contender plus an independent part, which gains them nothing.
    """
    errors = design.moments.errors
    contenders = contenders & (np.abs(design.moments.skews) < OUTLYING)
    candidates = np.where(contenders & (errors > 0), errors, np.inf)
    steadiest = int(candidates.argmin())
    if (unit := candidates[steadiest]) == np.inf:
        return np.zeros(len(errors))
    own, apart = errors / unit, Pairs(design, only(steadiest)).errors[0] / unit
    squares = own * own
    slopes = (squares + 1 - apart * apart) / 2  # in this order a diverged model's rounds to 0, and not to 1
    added = np.fmax(0, np.sqrt(squares - 1) * (1 - np.abs(slopes - 1))) * contenders
    # The steadier models were fitted too, though there is none below them to show it.
    ranked = np.sort(added[contenders])
    typical = np.minimum(ranked[3 * (len(ranked) - 1) // 4], 2 * own)
    return np.asarray(np.maximum(added, typical) * unit)
