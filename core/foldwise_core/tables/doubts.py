"""The questions that a careful person would ask about a table's columns before trusting a guess."""

from collections import Counter
from collections.abc import Sequence

from foldwise_core.errors import InputError
from foldwise_core.options import Options
from foldwise_core.tables import columns, names
from foldwise_core.tables.classes import Target
from foldwise_core.tables.columns import Column, Labels, is_numeric
from foldwise_core.tables.roles import Roles
from foldwise_core.tables.table import listed, quoted


def is_signed(name: str, column: Column) -> bool:
    """An `error` that takes both signs is a residual, whose mean says nothing of accuracy."""
    if names.terms(name).isdisjoint({"error", "errors", "err", "residual", "residuals", "resid"}):
        return False
    some = columns.numbers(columns.sample(column))
    return bool((some < 0).any() and (some > 0).any())


def check_one_kind(found: Sequence[str], options: Options) -> None:
    """Refuse to rank ridge_loss against ridge_pred, or against age."""
    marked = {name: sense for name in found if (sense := names.sense_of(name))}
    if len(found) < 2 or not marked:
        return
    sense, count = Counter(marked.values()).most_common(1)[0]
    alike = [name for name in marked if marked[name] == sense]
    stems = Counter(map(names.stem, marked))
    if sum(uses > 1 for uses in stems.values()) > 1:
        raise which_models(list({names.stem(name): name for name in reversed(alike)}.values())[::-1], found)
    is_plain = any(
        names.key(name) in names.PLAIN_VALUES
        or (options.higher_is_better is None and names.terms(name) & names.PLAIN_SCORES)
        for name in marked
    )
    is_tagged = any(all(tag in names.words(name) for name in alike) for tag in ("loss", "pred", "prediction"))
    if count < len(found) and (is_plain or (count > 1 and (is_tagged or 2 * count >= len(found)))):
        raise which_models(alike, found)


def which_models(some: Sequence[str], others: Sequence[str]) -> InputError:
    known = set(some)
    others = [name for name in others if name not in known]
    return InputError(
        f"{listed(some)} and, unlike them, {listed(others)} seem to hold different things. Say which columns are "
        "the models with model_columns; or, if each line is one model's, pass model_column and value_column.",
        code="ambiguous_models",
        option="model_columns",
        choices=[*some, *others][:100],
    )


def check_one_model(roles: Roles, value: str) -> None:
    """A long table whose model column has an unfamiliar name must not pass for many rows of one model."""
    table = roles.table
    if any(columns.coded(table[name]).count == table.rows for name in roles["id"] + roles["time"]):
        return
    spare = [name for name in roles.rest()[:20] if name != value and names.key(name) not in names.CHOICES]
    if found := [name for name in spare if columns.is_balanced(table[name])]:
        raise InputError(
            f"{quoted(found[0])} cuts the lines into equal parts ({listed(columns.labelled(table[found[0]]).names, 4)}"
            f"). If those are models, pass model_column={found[0]}; if not, say what it is with fold_column, "
            "repeat_column, group_column or ignore_columns.",
            code="ambiguous_model",
            option="model_column",
            choices=found,
        )


def check_unmatched_classes(roles: Roles, used: Sequence[str], options: Options) -> None:
    """Class probabilities must not be passed over for the label because their names match no class."""
    unused = [name for name in roles.rest() if name not in used and names.words(name)]
    unused = [name for name in unused if names.words(name)[0] in names.PROBABILITIES and is_numeric(roles.table[name])]
    if len(unused) > 1 and options.value_column is None and options.loss is None:
        raise InputError(
            f"{listed(unused)} look like class probabilities, but are not named after the target's classes. Rename "
            "them, or pass value_column and positive_class.",
            code="unmatched_classes",
            option="value_column",
            choices=unused[:100],
        )


def other_labels(name: str, column: Column, target: Target) -> InputError:
    return InputError(
        f"The predictions in {quoted(name)}, such as {quoted(columns.cell(column, 0))}, are neither numbers nor "
        f"classes of {quoted(target.name)}, such as {quoted(columns.cell(target.column, 0))}. Spell both alike.",
        code="unmatched_classes",
    )


def no_target(roles: Roles, predicted: Sequence[str]) -> InputError:
    return InputError(
        f"{roles.table.name} has predictions ({listed(predicted)}) but no target to score them against. Add a y_true "
        "column, name it with target_column, or send the true values as a labels file.",
        code="no_target",
        option="target_column",
        choices=sorted(roles.rest(), key=set(predicted).__contains__)[:100],
    )


def no_values(roles: Roles) -> InputError:
    rest = roles.rest()
    if not roles["target"] and sum(isinstance(roles.table[name], Labels) for name in rest) > 1:
        return no_target(roles, rest[1:])
    found = [
        f"{quoted(name)} is the {role}" for role, each in roles.named.items() for name in each if role != "ignored"
    ]
    return InputError(
        f"No column of {roles.table.name} holds losses or predictions "
        f"({'; '.join(found[:8]) or 'there is only text'}). Send a column of numbers for each model, or name them "
        "with model_columns.",
        code="no_models",
        option="model_columns",
        choices=list(roles.table.columns)[:100],
    )
