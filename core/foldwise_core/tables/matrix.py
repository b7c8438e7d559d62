"""Lines to a matrix of rows x models: pairing, averaging repeats, and what to do about gaps."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.evidence import Floats, Mask
from foldwise_core.indexing import spans
from foldwise_core.options import Options
from foldwise_core.tables import columns
from foldwise_core.tables.columns import Coded, Integers
from foldwise_core.tables.keys import Key
from foldwise_core.tables.lines import Lines
from foldwise_core.tables.table import Budget, counted, listed, quoted


def matrix_of(lines: Lines, key: Key, values: Sequence[Floats], budget: Budget, notes: list[str]) -> Floats:
    """With NaN where a model has no line for a row."""
    if key.rows is None:
        return values[0]
    shape = (key.rows.count, len(lines.models))
    budget.limits.check("max_cells", shape[0] * shape[1])
    size = shape[0] * shape[1]
    if lines.repeats is None:
        flat = np.full(size, np.nan)
        for places, found in _cells(lines, key.rows, values):
            flat[places] = found
        return flat.reshape(shape, order="F")
    sums, counts = np.zeros(size), np.zeros(size, np.int32)
    for places, found in _cells(lines, key.rows, values):
        np.add.at(sums, places, found)
        np.add.at(counts, places, np.int32(1))
    matrix, tested = (sums / counts).reshape(shape, order="F"), counts.reshape(shape, order="F")
    # A model may have fewer seeds than another throughout, but not for just some rows.
    if np.ptp(tested, axis=0).any():
        matrix[tested < tested.max(axis=1, keepdims=True)] = np.nan
    fewest, most = tested.max(axis=1).min(), tested.max()
    notes.append(f"Averaged each row over its {most if fewest == most else f'{fewest} to {most}'} repeats.")
    return matrix


def _cells(lines: Lines, rows: Coded, values: Sequence[Floats]) -> Iterator[tuple[Integers, Floats]]:
    """Values and their places in the matrix, which is counted down its columns."""
    for span, cast, found in zip(lines.spans, lines.casts, values, strict=True):
        models = np.broadcast_to(lines.places(cast), found.shape)
        for piece in spans(len(found), columns.PIECE // found.shape[1] + 100):
            places = models[piece] * np.intp(rows.count) + rows.codes[span][piece, None]
            yield places.ravel(), found[piece].ravel()


def is_surely_finite(matrix: Floats) -> bool:
    """Whether the sum is. einsum adds twice as fast as `sum` does, and wakes no BLAS thread."""
    return math.isfinite(np.einsum("ij->", matrix))


def usable(
    matrix: Floats, lines: Lines, key: Key, options: Options, notes: list[str]
) -> tuple[Mask | None, Mask | None]:
    """The rows and the models to keep; None for all."""
    if is_surely_finite(matrix) or (finite := np.isfinite(matrix)).all():
        return None, None
    rows, models = np.asarray(finite.all(axis=1)), np.asarray(finite.all(axis=0))
    incomplete = [name for name, whole in zip(lines.models, models, strict=True) if not whole]
    if options.missing == "drop_rows" and rows.any():
        notes.append(f"Dropped {counted(int((~rows).sum()), 'row')} that {listed(incomplete)} had no finite value for.")
        return rows, None
    if options.missing == "drop_models" and models.any():
        notes.append(f"Dropped {listed(incomplete, 50)}, for missing or infinite values.")
        return None, models
    model = int(models.argmin())
    row = int(finite[:, model].argmin())
    choices = [choice for choice, kept in (("drop_rows", rows), ("drop_models", models)) if kept.any()]
    others = f" There are more in {listed(incomplete[1:], 4)}." if incomplete[1:] else ""
    raise InputError(
        f"{quoted(incomplete[0])} has {counted(int((~finite[:, model]).sum()), 'missing or infinite value')} (first: "
        f"{_place(lines, key, row, model)}).{others} Score every model on every row"
        + (f", or pass missing={' or missing='.join(choices)}." if choices else "."),
        code="missing_values",
        option="missing" if choices else None,
        choices=choices,
    )


def _place(lines: Lines, key: Key, row: int, model: int) -> str:
    """Where the gap is, and what stands there."""
    of_row = [row] if key.rows is None else np.flatnonzero(key.rows.codes == row).tolist()
    name = list(lines.models)[model]
    for line in of_row:
        index, at = lines.sheet_at(line)
        sheet, cast = lines.sheets[index], lines.casts[index]
        if name in cast.models and (cast.of_line is None or lines.model_at(line) == name):
            outputs = sheet.outputs
            which = cast.models.index(name) if outputs.models else 0
            found = (
                [*outputs.classes[which].values()] if outputs.classes else [(outputs.values or outputs.labels)[which]]
            )
            odd = [each for each in found if not np.isfinite(columns.numbers(sheet.table[each][at : at + 1])[0])]
            if odd or len(of_row) <= len(lines.models):
                text = columns.cell(sheet.table[(odd or found)[0]], at)
                state = f"has {quoted(text)}" if text else "is empty or NaN"
                return f"row {at + 1:,} of {sheet.table.name}, which {state}"
    return f"it has no line for {key.describe(of_row[0])}"
