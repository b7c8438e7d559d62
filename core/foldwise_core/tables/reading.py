"""The two ways in: uploaded bytes, and Python objects."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise_core.errors import InputError, suggestion
from foldwise_core.evidence import Evidence
from foldwise_core.limits import UNLIMITED, Limits
from foldwise_core.options import Options
from foldwise_core.tables import arrays as array_input
from foldwise_core.tables import cells, files, sheets
from foldwise_core.tables.arrays import ARRAYS, invalid
from foldwise_core.tables.documents import Body
from foldwise_core.tables.formats import read_upload
from foldwise_core.tables.margins import without_margins
from foldwise_core.tables.pipeline import evidence_of
from foldwise_core.tables.python import separated
from foldwise_core.tables.ready import ready_evidence
from foldwise_core.tables.refits import with_extras
from foldwise_core.tables.roles import check_asked
from foldwise_core.tables.table import Budget, Table, quoted
from foldwise_core.uploads import Upload

Read = tuple[Upload, Table | Body]


def read_uploads(
    uploads: Sequence[Upload], given: Mapping[str, Any], limits: Limits = UNLIMITED
) -> tuple[Options, Evidence]:
    """The options, which a JSON body may hold too (`given` wins), and the evidence."""
    budget = Budget(limits)
    limits.check("max_models", len(uploads) - 1)
    read = [(upload, read_upload(upload, budget)) for upload in uploads]
    tables, body = _tables_and_body(read, budget)
    siblings = {name: value for name, value in body.items() if name not in ARRAYS}
    for name in sorted(siblings.keys() - Options.model_fields.keys()):
        raise InputError(
            f"There is no field or option {quoted(name)}.{suggestion(name, [*ARRAYS, *Options.model_fields])}",
            code="unknown_option",
        )
    options = Options.parse(siblings | {name: value for name, value in given.items() if value is not None})
    return options, _evidence(
        tables, {name: body[name] for name in ARRAYS if body.get(name) is not None}, options, budget
    )


def read_data(data: Any, arrays: Mapping[str, Any], options: Options) -> Evidence:
    """`data` is an array, a frame, a path, several of those in a list or a dict, or None; `arrays` has `ARRAYS`."""
    if evidence := ready_evidence(data, arrays, options):
        return evidence
    budget = Budget(UNLIMITED)
    sources, body = separated(data, arrays)
    read = [(each.upload, each.table or read_upload(each.upload, budget)) for each in sources]
    tables, from_files = _tables_and_body(read, budget)
    if siblings := sorted(from_files.keys() - set(ARRAYS)):
        given = options.model_dump(exclude_unset=True)
        parsed = Options.parse({name: from_files[name] for name in siblings} | given)
        if unequal := [name for name in siblings if getattr(parsed, name) != getattr(options, name)]:
            raise InputError(
                f"The file sets the option {unequal[0]}. Pass it as a keyword too.",
                code="option_in_file",
                option=unequal[0],
            )
    return _evidence(
        tables, {name: value for name, value in (from_files | body).items() if value is not None}, options, budget
    )


def _tables_and_body(read: Sequence[Read], budget: Budget) -> tuple[list[tuple[Upload, Table]], Body]:
    """An array among several files, or as the labels, is a table like the others; the rest make one body."""
    tables = []
    body: Body = {}
    holders = sum(
        upload.part == "file" and (isinstance(each, Table) or bool(each.keys() & {"losses", "predictions"}))
        for upload, each in read
    )
    for upload, found in read:
        if isinstance(found, Table):
            tables.append((upload, found))
        elif upload.part == "labels":
            values = next(iter(found.values())) if len(found) == 1 else None
            tables.append((upload, Table.of({"y_true": array_input.flat(values, "The labels")})))
        elif holders > 1 and found.keys() & {"losses", "predictions"}:
            if len(found) > 1 and not found.keys() <= {"losses", "predictions", "models", *array_input.ROW_ARRAYS}:
                raise invalid(f"{upload.name} is a whole request. Send it alone, or send its options beside the files.")
            tables.append((upload, array_input.table_of(array_input.unfolded(found), budget)[0]))
        elif twice := body.keys() & found.keys():
            raise invalid(f"{quoted(min(twice))} came in two files. Send it once.")
        else:
            body |= found
    return tables, body


def _evidence(read: Sequence[tuple[Upload, Table]], arrays: Body, options: Options, budget: Budget) -> Evidence:
    if "labels" in arrays:
        arrays = {"y_true": arrays["labels"]} | arrays
    arrays = array_input.unfolded(arrays)
    with np.errstate(all="ignore"):  # whatever is not finite is refused at the end, with its place
        tables, labels = _named(read, options)
        if tables and arrays.keys() & {"losses", "predictions", "models"}:
            raise invalid(
                "A table has its own values and names, so losses, predictions and models cannot come beside it."
            )
        own: dict[str, list[str]] = {}
        if tables:
            tables = [array_input.with_row_arrays(table, arrays) for table in files.with_models(tables)]
        else:
            if labels and "losses" in arrays and options.loss != "given":
                arrays["predictions"] = arrays.pop("losses")
            table, own = array_input.table_of(arrays, budget)
            tables = [table]
        for each in labels:
            tables = [files.with_labels(table, each, options) for table in tables]
        check_asked(tables, options)
        tables = sheets.where(tables, options.where)
        if own:
            understood = [array_input.sheet_of(tables[0], own, arrays, options)]
        else:
            understood = [sheets.sheet_of(table, options) for table in tables]
        evidence, rows = evidence_of(understood, options, budget)
        return with_extras(evidence, rows, arrays, list(own or rows.lines.models), options)


def _named(read: Sequence[tuple[Upload, Table]], options: Options) -> tuple[list[Table], list[Table]]:
    """The models' tables, and those of labels."""
    tables: list[Table] = []
    labels: list[Table] = []
    for upload, table in read:
        is_named = upload.model is not None
        name = cells.tidy(upload.name)[-500:] or ("the labels" if upload.part == "labels" else table.name)
        table = replace(
            without_margins(table),
            name=name,
            model=cells.tidy(upload.model or ""),
            is_named=is_named,
            one_model=is_named,
        )
        if not table.rows or not table.columns:
            raise InputError(f"{table.name} is empty. Send one row for each example.", code="too_few_rows")
        (labels if upload.part == "labels" else tables).append(table)
    if len(tables) > 1 and not labels:
        labels = files.labels_among(tables, options)
        tables = [table for table in tables if not any(table is each for each in labels)]
    return tables, labels
