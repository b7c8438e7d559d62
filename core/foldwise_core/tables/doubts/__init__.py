"""What a careful person would ask before trusting a plan. Each doubt may count on those before it being settled."""

from collections.abc import Callable

from foldwise_core.tables.asking import Doubt
from foldwise_core.tables.doubts import models, pairing, predictions, quantiles, rows, strays, summaries, values
from foldwise_core.tables.plan import Plan
from foldwise_core.tables.table import Table

_OF_FILES: list[Callable[[Table, Plan], Doubt | None]] = [
    summaries.known_summary,
    summaries.line_for_each_model,
    summaries.training_curve,
    values.unclear_numbers,
    rows.training_rows,
    rows.kinds_of_split,
    models.several_for_a_role,
    values.several_measures,
    models.files_alike,
    models.unnamed_model_column,
    models.values_in_target,
    models.rival_outputs,
    predictions.target_at_odds,
    quantiles.quantiles_or_settings,
    predictions.of_another_column,
    strays.odd_columns,
    strays.models_left_out,
    strays.weight_among_features,
    quantiles.models_without_quantiles,
    quantiles.one_level_a_row,
]
"""Arrays say what they hold, so these are not asked of them."""
_OF_ALL: list[Callable[[Table, Plan], Doubt | None]] = [
    rows.incomplete,
    models.no_outputs,
    predictions.target_at_odds,
    quantiles.unequal_levels,
    pairing.repeated_lines,
    pairing.unequal_lengths,
    pairing.unequal_orders,
    summaries.averages,
    pairing.hidden_repeats,
    pairing.repeated_key,
    rows.unfit_times,
    values.rate_beside_length,
    values.signed_errors,
    values.unknown_direction,
    predictions.unlike_predictions,
    predictions.unfit_loss,
    predictions.unknown_class,
    predictions.not_probabilities,
    values.unfit_options,
]


def first_doubt(table: Table, plan: Plan) -> Doubt | None:
    checks = _OF_ALL if table.outputs else _OF_FILES + _OF_ALL
    return next((doubt for check in checks if (doubt := check(table, plan))), None)
