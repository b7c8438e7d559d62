"""Columns of a wide table that stand among the models and may be none."""

import re
from collections.abc import Sequence

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.evidence import Floats, Mask
from foldwise_core.options import Options
from foldwise_core.tables import columns, names
from foldwise_core.tables.classes import Target
from foldwise_core.tables.columns import Labels
from foldwise_core.tables.roles import OPTIONS, Roles, asked, is_counter, present
from foldwise_core.tables.table import Role, Table, listed, quoted

_INTERVAL = re.compile(
    r"(.+?)(?:([-_. ](?:lo|hi)[-_. ]?\d[\d.]*)|[-_. ](?:lower|upper|lwr|upr|lo|hi|(std|sd))(?:[-_. ]?[\d.]+)?)", re.I
)
_FEATURE = re.compile(r"(x|feat|feature)[ _.]?\d+", re.I)
_MEANT: dict[Role, str] = {"weight": "a weight", "time": "a time", "ignored": "a timing"}
_DERIVED = {"mean", "average", "avg", "total", "sum", "diff", "difference", "delta", "min", "max", "best"}


def without_intervals(table: Table, found: Sequence[str]) -> list[str]:
    """Naive-lo-90 is no model. ridge_lo is one if it crosses ridge, and ridge_std if it stays close to it."""

    def is_interval(name: str) -> bool:
        match = _INTERVAL.fullmatch(name[:200])
        if not match or not (match[2] or match[1] in table.columns):
            return False
        if match[2]:
            return True
        own, other = table.sample([name, match[1]]).T
        if not match[3]:
            return bool(min(np.mean(own < other), np.mean(own > other)) < 0.1)
        return not np.nanmedian(np.abs(own - other)) < 0.25 * np.nanstd(other)

    return [name for name in found if not is_interval(name)]


def without_bookkeeping(roles: Roles, found: list[str], target: Target | None) -> list[str]:
    """Without the columns that count the rows, and those that a spreadsheet works out from the losses."""
    counters = [name for name in _whole(roles.table, found) if is_counter(roles.table[name])]
    roles.add("index", *counters)
    suspects = [] if target else [name for name in found if name.lower() in _DERIVED]
    others = [name for name in found if name not in counters and name not in suspects]
    derived = [name for name in suspects if len(others) > 1 and _is_derived(roles.table, name, others)]
    return [name for name in found if name not in counters and name not in derived]


def _whole(table: Table, found: Sequence[str]) -> list[str]:
    """The columns that hold whole numbers only. Their first rows rule out most at once."""
    for rows in (8, columns.SAMPLE):
        if found:
            values = table.sample(found, rows)
            fractional = np.count_nonzero(np.floor(values) < values, axis=0).tolist()
            found = [name for name, flag in zip(found, fractional, strict=True) if not flag]
    return list(found)


def _is_derived(table: Table, name: str, others: Sequence[str]) -> bool:
    own, some = table.sample([name])[:, 0], table.sample(others)
    gap = some[:, -2] - some[:, -1]
    formulas = (some.mean(axis=1), some.sum(axis=1), some.min(axis=1), some.max(axis=1), gap, -gap)
    return any(np.allclose(own, each, rtol=1e-3, atol=2e-3 * np.nanstd(own), equal_nan=True) for each in formulas)


