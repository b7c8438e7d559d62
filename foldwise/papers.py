"""The library calls for the two further kinds of job."""

from os import PathLike
from typing import Any

import numpy as np

from foldwise_core import density as densities
from foldwise_core import engine, stability, tables
from foldwise_core.errors import InputError
from foldwise_core.evidence import Floats, Progress
from foldwise_core.options import DensityOptions, Options
from foldwise_core.results import Result


def density(sample: Any, /, *, progress: Progress | None = None, **options: Any) -> Result:
    """Estimate a density by a cosine series, and say which numbers of terms could be the best.

    `sample` is a list, an array or a series of numbers in any units, a data frame or a path. The keywords are
    the options (`max_terms`, `support`, `design`, ...). The result compares 0 to `max_terms` terms, and has
    the chosen `terms` and the `density` on a grid.

    >>> result = density(np.random.default_rng(0).beta(2, 2, 2000), support=(0, 1), max_terms=20)
    >>> round(max(result.density.y), 1)
    1.5
    """
    if isinstance(sample, str | PathLike) or hasattr(sample, "columns"):
        options, values = tables.read_sample(tables.as_uploads(sample, {}), options)
    else:
        values = _column(sample)
    parsed = DensityOptions.parse(options)
    return densities.select(densities.evidence_of(values, parsed), parsed, progress)


def _column(sample: Any) -> Floats:
    try:
        values: Floats = np.ma.filled(np.ma.asarray(sample, float), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"The sample must hold numbers: {error}", code="not_numeric") from None
    if values.shape not in [(values.size,), (values.size, 1)]:
        raise InputError(f"The sample must be one column of numbers, not of shape {values.shape}.", code="bad_shape")
    return values.ravel()


def check_stability(data: Any = None, /, *, progress: Progress | None = None, **keywords: Any) -> Result:
    """A comparison that also measures how much the training rows move each model's losses.

    It takes what `foldwise.compare` takes, and `refits`: a list of `{"fold": v, "without": w, "losses": ...}`,
    the losses on fold v's rows of the models fitted without folds v and w, which
    `foldwise.sklearn.stability_refits` makes. Each model of the result has `instability` and `stable`.
    """
    arrays = {name: keywords.pop(name) for name in tables.ARRAYS if name in keywords}
    options = Options.parse(keywords)
    evidence = tables.read_data(data, arrays, options)
    stability.check(evidence, options)
    engine.check(evidence, options)
    return stability.assess(evidence, options, progress)
