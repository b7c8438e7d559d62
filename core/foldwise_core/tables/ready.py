"""A matrix of losses that needs no reading. On a small one, the general steps would take longer than comparing it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from foldwise_core.evidence import Evidence
from foldwise_core.options import CommonOptions, Options
from foldwise_core.results import Reading
from foldwise_core.tables.columns import coded
from foldwise_core.tables.matrix import is_surely_finite
from foldwise_core.tables.summaries import MOST_FOLDS
from foldwise_core.tables.table import default_names

_HARMLESS = {*CommonOptions.model_fields, "higher_is_better", "test_set", "n_folds"}
_HARMLESS |= {"baseline", "candidate", "margin", "costs"}
"""The options that leave the values, rows and models as they are."""


def ready_evidence(losses: Any, arrays: Mapping[str, Any], options: Options) -> Evidence | None:
    """What the general steps make of finite floats and numbered folds. None leaves anything else to them."""
    folds = arrays.get("folds")
    if len(arrays) > (folds is not None) or not options.model_fields_set <= _HARMLESS:
        return None
    if type(losses) is not np.ndarray or losses.dtype != np.float64 or losses.ndim != 2 or not losses.flags.forc:
        return None
    rows, width = losses.shape
    if rows <= MOST_FOLDS or not width or not is_surely_finite(losses):
        return None
    models = default_names(width)
    roles, codes, count = dict.fromkeys(models, "model"), None, None
    if folds is not None:
        if type(folds) is not np.ndarray or folds.dtype.kind not in "iu" or folds.shape != (rows,):
            return None
        if (found := coded(folds)).count > 1:
            codes, count = found.codes.astype(np.intp), found.count
        roles["folds"] = "fold"
    reading = Reading(
        layout="wide",
        rows=rows,
        models=width,
        folds=count,
        loss="given",
        higher_is_better=bool(options.higher_is_better),
        measure="score" if options.higher_is_better else "loss",
        columns=roles,
        notes=[],
    )
    return Evidence(losses, tuple(models), reading, codes)
