"""Refusing tables of averages, from which no uncertainty can be had, and training rows."""

import re

from foldwise_core.errors import InputError
from foldwise_core.tables import cells, columns, names
from foldwise_core.tables.columns import Labels
from foldwise_core.tables.roles import Roles
from foldwise_core.tables.table import Table, listed, quoted

_REMEDY = (
    "foldwise needs a loss or a prediction for each row of the data. In scikit-learn, use cross_val_predict or "
    "foldwise.sklearn.compare; in tidymodels, collect_predictions() with save_pred = TRUE; in caret, fit$pred with "
    "savePredictions = TRUE."
)
_SUMMARY = re.compile(r"(split\d+|mean)_test_\w+|\.estimate|\.estimator", re.I)
_PER_FOLD = re.compile(r"(fold|split)[ _.-]?\d+", re.I)
_TESTED = {"test", "testing", "val", "valid", "validation", "holdout", "oof", "dev", "eval"}

MOST_FOLDS = 10
"""More rows of `losses` than this, each in a fold of its own, are leave-one-out."""


def averages(what: str) -> InputError:
    return InputError(f"{what} {_REMEDY}", code="fold_means")


def check_header(table: Table) -> None:
    found = [name for name in table.columns if _SUMMARY.fullmatch(name)]
    per_fold = [name for name in table.columns if _PER_FOLD.fullmatch(name)]
    if {"fit_time", "score_time"} <= table.columns.keys():
        found += [name for name in table.columns if name.startswith("test_") and table.rows <= 100]
    if found := found or (per_fold if len(per_fold) > 1 and table.rows <= 100 else []):
        raise averages(f"{table.name} holds means over folds ({listed(found, 3)}).")


def check_upright(table: Table) -> None:
    """A few named lines under many numbered columns are models, written across."""
    first, *others = table.columns
    column = table.columns[first]
    is_named = isinstance(column, Labels) and not all(any(map(str.isdigit, name)) for name in column.names[:30])
    if is_named and table.rows <= 30 < len(others) and all(map(str.isdigit, others)):
        raise InputError(
            f"{table.name} seems to have a line for each model and a column for each row of the data. Transpose it.",
            code="transposed",
        )


def check_held_out(roles: Roles) -> None:
    for name in [*roles["fold"], *roles["task"], *roles.rest()]:
        column = roles.table.columns[name]
        if isinstance(column, Labels) and len(column.names) <= 5:
            found = {cells.class_key(each): each for each in columns.labelled(column).names}
            tested = [found[each] for each in found if each in _TESTED]
            if tested and found.keys() & {"train", "training"}:
                raise InputError(
                    f"{quoted(name)} marks some rows as training rows, whose losses flatter a model. Keep the held-out "
                    f"rows with where={name}={tested[0]}.",
                    code="training_rows",
                    option="where",
                    choices=[f"{name}={each}" for each in tested],
                )


def is_aggregate(name: str) -> bool:
    return not names.AGGREGATES.isdisjoint(names.terms(name))
