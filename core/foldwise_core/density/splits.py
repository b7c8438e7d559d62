"""Which points each test fold holds."""

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.evidence import Floats
from foldwise_core.options import DensityOptions

FEWEST_TESTED = 3
"""Points in a test fold: fewer give it no variance and skewness of its own."""


def fold_sizes(points: int, options: DensityOptions) -> list[int]:
    """The size of each test fold. Each fold's estimate is trained on all other points."""
    count = 1 if options.design == "holdout" else options.n_folds
    if options.train_size is not None:
        return [_tested(points, count, options.train_size, options)] * count
    # Incomplete folds cover half of the sample; a hold-out is one of the V folds.
    parts = options.n_folds * (2 if options.design == "incomplete" else 1)
    size, spare = divmod(points, parts)
    if size < FEWEST_TESTED:
        raise InputError(
            f"The sample has {points:,} points, and design={options.design} with n_folds={options.n_folds} "
            f"needs at least {parts * FEWEST_TESTED:,}. Send more points, or lower n_folds.",
            code="too_few_rows",
            option="n_folds",
        )
    return [size + (options.design == "vfold" and fold < spare) for fold in range(count)]


def _tested(points: int, count: int, train_size: int, options: DensityOptions) -> int:
    if options.design == "vfold":
        raise InputError(
            "Under design=vfold the folds cover the sample, so train_size follows from n_folds. "
            "Leave it out, or pass design=holdout or design=incomplete.",
            code="invalid_option",
            option="design",
            choices=["holdout", "incomplete"],
        )
    least, most = max(points - points // count, FEWEST_TESTED), points - FEWEST_TESTED
    if not least <= train_size <= most:
        remedy = f"Pass a count from {least:,} to {most:,}" if least <= most else "Send more points"
        raise InputError(
            f"train_size={train_size:,} does not fit {points:,} points: the rest of them make a test fold of at "
            f"least {FEWEST_TESTED}, and design={options.design} needs room for {count} of those. {remedy}.",
            code="invalid_option",
            option="train_size",
        )
    return points - train_size


def split(sample: Floats, options: DensityOptions) -> tuple[list[Floats], Floats]:
    """The test folds, and the points that are in none.

    Sorting before the shuffle makes them depend on the values and the seed alone, never on the input's order.
    """
    shuffled = np.sort(sample)
    # Under one seed a fold would hold the same ranks in every sample, and any bad luck would be systematic.
    # So the sample's shape, which is free of units, seeds the shuffle too.
    gaps = np.diff(shuffled[:: max(1, len(sample) // 64)])
    np.random.default_rng([options.seed, *(gaps[1:] > np.log(3) * gaps[:-1]).tolist()]).shuffle(shuffled)
    *folds, untested = np.split(shuffled, np.cumsum(fold_sizes(len(sample), options)))
    return folds, untested
