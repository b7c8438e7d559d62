"""A spare column that may say which rows belong together. Taken apart, they overstate the evidence."""

import numpy as np

from foldwise_core.evidence import Floats
from foldwise_core.tables import columns, names, vocabulary
from foldwise_core.tables.asking import Doubt
from foldwise_core.tables.columns import Coded, Integers, Labels
from foldwise_core.tables.plan import Plan
from foldwise_core.tables.plan.keys import FEWEST_GROUPS, spare_keys
from foldwise_core.tables.table import Table, quoted

MANY, SMALL = 15, 50
"""Groups are drawn from a crowd, and are many and small. A few large ones are kinds of row, such as countries."""


def unused_groups(table: Table, plan: Plan, lines: Integers | slice, losses: Floats) -> Doubt | None:
    """Two of three signs: a group's name, many small groups, alike rows in each. `lines` has one for each row."""
    for name in [] if plan["group"] or plan["time"] else spare_keys(table, plan):
        parts = [
            word
            for word in names.words(name)
            if word not in vocabulary.TAGS | {"text", "hash", "title", "url", "path", "file"}
        ]
        is_named = 0 < len(parts) <= 2 and parts[-1] in vocabulary.KIN
        if not FEWEST_GROUPS <= table.count(name) <= 0.8 * len(losses) or (
            plan.scorers and not table.follows(name, plan.key)
        ):
            continue
        groups = columns.coded(table[name][lines])
        are_many = groups.size >= max(MANY, len(losses) / SMALL)
        could_be = is_named or (
            are_many and (isinstance(table[name], Labels) or np.ptp(np.bincount(groups.codes)) == 0)
        )
        if could_be and ((is_named and are_many) or _are_alike(groups, losses)):
            cause = f"{quoted(name)} puts the rows in {groups.size:,} groups."
            return Doubt("ambiguous_group", cause, group_column=[name], ignore_columns=[name])
    return None


def _are_alike(groups: Coded, losses: Floats) -> bool:
    """Whether the groups explain a fifth of the variance of the models' differences, and far more than chance would."""
    some = losses[:, :: losses.shape[1] // 6 + 1]
    gaps = some - some.mean(axis=1, keepdims=True) if some.shape[1] > 1 else some
    gaps = gaps - gaps.mean(axis=0)
    sizes, rows, count = np.bincount(groups.codes), np.float64(len(losses)), groups.size
    between = sum(np.bincount(groups.codes, each) ** 2 @ (1 / sizes) for each in gaps.T) / np.square(gaps).sum()
    beyond_chance = 1 - (1 - between) * (rows - 1) / (rows - count)
    return bool(beyond_chance > max(0.2, 5 * np.sqrt(2 * count / (rows * (rows - count)))))
