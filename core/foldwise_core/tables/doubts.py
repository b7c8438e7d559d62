"""The questions that a careful person would ask about a table's columns before trusting a guess."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.options import Options
from foldwise_core.tables import columns, names
from foldwise_core.tables.classes import Target
from foldwise_core.tables.columns import Column, Labels, is_constant, is_numeric
from foldwise_core.tables.roles import Roles, is_counter
from foldwise_core.tables.table import listed, quoted

_INTERVAL = re.compile(r"(.+?)(?:-(?:lo|hi)-[\d.]+|[-_. ](?:lower|upper|lwr|upr|lo|hi|std|sd)(?:[-_.]?[\d.]+)?)", re.I)


def without_intervals(found: Sequence[str]) -> list[str]:
    """Naive-lo-90 and yhat_upper are no models, if Naive and yhat are there."""
    known = set(found)
    return [name for name in found if not ((match := _INTERVAL.fullmatch(name[:200])) and match[1] in known)]


def _whole(roles: Roles, found: Sequence[str]) -> list[str]:
    """The columns that hold whole numbers only. Their first rows rule out most at once."""
    for rows in (slice(8), slice(None, None, roles.table.rows // columns.SAMPLE | 1)):
        if found:
            values = roles.table.take(rows).matrix(found)
            fractional = np.count_nonzero(np.floor(values) < values, axis=0).tolist()
            found = [name for name, flag in zip(found, fractional, strict=True) if not flag]
    return list(found)


def without_counters(roles: Roles, found: list[str]) -> list[str]:
    counters = {name for name in _whole(roles, found) if is_counter(roles.table[name])}
    roles.add("index", *(name for name in found if name in counters))
    return [name for name in found if name not in counters]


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
    if count < len(found) and (is_plain or (count > 1 and 2 * count >= len(found))):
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


def check_odd_columns(roles: Roles, found: Sequence[str], target: Target | None, options: Options) -> None:
    """Whole numbers among fractions, or counts among zeros and ones, are likely a fold or a target by another name."""
    whole = [name for name in _whole(roles, found) if not is_constant(roles.table[name])]
    if not whole or (target is not None and target.gaps.all()):
        return
    some = roles.table.take(slice(None, None, roles.table.rows // columns.SAMPLE | 1)).matrix(whole)
    low, high = np.fmin.reduce(some), np.fmax.reduce(some)
    binary = (low >= 0) & (high <= 1)
    if len(whole) == len(found):
        odd = ~binary & (2 * binary.sum() > len(found))
    else:
        odd = ~binary if options.higher_is_better is not None or 2 * binary.sum() > len(found) else np.isfinite(low)
    if target is not None and target.numbers is not None:  # a nearest neighbour predicts values of the target
        truth = np.nan_to_num(columns.numbers(columns.sample(target.numbers)))
        slack = 0 if target.is_binary else truth.std()
        tracks = np.abs(np.nan_to_num(some).mean(axis=0) - truth.mean()) <= truth.std()
        odd &= ~((low >= truth.min() - slack) & (high <= truth.max() + slack) & (tracks | target.is_binary))
    if strange := [name for name, flag in zip(whole, odd, strict=True) if flag and not names.sense_of(name)]:
        could_be = "fold_column, group_column" if target else "target_column, fold_column, group_column"
        raise InputError(
            f"Unlike the other columns, {listed(strange)} holds whole numbers, so it may be no model. Say what it is "
            f"with {could_be} or ignore_columns, or name the models with model_columns.",
            code="odd_column",
            option="ignore_columns" if target else "target_column",
            choices=strange[:100],
        )


def check_unmatched_classes(roles: Roles, used: Sequence[str], options: Options) -> None:
    """Class probabilities must not be passed over for the label because their names match no class."""
    unused = [name for name in roles.rest() if name not in used and names.words(name)]
    unused = [name for name in unused if names.words(name)[0] in names.PROBABILITIES and is_numeric(roles.table[name])]
    if len(unused) > 1 and options.value_column is None and options.loss is None:
        raise _unmatched(unused)


def _unmatched(found: Sequence[str]) -> InputError:
    return InputError(
        f"{listed(found)} look like class probabilities, but are not named after the target's classes. Rename them, "
        "or pass value_column and positive_class.",
        code="unmatched_classes",
        option="value_column",
        choices=found[:100],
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
