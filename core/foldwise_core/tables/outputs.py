"""Which columns hold the models' losses or predictions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.options import Options
from foldwise_core.tables import columns, doubts, names, strays
from foldwise_core.tables.classes import Target, class_columns
from foldwise_core.tables.columns import Column, Labels, is_constant, is_fractional, is_numeric
from foldwise_core.tables.roles import Roles, holds_labels, present, which
from foldwise_core.tables.table import listed, quoted


@dataclass(frozen=True)
class Outputs:
    """Each list has an entry for every model of a wide table, or one entry where a line is one model's."""

    models: list[str] | None
    """None where a column or the file names the model."""
    values: list[str] = field(default_factory=list)
    """Losses, scores, predicted numbers or one class's probability."""
    classes: list[dict[str, str]] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    """Predicted classes."""
    target: Target | None = None
    """None where the values are losses or scores already."""
    trusted: bool = False
    """The values came as `losses`, so they are taken at their word."""

    @property
    def columns(self) -> list[str]:
        return [*self.values, *(name for group in self.classes for name in group.values()), *self.labels]


def outputs_of(roles: Roles, options: Options) -> Outputs:
    table = roles.table
    chosen = present(table, options.model_columns or [])
    rest = chosen or [*roles["value"], *strays.without_intervals(table, roles.rest())]
    if options.where and not chosen:
        rest = [name for name in rest if name not in present(table, list(options.where))]
    target = None if options.loss == "given" else _target(roles)
    is_text = target is not None and target.numbers is None
    labels = [n for n in rest if is_text and (isinstance(table[n], Labels) or not is_fractional(table[n]))]
    labels = [name for name in labels if target and target.labels and holds_labels(table[name], target.labels)]
    numeric = [name for name in rest if name not in labels and (name in chosen or is_numeric(table[name]))]
    if chosen:
        return _wide(roles, options, numeric, labels, target, pinned=True)
    if options.value_column and roles["value"]:
        return _single(roles, options, roles["value"], {}, [n for n in labels if n in roles["value"]], target)
    groups = class_columns(table, target, numeric, options.logits or options.loss == "hinge") if target else {}
    grouped = {name for group in groups.values() for name in group.values()}
    numeric = [name for name in numeric if name not in grouped]
    bare = [name for name in rest if name not in grouped and _is_value(roles, name)]
    rivals = [name for name in numeric + labels if name not in bare and not is_constant(table[name])]
    if roles["model"] or roles.tool.tuned or roles.tool.logged:
        sensed = [name for name in numeric + labels if names.sense_of(name)]
        found = numeric if roles.tool.logged else bare or sensed or ([] if groups else rivals)
        return _single(roles, options, found, groups, labels, target)
    if not table.one_model and len(lone := bare or numeric + labels) == 1 and (target is None or len(rivals) < 2):
        doubts.check_one_model(roles, lone[0])
    if len(groups) > 1:
        return _wide_classes(groups, [name for name in rivals if name in numeric], target)
    if groups or (bare and (table.one_model or not rivals)):
        if groups and not table.one_model and any(is_fractional(table[name]) for name in rivals):
            raise doubts.which_models(list(grouped), rivals)
        return _single(roles, options, bare, groups, labels, target)
    return _wide(roles, options, numeric, labels, target, pinned=False)


def _is_value(roles: Roles, name: str) -> bool:
    """Whether the name says what the values are, and adds at most the target's name or that of the file's model."""
    if name in roles["value"] or names.is_bare(name):
        return True
    if not roles.table.one_model or not names.sense_of(name):
        return False
    return set(names.stem(name)) <= set(names.words(" ".join([roles.table.model or "", *roles["target"]])))


def _target(roles: Roles) -> Target | None:
    found = roles["target"]
    if len(found) > 1:
        parts = [columns.coded(roles.table[name]) for name in found]
        if columns.combined(parts).count > min(part.count for part in parts) or is_fractional(roles.table[found[0]]):
            raise which("target", found)
    target = Target(found[0], roles.table[found[0]]) if found else None
    if target and target.gaps.all():
        raise InputError(
            f"The target {quoted(target.name)} is empty in every row of {roles.table.name}. Fill it in; if it comes "
            "from a labels file, give both files the same ids.",
            code="missing_values",
        )
    return target


