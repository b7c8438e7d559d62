"""Several files: what their names say, and joining a file of labels."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.options import Options
from foldwise_core.tables import cells, columns, names
from foldwise_core.tables.columns import coded, combined, constant, stacked
from foldwise_core.tables.roles import FOLD_LABEL, Roles, roles_of, which
from foldwise_core.tables.table import UNNAMED, Role, Table, listed, quoted

_EXTENSION = re.compile(
    r"(\.(csv|tsv|txt|dat|tab|xlsx|xlsm|parquet|pq|feather|arrows?|ipc|jsonl?|ndjson|np[yz]))?(\.gz)?$", re.I
)
_LOG = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d.:-]+)")
_JOINED_ON: tuple[Role, ...] = ("id", "series", "task", "time")
_NUMBERING: tuple[Role, ...] = ("id", "index")
_GENERIC = {"result", "results", "output", "outputs", "submission", "eval", "samples", "test", "data", "holdout", "cv"}
_LABELS = re.compile(
    r"(test|true|val|valid|holdout|eval)?(labels?|(ground)?truth|y|targets?|actuals|solution|gold)(true|test|val)?"
)


def _split(path: str) -> tuple[list[str], str]:
    *folders, file = path.replace("\\", "/").split("/")
    return [folder for folder in folders if folder not in ("", ".", "..")], _EXTENSION.sub("", file, count=1)


def with_models(tables: Sequence[Table]) -> list[Table]:
    """Each table with the model that its name speaks of, and a column for the task or fold in that name."""
    if len(tables) == 1 and "samples_" not in tables[0].name:
        table = tables[0]
        return [table if table.is_named else replace(table, model=_split(table.name)[1].removeprefix(UNNAMED))]
    paths = [table.name for table in tables]
    folds = [next(iter(FOLD_LABEL.findall(path)), "") for path in paths]
    if all(folds) and len(set(folds)) > 1:
        tables = [_with_part(table, "fold", fold) for table, fold in zip(tables, folds, strict=True)]
        paths = [re.sub(rf"[ _.-]?{FOLD_LABEL.pattern}[ _-]?", "", path, flags=re.I) for path in paths]
    else:
        folds = [""] * len(tables)
    models, tasks = _models_and_tasks(paths, len(set(folds)))
    models = [table.model or "" if table.is_named else model for table, model in zip(tables, models, strict=True)]
    name, uses = Counter(zip(models, tasks, folds, strict=True)).most_common(1)[0]
    if uses > 1 and not any(roles_of(table, Options())["model"] for table in tables):
        raise InputError(
            f"{uses} files would all be the model {quoted(name[0])}. Send each with its folder, as in curl -F "
            "'file=@live/predictions.csv;filename=live/predictions.csv', or give them different names.",
            code="duplicate_names",
        )
    if len(set(tasks)) > 1:
        tables = [_with_part(table, "task", task) for table, task in zip(tables, tasks, strict=True)]
    return [
        replace(table, model=model or "model_1", one_model=True) for table, model in zip(tables, models, strict=True)
    ]


def _models_and_tasks(paths: Sequence[str], folds: int) -> tuple[list[str], list[str]]:
    """The stem names the model. Where stems collide or name no model the folder does, and the stem is the task."""
    parents, stems = zip(*map(_split, paths), strict=True)
    folders, none = _distinct(parents), [""] * len(paths)
    logs = [match for stem in stems if (match := _LOG.fullmatch(stem))]
    if len(logs) == len(stems):  # lm-evaluation-harness gives all the tasks of one run the same time
        tasks = [match[1] for match in logs]
        if (
            all(folders)
            and len(set(zip(folders, tasks, strict=True))) == len(paths)
            and (len(set(folders)) > 1 or len(set(tasks)) == len(paths))
        ):
            return folders, tasks
        runs = stems if len(set(tasks)) == 1 else [match[2] for match in logs]
        return [f"{folder}/{run}".lstrip("/") for folder, run in zip(folders, runs, strict=True)], tasks
    in_folders = len(set(folders)) > 1
    if len(set(stems)) * folds >= len(paths) or not in_folders:
        is_generic = [in_folders and (names.is_bare(stem) or set(names.words(stem)) <= _GENERIC) for stem in stems]
        return [
            folder if generic and folder else stem
            for folder, stem, generic in zip(folders, stems, is_generic, strict=True)
        ], none
    if len(set(folders)) * len(set(stems)) * folds == len(paths):
        return folders, list(stems)
    if len(set(folders)) * folds == len(paths):
        return folders, none
    return [f"{folder}/{stem}".lstrip("/") for folder, stem in zip(folders, stems, strict=True)], none


def _distinct(parents: Sequence[list[str]]) -> list[str]:
    """Each file's folders without those that all of them share, or else its own folder."""
    shared = set(parents[0]).intersection(*parents)
    return ["/".join(each for each in folders if each not in shared) or "".join(folders[-1:]) for folders in parents]


