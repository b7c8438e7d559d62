"""From a table and the options to a `Plan`. Nothing here asks: what it cannot tell, it leaves open for `doubts`."""

from foldwise_core.options import Options
from foldwise_core.tables.plan.choices import Plan
from foldwise_core.tables.plan.keys import with_key
from foldwise_core.tables.plan.measure import with_measure
from foldwise_core.tables.plan.outputs import with_outputs
from foldwise_core.tables.plan.quantiles import quantile_lines
from foldwise_core.tables.plan.roles import with_roles
from foldwise_core.tables.plan.selection import (
    chosen_lines,
    complete_lines,
    stacked_target,
    unstacked,
    with_measure_as_lines,
    with_verdicts_as_numbers,
)
from foldwise_core.tables.table import Table

__all__ = ["Plan", "propose"]


def propose(table: Table, options: Options) -> tuple[Table, Plan]:
    """The plan, and the table that it speaks of: without the lines that the options leave out."""
    options = with_measure_as_lines(table, options)
    table = with_verdicts_as_numbers(chosen_lines(table, options.where))
    plan = with_outputs(table, with_roles(table, Plan(options)))
    table, plan = with_key(*complete_lines(*quantile_lines(table, plan)))
    if stacked := stacked_target(table, plan):
        return propose(unstacked(table, plan, *stacked), options.model_copy(update={"where": {}}))
    return table, with_measure(table, plan)