def _single(
    roles: Roles,
    options: Options,
    found: Sequence[str],
    groups: dict[str, dict[str, str]],
    labels: Sequence[str],
    target: Target | None,
) -> Outputs:
    """A line holds one model's loss or prediction. A loss that the user worked out comes before a prediction."""
    table = roles.table
    measures = [name for name in found if is_numeric(table[name]) and _is_measure(roles, name, target, options)]
    predicted = [name for name in found if name not in measures and names.sense_of(name) != "residual"]
    if target and (groups or predicted):
        # Beside a prediction, se is as likely its standard error.
        measures = [name for name in measures if not options.loss and name.lower() != "se"]
        measures = [name for name in measures if not doubts.is_signed(name, table[name])]
    if len(measures) > 1 or len(groups) > 1:
        raise which("value", measures or [name for group in groups.values() for name in group.values()])
    if measures:
        return Outputs(None, measures)
    if not groups and not predicted:
        raise doubts.no_values(roles)
    if target is None:
        raise doubts.no_target(roles, predicted)
    if target.numbers is None and options.value_column is None:
        predicted = [name for name in predicted if name in labels or is_numeric(table[name])] or predicted
    hard = [
        n
        for n in predicted
        if n in labels or not is_numeric(table[n]) or (target.labels and not is_fractional(table[n]))
    ]
    soft = [name for name in predicted if name not in hard]
    if hard:
        soft = [name for name in soft if not _is_confidence(table[name], table[hard[0]])]
    if groups:
        return Outputs(None, classes=list(groups.values()), labels=hard[:1], target=target)
    if len(soft) > 1 or len(hard) > 1 or (soft and hard and not target.is_binary):
        raise which("value", predicted)
    if not soft and hard[0] not in labels and is_numeric(table[hard[0]]):
        return Outputs(None, hard, target=target)
    if not soft and hard[0] not in labels:
        raise doubts.other_labels(hard[0], table[hard[0]], target)
    doubts.check_unmatched_classes(roles, soft + hard, options)
    return Outputs(None, soft, labels=hard, target=target)


def _is_confidence(soft: Column, hard: Column) -> bool:
    """PyCaret's and Transformers' score is the probability of whichever label was predicted, so never below half."""
    values = columns.numbers(soft)
    return bool(np.nanmin(values, initial=1) >= 0.5 and np.nanmax(values, initial=0) <= 1 and not is_constant(hard))


def _is_measure(roles: Roles, name: str, target: Target | None, options: Options) -> bool:
    sense = names.sense_of(name)
    if options.loss == "given" or sense in ("loss", "score"):
        return sense != "prediction" or options.value_column is not None
    if sense == "either" and target is not None:  # beside a label, a score is a classifier's
        is_classifier = target.is_binary and is_fractional(roles.table[name]) and options.higher_is_better is None
        return options.loss is None and not is_classifier
    return sense == "either" or (sense is None and target is None)


def _wide_classes(groups: dict[str, dict[str, str]], rivals: Sequence[str], target: Target | None) -> Outputs:
    if rivals := [name for name in rivals if not name.startswith(tuple(stem.rstrip("_.- ") for stem in groups))]:
        raise InputError(
            f"Some models have a column for each class, and {listed(rivals)} fit none of them. Give every model the "
            "same columns, or leave these out with ignore_columns.",
            code="ambiguous_models",
            option="ignore_columns",
            choices=rivals[:100],
        )
    return Outputs([stem.strip("_.-:=([ ") for stem in groups], classes=list(groups.values()), target=target)


def _wide(
    roles: Roles, options: Options, numeric: list[str], labels: list[str], target: Target | None, *, pinned: bool
) -> Outputs:
    table = roles.table
    if not pinned:
        numeric = strays.without_bookkeeping(roles, numeric, target)
    if labels and numeric:
        raise doubts.which_models(labels, numeric)
    found = labels or numeric
    if not found:
        raise doubts.no_values(roles)
    senses = Counter(map(names.sense_of, found))
    if not pinned:
        doubts.check_one_kind(found, options)
    are_measures = senses.keys() <= {"loss", "score"} or (
        senses.keys() == {"either"} and _is_measure(roles, found[0], target, options)
    )
    if are_measures and not labels and options.loss is None:
        target = None
    elif are_measures and not labels and target and not pinned:
        raise InputError(
            f"loss={options.loss} needs predictions, but {quoted(found[0])} and the like are losses or scores already. "
            "Pass loss=given, or model_columns if they are predictions.",
            code="not_predictions",
            option="loss",
            choices=["given"],
        )
    if target is None and options.loss != "given" and senses["prediction"] == len(found):
        raise doubts.no_target(roles, found)
    if not pinned and not labels and options.loss != "given" and senses[None]:
        strays.check_strays(roles, found, target, options)
    models = None if len(found) == 1 and table.one_model else found
    if models and not pinned and not labels:
        strays.check_left_out(roles, found, options)
    return Outputs(models, [] if labels else found, labels=labels, target=target)
