"""The library calls for the two further kinds of job."""

from typing import Any

from foldwise_core import tables, tasks
from foldwise_core.evidence import Progress
from foldwise_core.results import Result


def density(sample: Any, *, progress: Progress | None = None, **options: Any) -> Result:
    """Estimate a density by a cosine series, and say which numbers of terms could be the best.

    `sample` is a list, an array or a series of numbers in any units, a data frame or a path. The keywords are
    the options (`max_terms`, `support`, `design`, ...). The result compares 0 to `max_terms` terms, and has
    the chosen `terms` and the `density` on a grid.

    >>> import numpy as np
    >>> result = density(np.random.default_rng(0).beta(2, 2, 2000), support=(0, 1), max_terms=20)
    >>> round(float(np.trapezoid(result.density.y, result.density.x)), 3)
    1.0
    """
    return tasks.run(tasks.prepare("density", tables.as_uploads(sample, {}), options), progress)


def check_stability(data: Any = None, /, *, progress: Progress | None = None, **keywords: Any) -> Result:
    """A comparison that also measures how much the training rows move each model's losses.

    It takes what `foldwise.compare` takes, and `refits`: a list of `{"fold": v, "without": w, "losses": ...}`,
    the losses on fold v's rows of the models fitted without folds v and w, which
    `foldwise.sklearn.stability_refits` makes. Each model of the result has `instability` and `stable`.
    """
    return tasks.run(tasks.prepare_call("stability", data, keywords), progress)
