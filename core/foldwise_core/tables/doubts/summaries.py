"""Tables of averages, from which no uncertainty can be had."""

import re

from foldwise_core.tables import columns, names, vocabulary
from foldwise_core.tables.asking import Doubt
from foldwise_core.tables.plan import Plan
from foldwise_core.tables.table import FILE, Table, listed, quoted

MOST_FOLDS, MOST_RANKED = 10, 200
"""More `losses` than this, each in a fold of its own, are leave-one-out; and no leaderboard has more lines."""
_REMEDY = (
    "foldwise needs a loss or a prediction for each row of the data. In scikit-learn, use cross_val_predict or "
    "foldwise.sklearn.compare; in tidymodels, collect_predictions() with save_pred = TRUE; in caret, fit$pred with "
    "savePredictions = TRUE."
)


def known_summary(table: Table, plan: Plan) -> Doubt | None:
    if plan.tool.summary and not plan.target:
        return Doubt("fold_means", f"{table.name} holds {plan.tool.summary}.", _REMEDY)
    return None


def training_curve(table: Table, plan: Plan) -> Doubt | None:
    """A line for each epoch or round, or a training loss beside a held-out one."""
    if plan.target or plan.was_told("time") or (plan["id"] and plan.sources["id"] != "values"):
        return None
    steps = [name for name in table.columns if names.key(name) in vocabulary.STEPS and table.count(name) > MOST_FOLDS]
    found = [name for name in steps if table.count(name, *plan.scorers) == len(table)]
    measures = [name for each in (plan.outputs, *plan.rivals) for name in each.values if names.meaning(name).is_bare]
    measures = table.values(FILE) if plan["model"] == [FILE] and not measures else measures
    held_out = [name for name in measures if names.mentions(name, vocabulary.HELD_OUT)]
    is_paired = 0 < len(held_out) < len(measures) and (
        not plan.key or any(names.mentions(name, vocabulary.TRAINING) for name in measures)
    )
    if found or is_paired:
        cause = f"{table.name} holds means, as a training curve does ({listed(found or measures, 4)})."
        return Doubt("fold_means", cause, f"{_REMEDY} If each line is such a row, name its id with id_column.")
    return None


def line_for_each_model(table: Table, plan: Plan) -> Doubt | None:
    """A leaderboard, or a table written across. Its columns must never be taken for the models."""
    found = [name for each in (plan.outputs, *plan.rivals) for name in each.values]
    if plan.outputs.are_predictions or plan.was_told("id") or len(table) > MOST_RANKED or not found:
        return None
    for name in (name for name in list(table.columns)[:5] if not columns.is_numeric(table[name]) and name != FILE):
        lines = table.values(name)
        if len(lines) < len(table) or (name not in plan["model"] and _share(found, vocabulary.FAMILIES)):
            continue
        if (name in plan["model"] or len(table) <= 30 < len(found)) and all(map(str.isdigit, found)):
            return Doubt("transposed", f"{table.name} seems to have a line for each model.", "Transpose it.")
        if (
            name in plan["model"]
            or max(_share(lines, vocabulary.FAMILIES), _share(found, vocabulary.BENCHMARKS)) > 1 / 3
        ):
            return Doubt("fold_means", f"{quoted(name)} gives each model one line, as a leaderboard does.", _REMEDY)
        is_numbered = len({re.sub(r"\d+", "", each) for each in lines}) == 1
        if names.role_of(name) in (None, "index") and not (
            is_numbered or plan["id"] or plan["time"] or names.mentions(name, vocabulary.KIN)
        ):
            cause = f"{quoted(name)} names the lines ({listed(lines, 3)}), which may be examples or models."
            return Doubt("ambiguous_layout", cause, "If they are models, transpose the table.", id_column=[name])
    return None


def _share(found: list[str], known: frozenset[str]) -> float:
    return sum(names.mentions(name, known) for name in found) / len(found)


def averages(table: Table, plan: Plan) -> Doubt | None:
    """One row in all, or one line for each fold, unless ids or the table's length show leave-one-out."""
    rows = table.count(*plan.key) if plan.scorers else len(table)
    if rows < 2:
        cause = "There is only one row for each model, such as a row of averages."
        return Doubt("fold_means", cause, _REMEDY, id_column=plan["repeat"])
    if plan.target or plan["id"] or plan["time"] or plan["task"] or rows > (MOST_FOLDS if table.outputs else 100):
        return None
    if plan["fold"] and table.count(*plan["fold"], *plan.scorers) == len(table):
        cause = "There is one row for each fold, so these look like fold means (if it is leave-one-out, add an id)."
        return Doubt("fold_means", cause, _REMEDY)
    if rows in (5, 10) and not (plan["fold"] or plan.options.test_set or table.outputs):
        cause = f"There are just {rows} rows with no id, as there are means over the usual number of folds."
        return Doubt("fold_means", cause, f"{_REMEDY} If these are such rows, give them an id.")
    return None
