"""Tools whose names mean something else than they usually do. Each is a row."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from foldwise_core.tables.table import Role


class Tool(NamedTuple):
    signs: tuple[str, ...] = ()
    """The table is this tool's if each pattern matches a column's name, in lower case."""
    roles: dict[str, Role] = {}  # noqa: RUF012
    """By a column's name, with its words run together."""
    is_tuned: bool = False
    """Its other columns are tuning parameters, whatever they are called."""
    summary: str = ""
    """What its lines are, if they are not rows of the data."""


_TIDYMODELS: dict[str, Role] = {"row": "id", "config": "model", "wflowid": "model", "model": "model"}
_TIDYMODELS |= {"iter": "ignored", "preproc": "ignored", "caseweights": "weight"}
_CARET: dict[str, Role] = {"obs": "target", "rowindex": "id", "resample": "fold", "weights": "weight", "model": "model"}
_HUBS: dict[str, Role] = {"target": "task", "location": "id", "forecastdate": "fold", "value": "value"}
_HUBS |= {"observation": "target", "oraclevalue": "target"}

TOOLS = {
    "tidymodels, repeated": Tool((r"\.row", "id2"), _TIDYMODELS | {"id": "repeat", "id2": "fold"}, is_tuned=True),
    "tidymodels": Tool((r"\.row",), _TIDYMODELS | {"id": "fold"}, is_tuned=True),
    "caret": Tool(("pred", "obs", "row.?index"), _CARET, is_tuned=True),
    "mlr3": Tool(("truth", "response"), {"response": "value"}),
    "OpenML": Tool(("row.?id", "fold", "prediction", "correct", "repeat|confidence.*"), {"correct": "target"}),
    "lm-evaluation-harness": Tool(
        ("doc.?id", "doc.?hash|filter|metrics|filtered.?resps"),
        {"target": "ignored", "doc": "ignored", "metrics": "ignored"},
    ),
    "forecast hubs": Tool(("target|target_end_date", "output_type_id|quantile", "value"), _HUBS),
    "scikit-learn's cv_results_": Tool((r"(split\d+|mean)_test_\w+",), summary="means over folds"),
    "scikit-learn's cross_validate": Tool(("fit_time", "score_time", r"test_\w+"), summary="means over folds"),
    "tidymodels' collect_metrics": Tool((r"\.estimate|\.estimator",), summary="means over folds"),
    "caret's results": Tool(("(roc|rmse|accuracy|logloss)sd",), summary="means over folds"),
    "a column for each fold": Tool(
        (r"(fold|split)[ _.-]?0?1(\D.*)?", r"(fold|split)[ _.-]?0?2(\D.*)?"), summary="means over folds"
    ),
    "xgboost.cv, lightgbm.cv": Tool((r"(test|valid)[- ].+-mean", r".+-stdv?"), summary="a training curve"),
    "Optuna": Tool(("number", r"values?(_.+)?", r"params_.+|state"), summary="one mean for each trial"),
    "Ray Tune": Tool(("trial_id", r"config/.+"), summary="one mean for each trial"),
    "MLflow's search_runs": Tool(("run_id", r"metrics\..+"), summary="one mean for each run"),
}


def tool_of(names: Iterable[str]) -> Tool:
    header = "\n".join(name[:200] for name in names).lower()
    matches = (tool for tool in TOOLS.values() if all(re.search(f"^({sign})$", header, re.M) for sign in tool.signs))
    return next(matches, Tool())
