"""Each repeat of each model apart, for the noise between repeats."""

import numpy as np

from foldwise_core.evidence import Floats, Runs
from foldwise_core.tables import columns
from foldwise_core.tables.apply.matrix import Matrix
from foldwise_core.tables.apply.models import Models
from foldwise_core.tables.columns import Coded
from foldwise_core.tables.plan.keys import are_repeats_whole


def runs_of(matrix: Matrix, models: Models, values: Floats) -> Runs | None:
    """`values` is lines x outputs. None where each repeat tests only some rows, so that its estimate is no run's."""
    table, plan, rows, width = matrix.table, matrix.plan, matrix.rows, values.shape[1]
    if not plan["repeat"] or rows is None or not are_repeats_whole(table, plan):
        return None
    owners = Coded(
        np.zeros(len(table), np.int32) if models.owners is None else models.owners, len(models.names) // width
    )
    repeats = table.codes(*plan["repeat"])
    run = columns.combined([owners, repeats])
    cells, first = run.codes * np.intp(rows.size) + rows.codes, columns.first_rows(run)
    cube = np.full((width, run.size * rows.size), np.nan)
    if plan["level"]:
        cube[:] = [
            np.bincount(cells, each, cube.shape[1]) / np.bincount(cells, None, cube.shape[1]) for each in values.T
        ]
    else:
        cube[:, cells] = values.T
    place = {name: at for at, name in enumerate(matrix.models)}
    kept = np.array([place.get(name, -1) for name in models.names])
    owner = kept[owners.codes[first] * width + np.arange(width)[:, None]].ravel()
    order = np.argsort(owner, kind="stable")[np.count_nonzero(owner < 0) :]
    found = cube.reshape(-1, rows.size)[order].take(rows.codes[matrix.lines], axis=1).T
    if len(order) == len(place) or not np.isfinite(found).all():
        return None
    are_splits = table.count(*plan.key, *plan["fold"]) > table.count(*plan.key)
    return Runs(found, owner[order], are_crossed=run.size == owners.size * repeats.size, are_splits=are_splits)