def _with_part(table: Table, role: Role, value: str) -> Table:
    if any(names.role_of(name) == role for name in table.columns):
        return table
    return table.with_column(role, constant(cells.tidy(value), table.rows), role)


def labels_among(tables: Sequence[Table], options: Options) -> list[Table]:
    """The one file that holds the truth, by its name or for having nothing else, though it came as a model's."""
    unnamed = [table for table in tables if not table.is_named]
    found = [table for table in unnamed if _LABELS.fullmatch(names.key(_split(table.name)[1]))]
    if not found:
        narrow = [roles_of(table, options) for table in unnamed if len(table.columns) < 10]
        found = [roles.table for roles in narrow if roles["target"] and not roles.rest() and not roles["value"]]
    return found if len(found) == 1 else []


def with_labels(table: Table, labels: Table, options: Options) -> Table:
    """The table with the labels' columns. Only those with a role, or named by an option, are used."""
    own, theirs = roles_of(table, options), roles_of(labels, options)
    pairs = _join_columns(own, theirs)
    spare = [name for name in theirs.rest() if (name, name) not in pairs]
    targets = theirs["target"] or [name for name in spare if name in table.columns] or spare
    if len(targets) > 1:
        raise which("target", targets)
    if pairs:
        rows = _matches(table, labels, pairs)
    elif labels.rows == table.rows:
        rows, table = np.arange(table.rows), table.noting("The labels have no id, so they were paired by position.")
    else:
        raise InputError(
            f"{labels.name} has {labels.rows} rows and {table.name} has {table.rows}, with no id in common to join "
            "them on. Give both an id column.",
            code="unequal_lengths",
            option="id_column",
        )
    table = _without_own_target(table, own, targets)
    known = {names.key(name) for name in table.columns} | {names.key(theirs_name) for _, theirs_name in pairs}
    for name in labels.columns:
        if name in targets or (names.key(name) not in known and name not in theirs["index"]):
            role: Role | None = "target" if name in targets else "ignored" if name in theirs.rest() else None
            table = table.with_column(name, stacked([labels[name], np.array([np.nan])])[rows], role)
    return table


def _without_own_target(table: Table, own: Roles, targets: Sequence[str]) -> Table:
    """A submission calls its predictions by the target's name. Beside other values, such a column is a spare target."""
    old = [name for name in table.columns if targets and (name in own["target"] or name in targets)]
    role: Role = "ignored" if set(own.rest() + own["value"]) - set(old) else "value"
    renames = {name: f"{name} ({'predicted' if role == 'value' else 'replaced'})" for name in old}
    return replace(
        table,
        columns={renames.get(name, name): each for name, each in table.columns.items()},
        fixed={name: each for name, each in table.fixed.items() if name not in old}
        | dict.fromkeys(renames.values(), role),
    )


def _join_columns(own: Roles, theirs: Roles) -> list[tuple[str, str]]:
    pairs = []
    for role in _JOINED_ON:
        by_key = {names.key(name): name for name in theirs[role]}
        pairs += [(name, by_key[names.key(name)]) for name in own[role] if names.key(name) in by_key]
    for role in _NUMBERING:
        if not pairs and len(own[role]) == len(theirs[role]) == 1:
            pairs = [(own[role][0], theirs[role][0])]
    pairs = pairs or [(name, name) for name in theirs.rest() if _is_shared_id(own, theirs, name)][:1]
    mine, others = (each["id"] or each.shuffled_indexes() for each in (own, theirs))
    if not pairs and mine and others:
        raise InputError(
            f"The labels have {listed(others)} and the predictions {listed(mine)}. Give the id the same name in both.",
            code="no_common_id",
        )
    return pairs


def _is_shared_id(own: Roles, theirs: Roles, name: str) -> bool:
    """Whether a column with an unfamiliar name tells the labels' rows apart, and the predictions have its values."""
    if name not in own.table.columns or len(theirs["target"] + theirs.rest()) < 2:
        return False
    column = theirs.table[name]
    return coded(column).count == len(column) >= 0.8 * coded(stacked([column, own.table[name]])).count


def _matches(table: Table, labels: Table, pairs: Sequence[tuple[str, str]]) -> columns.Integers:
    """The labels' row for each line, or one past their last."""
    codes, count = combined(coded(stacked([table[own], labels[theirs]])) for own, theirs in pairs)
    sizes = np.bincount(codes[table.rows :])
    if sizes.max() > 1:
        row = int((codes[table.rows :] == sizes.argmax()).argmax())
        raise InputError(
            f"{labels.name} has {pairs[0][1]} {quoted(columns.cell(labels[pairs[0][1]], row))} more than once. Give "
            "each row one label.",
            code="repeated_id",
        )
    rows = np.full(count, labels.rows)
    rows[codes[table.rows :]] = np.arange(labels.rows)
    return rows[codes[: table.rows]]
