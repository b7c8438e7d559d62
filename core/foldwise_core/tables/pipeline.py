"""Understood tables to the evidence that the engine takes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise_core.errors import InputError, suggestion
from foldwise_core.evidence import Codes, Evidence, Floats
from foldwise_core.measures import MEASURES
from foldwise_core.options import METRICS, Loss, Options
from foldwise_core.results import Reading
from foldwise_core.tables import columns, scoring, summaries
from foldwise_core.tables.clusters import check_ungrouped
from foldwise_core.tables.columns import coded, combined
from foldwise_core.tables.design import Rows
from foldwise_core.tables.direction import direction
from foldwise_core.tables.keys import key_of
from foldwise_core.tables.lines import Lines, lines_of
from foldwise_core.tables.matrix import matrix_of, usable
from foldwise_core.tables.sheets import Sheet, complete
from foldwise_core.tables.table import Budget, listed, quoted


def evidence_of(sheets: Sequence[Sheet], options: Options, budget: Budget) -> tuple[Evidence, Rows]:
    sheets = [complete(sheet, options) for sheet in sheets]
    notes = [note for sheet in sheets for note in sheet.table.notes]
    lines = lines_of(sheets, budget)
    loss = scoring.loss_of(sheets, options)
    _check_metric(lines, loss, options)
    key = key_of(lines, options, notes)
    values = matrix_of(lines, key, [_losses(sheet, loss, options, notes) for sheet in sheets], budget, notes)
    kept_rows, kept_models = usable(values, lines, key, options, notes)
    models = tuple(lines.models)
    if kept_rows is not None:
        values = values[kept_rows]
    if kept_models is not None:
        values, models = (
            values[:, kept_models],
            tuple(name for name, kept in zip(models, kept_models, strict=True) if kept),
        )
    rows = Rows(lines, key, kept_rows)
    _check_rows(rows, values)
    higher, measure = _measure(sheets, values, loss, options)
    if options.scale_by == "baseline":
        values = _over_baseline(values, models, rows, options)
    folds = None if lines.repeats else rows.codes("fold")
    folds = folds if folds is not None and folds.any() else None
    groups, times, segments = (
        rows.codes("group"),
        rows.times(options.time_column is not None, notes),
        rows.of("segment"),
    )
    segments = None if segments is None else columns.labelled(segments)
    if sheets[0].outputs.target is not None and key.rows is not None:
        rows.of("target")  # refuses rows that were paired wrongly
    if groups is None and times is None:
        check_ungrouped(rows, values, options)
    reading = Reading(
        layout="per_model" if len(sheets) > 1 else "wide" if lines.casts[0].of_line is None else "long",
        rows=len(values),
        models=len(models),
        folds=_count(folds),
        groups=_count(groups),
        repeats=lines.repeats.count if lines.repeats else None,
        loss=loss,
        higher_is_better=higher,
        measure=f"scaled {measure}" if options.scale_by else measure,
        columns=(roles := _roles(sheets)),
        notes=list(dict.fromkeys([*notes, *_unused(roles, options)])),
    )
    evidence = Evidence(
        values if values.flags.forc else np.ascontiguousarray(values),
        models,
        reading,
        folds=folds,
        splits=_splits(lines, options),
        groups=groups,
        times=times,
        weights=rows.weights(),
        segments=None if segments is None else segments.codes.astype(np.intp),
        segment_names=() if segments is None else tuple(segments.names),
    )
    return _with_params(_with_positives(evidence, rows, options), lines), rows


def _count(codes: Codes | None) -> int | None:
    return None if codes is None else int(codes.max()) + 1


def _losses(sheet: Sheet, loss: Loss, options: Options, notes: list[str]) -> Floats:
    values = scoring.scored(sheet, loss, options, notes)
    if options.scale_by in (None, "baseline"):
        return values
    scale = sheet.roles.column("scale")
    if scale is None:
        raise InputError(
            f"{sheet.table.name} has no column {options.scale_by!r}.", code="unknown_column", option="scale_by"
        )
    return values / columns.numbers(scale)[:, None]


def _check_metric(lines: Lines, loss: Loss, options: Options) -> None:
    if loss in METRICS and lines.repeats:
        raise InputError(
            f"loss={loss} is no mean of rows, so a row cannot be averaged over repeats, and averaging its predictions "
            "would score an ensemble. Keep one repeat with where, or choose a loss such as log or brier.",
            code="metric_with_repeats",
            option="loss",
            choices=["log", "brier", "zero_one"],
        )
    if loss in METRICS and options.scale_by:
        raise InputError(
            f"loss={loss} has no loss for each row to scale. Leave scale_by out.",
            code="invalid_option",
            option="scale_by",
        )


def _check_rows(rows: Rows, values: Floats) -> None:
    """One line for each fold is a table of fold means, unless ids or its length show leave-one-out."""
    lines = rows.lines
    if len(values) < 2:
        raise summaries.averages("There is only one row for each model, such as a row of averages.")
    outputs = lines.sheets[0].outputs
    if outputs.target is not None or not lines.sheets[0].roles["fold"] or lines.named("id") or lines.named("time"):
        return
    most = summaries.MOST_FOLDS if outputs.trusted else 1000 if summaries.is_aggregate(outputs.values[0]) else 30
    if len(values) <= most:
        folds = [coded(column) for column in lines.varying("fold").values()]
        if folds and combined([lines.owners, *folds, *filter(None, [lines.repeats])]).count == len(lines):
            raise summaries.averages(
                "There is one row for each fold, so these look like fold means (if it is leave-one-out, add an id)."
            )


def _measure(sheets: Sequence[Sheet], values: Floats, loss: Loss, options: Options) -> tuple[bool, str]:
    if loss == "given":
        return direction(sheets, values, options)
    higher = loss in METRICS
    if options.higher_is_better not in (None, higher):
        raise InputError(
            f"{'Higher' if higher else 'Lower'} is better for the {MEASURES[loss].words} of these predictions. Leave "
            "higher_is_better out, or pass loss=given if the values are scores and no predictions.",
            code="invalid_option",
            option="higher_is_better",
        )
    if sheets[0].outputs.target is None and (values.min() < 0 or (loss in ("zero_one", "brier") and values.max() > 1)):
        raise InputError(
            f"These losses are out of range for {MEASURES[loss].words}. Pass loss=given.",
            code="invalid_option",
            option="loss",
            choices=["given"],
        )
    return higher, MEASURES[loss].words


def _over_baseline(values: Floats, models: Sequence[str], rows: Rows, options: Options) -> Floats:
    baseline = options.baseline or ""
    if baseline not in models:
        raise InputError(
            f"baseline: there is no model {quoted(baseline)}.{suggestion(baseline, models)}",
            code="unknown_model",
            option="baseline",
            choices=models[:100],
        )
    series = rows.codes("series")
    if series is None and not rows.lines.named("time"):
        raise InputError(
            "scale_by=baseline scales each series, and no column names them. Pass series_column.",
            code="missing_option",
            option="series_column",
        )
    series = np.zeros(len(values), np.intp) if series is None else series
    weights = rows.weights()
    own = values[:, models.index(baseline)]
    means = np.bincount(series, own if weights is None else own * weights) / np.bincount(series, weights)
    scaled: Floats = values / means[series, None]
    if means.min() <= 0 or not np.isfinite(scaled).all():
        raise InputError(
            f"The mean loss of {quoted(baseline)} is not above zero in {np.count_nonzero(means <= 0):,} of the "
            "series, so it cannot scale them. Choose another baseline, or scale by a column.",
            code="invalid_scale",
            option="scale_by",
        )
    return scaled


def _splits(lines: Lines, options: Options) -> int | None:
    if lines.repeats is None:
        return None
    folds = [coded(column) for column in lines.varying("fold").values()]
    if folds:
        return combined([lines.repeats, *folds]).count
    # Repeats that each test a part of the rows are the splits themselves.
    rows = np.bincount(combined([lines.repeats, lines.owners]).codes).max()
    is_whole = not lines.named("id") or rows == combined(coded(lines.column(each)) for each in lines.named("id")).count
    return lines.repeats.count * (options.n_folds or 10) if is_whole else lines.repeats.count


def _with_positives(evidence: Evidence, rows: Rows, options: Options) -> Evidence:
    if evidence.reading.loss not in METRICS:
        return evidence
    found = np.concatenate([scoring.positives(sheet, options) for sheet in rows.lines.sheets])
    return replace(evidence, positives=columns.numbers(rows.per_row(found.astype(np.float64), "target", "class")) == 1)


def _with_params(evidence: Evidence, lines: Lines) -> Evidence:
    known = {
        name: each for cast in lines.casts if cast.params for name, each in zip(cast.models, cast.params, strict=True)
    }
    return replace(evidence, params=tuple(known.get(name, {}) for name in evidence.models)) if known else evidence


def _roles(sheets: Sequence[Sheet]) -> dict[str, str]:
    roles: dict[str, str] = {}
    for sheet in sheets:
        outputs = sheet.outputs
        found: dict[str, str] = {name: role for role, each in reversed(sheet.roles.named.items()) for name in each}
        found |= dict.fromkeys(outputs.values + outputs.labels, "model" if outputs.models else "value")
        found |= {name: "probability" for group in outputs.classes for name in group.values()}
        roles = {name: found.get(name, "ignored") for name in sheet.table.columns} | roles
    return roles


def _unused(roles: dict[str, str], options: Options) -> list[str]:
    unused = [name for name, role in roles.items() if role == "ignored" and name not in options.ignore_columns]
    return [f"Did not use {listed(unused, 20)}."] if unused else []
