"""A target's classes, and the columns that hold a probability for each."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.evidence import Floats, Mask
from foldwise_core.tables import cells, columns, names
from foldwise_core.tables.columns import Column, Labels
from foldwise_core.tables.table import Table, default_names, listed, quoted

MOST_CLASSES = 50_000


@dataclass(frozen=True)
class Target:
    name: str
    column: Column

    @cached_property
    def numbers(self) -> Floats | None:
        """None for classes, which 1, 2 and 3+ are; a stray word among numbers is a gap."""
        values = columns.numbers(self.column) if columns.is_numeric(self.column) else None
        if values is None or not isinstance(self.column, Labels) or columns.is_fractional(values):
            return values
        strays = np.count_nonzero(np.isnan(values) & ~columns.gaps(self.column))
        return values if strays <= max(1, len(values) // 100) else None

    @property
    def gaps(self) -> Mask:
        return columns.gaps(self.column if self.numbers is None else self.numbers)

    @cached_property
    def labels(self) -> Labels | None:
        """The class of each row, unless the target is a measurement."""
        if self.numbers is None:
            return columns.renamed(self.column, cells.class_key)
        if columns.is_fractional(self.numbers) or columns.coded(self.numbers).count > MOST_CLASSES:
            return None
        return columns.renamed(self.numbers, str)

    @property
    def classes(self) -> list[str]:
        return self.labels.names if self.labels else []

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2 or self.classes in (["0"], ["1"])

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """R turns the spaces and hyphens of a class into dots when it names a column."""
        dotted = {re.sub(r"(?<=[^\W\d])[ -]", ".", name): name for name in self.classes}
        return dotted | dict(zip(self.classes, self.classes, strict=True))

    def class_called(self, text: str) -> str | None:
        return self._spellings.get(cells.class_key(text))

    def sorted_classes(self) -> list[str]:
        """In the order of scikit-learn's predict_proba."""
        found = columns.labelled(self.column[~self.gaps]).names if self.labels and not self.gaps.all() else []
        return list(dict.fromkeys(map(cells.class_key, found)))

    def positive(self, asked: str | None) -> Mask:
        """The rows of the positive class, which goes without saying only for 0/1, -1/1 and false/true."""
        if self.labels is None or (asked is None and len(self.classes) > 2):
            raise InputError(
                f"The target {quoted(self.name)} has more than two values, so one number a row is not its probability. "
                "Send a column for each class, named after it; or pass positive_class to set one class against the "
                "rest; or choose another loss.",
                code="not_two_classes",
                option="positive_class" if self.labels else "loss",
                choices=self.classes[:100] or ["squared", "absolute"],
            )
        if asked is None and any(set(self.classes) <= {other, "1"} for other in ("0", "-1")):
            asked = "1"
        key = None if asked is None else cells.class_key(cells.tidy(asked))
        if key is None or (key not in self.classes and len(self.classes) > 1):
            cause = "nothing says which is the positive one" if asked is None else f"not {quoted(asked)}"
            spellings = columns.labelled(self.column).names
            raise InputError(
                f"The classes of {quoted(self.name)} are {listed(spellings)}, and {cause}. Pass positive_class: the "
                "class that the predictions speak of.",
                code="ambiguous_class",
                option="positive_class",
                choices=spellings[:100],
            )
        return np.array([name == key for name in self.classes])[self.labels.codes]


def class_in(name: str, target: Target) -> tuple[str, str] | None:
    """The rest of a name such as prob.yes, p1, P(yes) or yes_prob, and the class in it."""
    name = name[:200]
    if name.count("(") + name.count("[") == 1 and not target.class_called(name):
        name = name.rstrip(")]")
    for start in range(len(name)):
        before, here = name[start - 1] if start else " ", name[start]
        is_new_word = before.isalpha() and (here.isdigit() or here.isupper() > before.isupper())
        if (is_new_word or not before.isalnum()) and (key := target.class_called(name[start:])):
            return name[:start], key
    for end in reversed(range(1, len(name))):
        if name[end] in "_ " and (key := target.class_called(name[:end])):
            return name[end:], key
    return None


def says_probability(stem: str) -> bool:
    return not stem or not names.PROBABILITIES.isdisjoint(names.words(stem))


def class_columns(table: Table, target: Target, numeric: Sequence[str], any_scale: bool) -> dict[str, dict[str, str]]:
    """For each prefix, the column of each class. Columns s0 and s1 that don't add up to 1 are just two models."""
    known = set(target.classes)
    if len(known) > len(numeric):
        return {}
    # predict_proba's columns, as a bare array or counted from 0 where the classes are other numbers.
    is_counted = target.numbers is not None and all(name.endswith(str(at)) for at, name in enumerate(numeric))
    if (
        1 < len(known) == len(numeric)
        and (is_counted or numeric == default_names(len(known)))
        and _add_up_to_one(table, numeric)
    ):
        return {"": dict(zip(target.sorted_classes(), numeric, strict=True))}
    groups: dict[str, dict[str, str]] = {}
    for name in numeric if known else ():
        if found := class_in(name, target):
            groups.setdefault(found[0], {})[found[1]] = name
    complete = {}
    for stem, group in groups.items():
        if len(group) < len(known):
            continue
        # A class that no row has may still have a column.
        others = [name for name in numeric if name.startswith(stem) and name not in group.values()]
        wider = {name[len(stem) :]: name for name in others} | group
        fitting = [each for each in (wider, group) if len(each) > 1 and _add_up_to_one(table, list(each.values()))]
        is_meant = len(group) > 1 and (says_probability(stem) or target.numbers is None or "logit" in stem.lower())
        if fitting or (is_meant and any_scale):
            complete[stem] = fitting[0] if fitting else group
        elif is_meant:
            are_models = not (np.abs(table.sample(list(group.values())) - 0.5) > 0.5).any()
            raise InputError(
                f"{listed(group.values())} are named after the classes of {quoted(target.name)}, but don't add up to "
                "1. Pass logits=true if they are logits, or model_columns if they are models.",
                code="not_probabilities",
                option="model_columns" if are_models else "logits",
                choices=list(group.values()) if are_models else ["true"],
            )
    return complete


def _add_up_to_one(table: Table, found: Sequence[str]) -> bool:
    sums = table.sample(found).sum(axis=1)
    return bool(np.mean(~(np.abs(sums - 1) > min(0.1, 0.006 * len(found)))) > 0.9)
