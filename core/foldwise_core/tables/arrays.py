"""Arrays, from a JSON body or from Python. Their names give their roles, so nothing is guessed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise_core.errors import InputError
from foldwise_core.evidence import Floats
from foldwise_core.options import Options
from foldwise_core.tables import cells, columns, names
from foldwise_core.tables.classes import Target
from foldwise_core.tables.columns import Column, Labels
from foldwise_core.tables.outputs import Outputs
from foldwise_core.tables.roles import pinned_roles, present
from foldwise_core.tables.sheets import Sheet
from foldwise_core.tables.table import Budget, Role, Table, check_distinct, default_names, listed, quoted

ROW_ARRAYS: dict[str, Role] = {
    "y_true": "target",
    "ids": "id",
    "folds": "fold",
    "repeats": "repeat",
    "groups": "group",
    "times": "time",
    "series": "series",
    "weights": "weight",
    "segments": "segment",
}
ARRAYS = ("losses", "predictions", *ROW_ARRAYS, "models", "classes", "labels", "params", "perturbed_risks", "refits")


def invalid(detail: str) -> InputError:
    return InputError(detail, code="invalid_array")


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def flat(value: Any, name: str) -> Column:
    if isinstance(value, np.ndarray) and value.ndim == 2 and value.shape[1] == 1:
        value = value[:, 0]
    is_flat = value.ndim == 1 and value.dtype.kind not in "cV" if isinstance(value, np.ndarray) else _is_list(value)
    if not is_flat or (not isinstance(value, np.ndarray) and not {list, dict, tuple}.isdisjoint(map(type, value))):
        raise invalid(f"{name} must be a flat list with one value for each row.")
    return columns.from_values(value)


def floats(value: Any, name: str) -> Floats:
    """A float64 array, which is `value` itself if it is one. None becomes NaN."""
    try:
        if isinstance(value, np.ndarray) and value.dtype.kind in "cVMm":
            raise TypeError
        return np.asarray(value, np.float64)
    except (TypeError, ValueError, OverflowError):
        pass
    rows = [row if _is_list(row) else [row] for row in value] if _is_list(value) else []
    for index, row in enumerate(rows):
        if len(row) != len(rows[0]):
            raise invalid(f"Row {index + 1:,} of {name} has {len(row):,} values, but the first has {len(rows[0]):,}.")
        for each in row:
            if isinstance(each, str) and not cells.is_plain(each, "."):
                raise invalid(f"Row {index + 1:,} of {name} has {quoted(str(each))}, which is no number.")
    raise invalid(f"{name} must be a list of rows of numbers.")


def with_row_arrays(table: Table, arrays: Mapping[str, Any]) -> Table:
    for name, role in ROW_ARRAYS.items():
        if name in arrays:
            table = table.with_column(name, flat(arrays[name], name), role)
    return table


def unfolded(arrays: dict[str, Any]) -> dict[str, Any]:
    """The arrays, with a list of folds that each hold their own laid end to end."""
    folds = arrays.get("folds")
    if not (isinstance(folds, list | tuple) and folds and isinstance(folds[0], Mapping)):
        return arrays
    allowed = {"losses", "predictions", *ROW_ARRAYS} - {"folds"} - arrays.keys()
    for index, fold in enumerate(folds, 1):
        if not isinstance(fold, Mapping) or not fold or fold.keys() != folds[0].keys() or not fold.keys() <= allowed:
            raise invalid(
                f"Fold {index} must have the same fields as the others, out of {listed(sorted(allowed), 12)}."
            )
    sizes = []
    for index, fold in enumerate(folds, 1):
        parts = [
            each for value in fold.values() for each in (value.values() if isinstance(value, Mapping) else [value])
        ]
        if not all(map(_is_list, parts)) or len(set(map(len, parts))) != 1:
            raise invalid(f"The lists of fold {index} must all have one value for each of its rows.")
        sizes.append(len(parts[0]))
    joined = {name: _joined([fold[name] for fold in folds], name) for name in folds[0]}
    return arrays | joined | {"folds": np.repeat(np.arange(1, len(folds) + 1), sizes)}


def _joined(parts: Sequence[Any], name: str) -> Any:
    models = [part.keys() if isinstance(part, Mapping) else None for part in parts]
    if odd := [index for index, each in enumerate(models, 1) if each != models[0]]:
        raise invalid(f"Fold {odd[0]} must have {name} for the same models as fold 1.")
    if models[0] is not None:
        return {model: _joined([part[model] for part in parts], name) for model in models[0]}
    return [value for part in parts for value in (part.tolist() if isinstance(part, np.ndarray) else part)]


def table_of(arrays: Mapping[str, Any], budget: Budget) -> tuple[Table, dict[str, list[str]]]:
    """The table, and each model's columns in it: one, or one for each class."""
    kinds = [kind for kind in ("losses", "predictions") if kind in arrays]
    if len(kinds) != 1:
        raise invalid("Send either losses, or y_true and predictions.")
    kind, value = kinds[0], arrays[kinds[0]]
    given = _model_names(arrays["models"]) if "models" in arrays else None
    if isinstance(value, Mapping):
        budget.limits.check("max_models", len(value))
        found = _model_names(list(value))
        if given is not None and sorted(given) != sorted(found):
            raise invalid(f"{kind} names its models already, and models differs from them. Leave models out.")
        table, own = _from_mapping(dict(zip(found, value.values(), strict=True)), kind)
    else:
        block = _matrix(value, kind)
        budget.limits.check("max_models", block.shape[1])
        models = default_names(block.shape[1]) if given is None else given
        if len(models) != block.shape[1]:
            raise invalid(f"models has {len(models):,} names, but each row of {kind} has {block.shape[1]:,} values.")
        if block.ndim == 2 and block.dtype == np.float64:
            table, own = (
                Table(dict(zip(models, range(len(models)), strict=True)), block),
                {name: [name] for name in models},
            )
        else:
            table, own = _from_mapping({name: block[:, index] for index, name in enumerate(models)}, kind)
    if not table.rows or not own:
        raise InputError(f"{kind} is empty. Send one row for each example.", code="too_few_rows")
    return with_row_arrays(table, arrays), own


