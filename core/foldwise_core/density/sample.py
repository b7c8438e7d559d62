"""A sample as evidence, its support, and what would make a density job fail."""

import numpy as np

from foldwise_core.density.splits import fold_sizes
from foldwise_core.engine.method.checks import draws_for
from foldwise_core.errors import InputError
from foldwise_core.evidence import Evidence, Floats
from foldwise_core.limits import UNLIMITED, Limits
from foldwise_core.options import DensityOptions
from foldwise_core.results import Reading

FEWEST_POINTS = 10


def evidence_of(sample: Floats, options: DensityOptions, limits: Limits = UNLIMITED) -> Evidence:
    """The sample as one column, once it is sure that a job on it will succeed."""
    values = sample[np.isfinite(sample)]  # The reader has refused gaps, unless it was told to drop them.
    _check_values(values, options)
    folds, models = len(fold_sizes(len(values), options)), options.max_terms + 1
    limits.check("max_cells", len(values))
    limits.check("max_models", models)
    limits.check("max_draws", draws_for(options, options.alpha))
    limits.check("max_work", work(len(values), options))
    dropped = len(sample) - len(values)
    reading = Reading(
        layout="sample",
        rows=len(values),
        models=models,
        folds=folds,
        loss="given",
        higher_is_better=False,
        measure="least-squares criterion",
        notes=[f"Dropped {dropped:,} of the values as missing or infinite."] if dropped else [],
    )
    return Evidence(values[:, None], ("sample",), reading)


def work(points: int, options: DensityOptions) -> float:
    """Roughly a job's multiplications: the cosine sums, each fold's moments and the simulation."""
    terms, folds = options.max_terms, len(fold_sizes(points, options))
    return 12.0 * terms * points + (6.0 * folds * terms + draws_for(options, options.alpha)) * terms**2


def support_of(values: Floats, options: DensityOptions) -> tuple[float, float]:
    return options.support or (float(values.min()), float(values.max()))


def _check_values(values: Floats, options: DensityOptions) -> None:
    if len(values) < FEWEST_POINTS:
        raise InputError(
            f"A density needs at least {FEWEST_POINTS} points, and the sample has {len(values)}.",
            code="too_few_rows",
        )
    least, most = float(values.min()), float(values.max())
    if least == most:
        raise InputError(
            f"The sample is constant: every value is {least}, so it has no density. Is it the right column?",
            code="constant_sample",
        )
    low, high = options.support or (least, most)
    if not 1e-290 < high - low < 1e290:
        raise InputError(
            f"The support runs from {low} to {high}. Its low end must come first, and its width lie between "
            "1e-290 and 1e290.",
            code="invalid_option",
            option="support",
        )
    if least < low or high < most:
        outside = values[(values < low) | (values > high)]
        raise InputError(
            f"The support {low} to {high} leaves {len(outside):,} of the values outside it (first: {outside[0]}). "
            f"The sample runs from {least} to {most}: widen support, or leave it out.",
            code="outside_support",
            option="support",
        )