def check_strays(roles: Roles, found: Sequence[str], target: Target | None, options: Options) -> None:
    """Ask about a column whose values or name set it apart from the models."""
    if len(found) < 2:
        return
    table = roles.table
    some = table.sample(found, 200)
    truth = None if target is None or target.numbers is None else target.numbers[table.stride(200)]
    if target and truth is not None and options.loss is None and _are_losses(some, truth):
        raise InputError(
            f"{listed(found, 4)} predict {quoted(target.name)} far worse than its mean does, and look like losses. "
            "Pass loss=given if they are, or loss=squared if they are predictions.",
            code="ambiguous_loss",
            option="loss",
            choices=["given", "squared"],
        )
    whole = _whole(table, found)
    is_feature = np.array([bool(_FEATURE.fullmatch(name)) for name in found])
    is_variable = np.array(list(map(names.is_variable, found)))
    doubts = {
        "is named like a weight or a timing": _named_like_no_model(found, some),
        "is named like a feature": is_feature & ~is_feature.all(),
        "is named like a target or a feature": is_variable & ~is_variable.all(),
        "lies far from the other columns": _far_losses(some) if truth is None else _far_predictions(some, truth),
        "would win, but is unlike the other columns": _unlike_losses(some) & (target is None),
    }
    if whole:
        odd = _odd_wholes(table.sample(whole), len(found), target, options)
        odd &= [not names.is_model_family(name) for name in whole]
        doubts["holds whole numbers that the others don't"] = np.isin(found, np.array(whole)[odd])
    causes = {
        found[at]: cause
        for cause, flags in doubts.items()
        for at in np.flatnonzero(flags).tolist()
        if not names.sense_of(found[at])
    }
    if causes:
        strays = [name for name in found if name in causes]
        others = [name for name in found if name not in causes]
        said = "; ".join(f"{quoted(name)} {causes[name]}" for name in strays[:4])
        raise InputError(
            f"Some columns may be no models: {said}. Say what each is with {'' if target else 'target_column, '}"
            "fold_column, weight_column, group_column or ignore_columns, or name the models with model_columns.",
            code="odd_column",
            option="ignore_columns" if strays[1:] else _likely_option(table, strays[0], others, target),
            choices=strays[:100],
        )


def check_left_out(roles: Roles, found: Sequence[str], options: Options) -> None:
    """Ask about a `W` or a `time` that was given a role by its name, but has a model's values."""
    table = roles.table
    for role, meant in _MEANT.items():
        for name in filter(names.is_unsure, roles[role]):
            if name in table.fixed or name in present(table, asked(options, OPTIONS[role])):
                continue
            numeric = [each for each in (name, *found[:30], *roles["target"]) if not isinstance(table[each], Labels)]
            if numeric[:1] == [name] and numeric[1:] and _first_is_like_another(table.sample(numeric)):
                raise InputError(
                    f"{quoted(name)} is named like {meant}, but its values are like the models'. If it is a model, "
                    f"name them all with model_columns; if not, pass {OPTIONS[role]}={name}.",
                    code="odd_column",
                    option="model_columns",
                    choices=[each for each in table.columns if each == name or each in found][:100],
                )


def _first_is_like_another(some: Floats) -> bool:
    """Whether it has another column's quantiles, or rises with one and has its mean or reaches as low."""
    own, others = some[:, 0], some[:, 1:]
    if np.mean(np.diff(own) < 0) < 0.1:  # it is in order, as times are
        return False
    gaps, spreads = np.sort(own)[:, None] - np.sort(others, axis=0), np.abs(others - others.mean(axis=0)).mean(axis=0)
    is_level = (np.abs(gaps.mean(axis=0)) < 0.6 * spreads) | (np.abs(gaps[0]) < 0.25 * spreads)
    is_related = correlations(others, own) > max(0.3, 3 / np.sqrt(len(own)))
    return bool(((np.abs(gaps).mean(axis=0) < 0.2 * spreads) | (is_related & is_level)).any())


def correlations(some: Floats, other: Floats) -> Floats:
    """Of each column with `other`, over the complete rows; NaN for a constant."""
    known = np.isfinite(some).all(axis=1) & np.isfinite(other)
    some, other = some[known], other[known]
    some, other = some - some.sum(axis=0) / len(other), other - other.sum() / len(other)
    found: Floats = other @ some / np.sqrt((other @ other) * (some * some).sum(axis=0))
    return found


def _named_like_no_model(found: Sequence[str], some: Floats) -> Mask:
    """equal_weight is a model if it moves with the others."""
    flags = np.array(list(map(names.may_be_no_model, found)))
    if not flags.any() or flags.all():
        return np.zeros(len(found), bool)
    return np.asarray(flags & ~(correlations(some, some[:, ~flags].mean(axis=1)) > 0.4))


def _are_losses(some: Floats, truth: Floats) -> bool:
    """Whether all the columns pile up just above zero, and none is of any use as a prediction of a measurement."""
    if not some.min() >= 0 or ((np.floor(truth) == truth).all() and len(np.unique(truth)) <= 20):
        return False
    means = some.mean(axis=0)
    piled = (some.min(axis=0) <= 0.1 * means) & ((some < means).mean(axis=0) > 0.53)
    return bool((piled & (np.square(some - truth[:, None]).mean(axis=0) > 1.3 * truth.var())).all())


