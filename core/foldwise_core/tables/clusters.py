"""A column that was left unused, but may say which rows belong together. Taken apart, they overstate the evidence."""

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.evidence import Floats
from foldwise_core.options import Options
from foldwise_core.tables import columns, names
from foldwise_core.tables.columns import Coded, Labels
from foldwise_core.tables.design import Rows
from foldwise_core.tables.table import counted, quoted

FEWEST, MANY, SMALL = 4, 15, 50
"""Groups are drawn from a crowd, and are many and small. A few large ones are kinds of row, such as countries."""


def check_ungrouped(rows: Rows, values: Floats, options: Options) -> None:
    """Ask about a column with two of three signs: a group's name, many small groups, and alike rows in each."""
    lines, table = rows.lines, rows.lines.sheets[0].table
    for found in lines.named("ignored")[:20]:
        name, column = found[0], table[found[0]]
        is_named = names.may_be_group(name)
        if isinstance(column, Labels):
            could_be = FEWEST <= len(column.names) <= 0.8 * len(values)
        else:
            could_be = is_named and not columns.is_fractional(column)
        if not could_be or names.key(name) in map(names.key, options.ignore_columns):
            continue
        try:
            groups = columns.coded(rows.per_row(lines.column(found), "group", name))
        except InputError:  # it differs between the models, as a model's family does
            continue
        are_many = groups.count >= max(MANY, len(values) / SMALL)
        could_be = FEWEST <= groups.count <= 0.8 * len(values) and (is_named or are_many)
        if could_be and ((is_named and are_many) or _are_alike(groups, values)):
            raise InputError(
                f"{quoted(name)} puts the rows in {counted(groups.count, 'group')}. If rows of one group are related, "
                f"as one patient's are, pass group_column={name}; if not, pass ignore_columns={name}.",
                code="ambiguous_group",
                option="group_column",
                choices=[name],
            )


def _are_alike(groups: Coded, values: Floats) -> bool:
    """Whether the groups explain a fifth of the variance of the models' differences, and far more than chance would."""
    some = values[:, :: values.shape[1] // 6 + 1]
    gaps = some - some.mean(axis=1, keepdims=True) if some.shape[1] > 1 else some
    gaps = gaps - gaps.mean(axis=0)
    sizes, (rows, count) = np.bincount(groups.codes), (len(values), groups.count)
    between = sum(np.bincount(groups.codes, each) ** 2 @ (1 / sizes) for each in gaps.T) / np.square(gaps).sum()
    beyond_chance = 1 - (1 - between) * (rows - 1) / (rows - count)
    return bool(beyond_chance > max(0.2, 5 * np.sqrt(2 * count / (rows * (rows - count)))))
