"""Doubts about forecasts of quantiles: whether every model has those that the loss is to score."""

import numpy as np

from foldwise_core.measures import MEASURES
from foldwise_core.tables import columns
from foldwise_core.tables.asking import Doubt
from foldwise_core.tables.plan import Plan
from foldwise_core.tables.plan.quantiles import levels_in
from foldwise_core.tables.table import Table, quoted


def one_level_a_row(table: Table, plan: Plan) -> Doubt | None:
    """A quantile forecast gives each row the same true value on several lines. A feature called `q` doesn't."""
    if not plan.target or table.count(*plan["level"]) == 1:
        return None
    if table.count(*plan.key) * table.count(*plan.naming) < len(table) and table.follows(plan.target.name, plan.key):
        return None
    cause = f"{quoted(plan['level'][0])} seems to give each line's quantile, but the lines make up no whole forecasts."
    return Doubt("ambiguous_quantile", cause, "Or give each forecast an id.", ignore_columns=plan["level"])


def unequal_levels(table: Table, plan: Plan) -> Doubt | None:
    """A model with fewer quantiles, or ones nearer the tails, would have an easier task."""
    measure, asked = MEASURES.get(plan.loss), plan.options.quantile
    if not (held := _levels_of_each(table, plan)):
        if measure and measure.of_quantiles and asked is None and plan.form != "given":
            cause = f"loss={plan.loss} needs quantile too, as no column or line is named for one."
            return Doubt("missing_option", cause, quantile=[0.5])
        return None
    shared = sorted(set.intersection(*held))
    if measure and not measure.of_quantiles:
        return Doubt("ambiguous_loss", f"loss={plan.loss} needs a point or a median of each model.", loss=["pinball"])
    if asked is not None and shared != [asked]:
        return Doubt("ambiguous_quantile", f"Not every model has the quantile {asked}.", quantile=shared)
    if any(len(each) > len(shared) for each in held):
        return Doubt("ambiguous_quantile", "The models don't all have the same quantiles.", quantile=shared)
    return None


def _levels_of_each(table: Table, plan: Plan) -> list[set[float]]:
    if not plan["level"]:
        return [set(each) for each in plan.outputs.quantiles]
    lines = columns.first_rows(table.codes(*plan.naming, *plan["level"]))
    owners, levels = table.codes(*plan.naming).codes[lines], levels_in(table[plan["level"][0]])[lines].round(6)
    return [set(levels[np.isfinite(levels) & (owners == owner)].tolist()) for owner in range(owners.max() + 1)]