def _far_losses(some: Floats) -> Mask:
    """Never within a thousand times of the usual loss, as an income or a timestamp is."""
    sizes = np.abs(some)
    usual = np.sort(sizes.mean(axis=0))[(some.shape[1] - 1) // 2]
    return np.asarray(sizes.min(axis=0) > 1000 * max(usual, 1))


def _unlike_losses(some: Floats) -> Mask:
    """The lowest column, if it is level and unrelated where the others have long tails."""
    means, flags = some.mean(axis=0), np.zeros(some.shape[1], bool)
    lowest = int(means.argmin())
    if len(some) >= 40 and some.shape[1] > 2 and _skewness(some[:, lowest]) < 0.4:
        others = np.delete(some[:, :30], lowest, axis=1) if lowest < 30 else some[:, :30]
        is_apart = np.abs(correlations(others, some[:, lowest])).max() < 3 / np.sqrt(len(some))
        flags[lowest] = is_apart and all(_skewness(each) > 0.7 for each in others.T)
    return flags


def _skewness(values: Floats) -> float:
    centred = values - values.mean()
    squares = centred * centred
    return float(squares @ centred * np.sqrt(len(values)) / squares.sum() ** 1.5)


def _far_predictions(some: Floats, truth: Floats) -> Mask:
    """Centred far from the target, and on another scale or unrelated to it. Predicting zero is a baseline."""
    spread, centres = truth.std(), np.sort(some, axis=0)[len(some) // 2]
    is_far = (np.abs(centres - truth.mean()) > 2 * spread) & some.any(axis=0)
    if not is_far.any() or is_far.all() or not spread > 0 or np.isin(truth, (-1, 0, 1)).all():  # logits may be far
        return np.zeros(some.shape[1], bool)
    is_biased = (correlations(some, truth) > 0.4) & (np.abs(np.log10(some.std(axis=0) / spread)) < 1)
    is_guess = (np.ptp(some, axis=0) == 0) & (truth.min() <= centres) & (centres <= truth.max())
    return np.asarray(is_far & ~is_biased & ~is_guess)


def _odd_wholes(some: Floats, models: int, target: Target | None, options: Options) -> Mask:
    """Whole numbers among fractions, or counts among zeros and ones, are likely a fold or a target by another name."""
    low, high = np.fmin.reduce(some), np.fmax.reduce(some)
    binary = (low >= 0) & (high <= 1)
    are_most_binary = 2 * binary.sum() > models
    if some.shape[1] == models:
        odd = ~binary & are_most_binary
    else:
        odd = ~binary | ((low < high) & (options.higher_is_better is None) & ~are_most_binary)
    if target is None or target.numbers is None:
        return np.asarray(odd & ((low < high) | (high > 1)))
    truth = np.nan_to_num(columns.numbers(columns.sample(target.numbers)))
    slack = 0 if target.is_binary else truth.std()
    tracks = np.abs(np.nan_to_num(some).mean(axis=0) - truth.mean()) <= truth.std()
    # A nearest neighbour predicts values of the target.
    odd &= ~((low >= truth.min() - slack) & (high <= truth.max() + slack) & (tracks | target.is_binary))
    is_foreign = np.isin(some, truth, invert=True).mean(axis=0) > 0.1
    if 2 * len(np.unique(truth)) < len(truth):  # classes: a model predicts those, and a fold counts on past them
        odd |= is_foreign & np.array([columns.is_balanced(each) for each in some.T])
    return np.asarray(odd & (low < high))


def _likely_option(table: Table, name: str, others: Sequence[str], target: Target | None) -> str:
    if names.may_be_no_model(name):
        return "weight_column" if names.may_be_weight(name) else "ignore_columns"
    if names.is_variable(name):
        return "ignore_columns" if target else "target_column"
    if not target and others:
        own = table.sample([name])[:, 0]
        if (np.abs(correlations(table.sample(others), own)) > min(0.3, 3 / np.sqrt(len(own)))).any():
            return "target_column"
    return "fold_column" if columns.is_balanced(table[name]) else "ignore_columns"