def _model_names(value: Any) -> list[str]:
    given = value.tolist() if isinstance(value, np.ndarray) else value
    found = [cells.spelled(name) for name in given] if _is_list(given) else [""]
    if not all(found) or not {list, dict}.isdisjoint(map(type, given)):
        raise invalid("The models must be a list of names, none of them empty.")
    check_distinct(found)
    return found


def _matrix(value: Any, kind: str) -> NDArray[Any]:
    """Rows x models, or rows x models x classes. Predicted labels stay text."""
    try:
        block: NDArray[Any] = floats(value, kind)
    except InputError:
        block = np.asarray(value if isinstance(value, np.ndarray) else _rectangle(value), object)
        if kind == "losses" or block.ndim not in (1, 2) or not isinstance(next(block.flat, None), str):
            raise
    if not 1 <= block.ndim <= (2 if kind == "losses" else 3):
        raise invalid(
            f"{kind} must have a row for each example and a column for each model, not the shape {block.shape}."
        )
    return block[:, None] if block.ndim == 1 else block


def _rectangle(value: Any) -> Any:
    is_even = _is_list(value) and len({len(row) if _is_list(row) else None for row in value}) == 1
    return value if is_even and not any(_is_list(cell) for row in value if _is_list(row) for cell in row) else None


def _from_mapping(values: Mapping[str, Any], kind: str) -> tuple[Table, dict[str, list[str]]]:
    found: list[tuple[str, Column]] = []
    own: dict[str, list[str]] = {}
    for model, value in values.items():
        name = f"{kind}[{quoted(model)}]"
        if kind == "predictions" and _is_list(value) and len(value) and _is_list(value[0]) and len(value[0]) > 1:
            block = floats(value, name)
            if block.ndim != 2:
                raise invalid(f"{name} must have a row for each example and a column for each class.")
            parts = [(f"{model}[{index}]", column) for index, column in enumerate(block.T)]
        else:
            parts = [(model, flat(value, name))]
        own[model] = [part for part, _ in parts]
        found += parts
        if len(parts[0][1]) != len(found[0][1]):
            raise InputError(
                f"{name} has {len(parts[0][1])} values, but {quoted(found[0][0])} has {len(found[0][1])}. Score every "
                "model on the same rows.",
                code="unequal_lengths",
            )
    check_distinct([name for name, _ in found])
    return Table.of(dict(found)), own


def sheet_of(table: Table, own: dict[str, list[str]], arrays: Mapping[str, Any], options: Options) -> Sheet:
    roles = pinned_roles(table, options, names.Tool())
    taken = set().union(*roles.named.values())
    chosen = set(present(table, options.model_columns)) if options.model_columns else None
    if taken or chosen:
        own = {model: found for model, found in own.items() if model not in taken and (not chosen or model in chosen)}
    if not own:
        raise InputError("The options leave no model to compare.", code="no_models", option="model_columns")
    is_predicted = "predictions" in arrays or bool(options.target_column)
    if not is_predicted or options.loss == "given":
        roles.add("ignored", *roles.named.pop("target", []))
        return Sheet(roles, Outputs(list(own), [found[0] for found in own.values()], trusted=True))
    if not roles["target"]:
        raise InputError("predictions need y_true, the true values to score them against.", code="no_target")
    target = Target(roles["target"][0], table[roles["target"][0]])
    outputs, lone = Outputs(list(own), target=target), [found[0] for found in own.values() if len(found) == 1]
    if len(lone) == len(own):
        texts = [
            name
            for name in lone
            if isinstance(table[name], Labels) and (target.numbers is None or not columns.is_numeric(table[name]))
        ]
        texts = [name for name in texts if not columns.is_fractional(table[name])]
        if texts and len(texts) < len(lone):
            raise invalid(f"{quoted(texts[0])} predicts labels, but other models predict numbers. Send one kind.")
        return Sheet(roles, replace(outputs, labels=lone) if texts else replace(outputs, values=lone))
    if len(widths := set(map(len, own.values()))) > 1:
        raise invalid(
            f"Some models have {min(widths)} values a row and others {max(widths)}. Give each one for every class."
        )
    classes = _classes(target, widths.pop(), arrays.get("classes"))
    return Sheet(roles, replace(outputs, classes=[dict(zip(classes, found, strict=True)) for found in own.values()]))


def _classes(target: Target, count: int, given: Any) -> list[str]:
    """The class of each column: as given, or else in sorted order, as scikit-learn has them."""
    seen = target.sorted_classes()
    numbered = [str(index) for index in range(count)]
    if given is not None:
        listing = flat(given, "classes")
        found = [cells.class_key(columns.cell(listing, index)) for index in range(len(listing))]
    else:
        found = numbered if set(seen) <= set(numbered) else seen
    if not (seen and len(found) == len(set(found)) == count and set(seen) <= set(found)):
        raise invalid(
            f"Each model has {count} probabilities a row, which don't match the classes of y_true "
            f"({listed(target.classes) or 'it has none'}). List the class of each column in classes."
        )
    return found
