"""Whether values that came without a target are losses, scores, or predictions after all."""

from collections.abc import Sequence

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.evidence import Floats
from foldwise_core.options import Options
from foldwise_core.tables import columns, doubts, names
from foldwise_core.tables.columns import Labels
from foldwise_core.tables.sheets import Sheet
from foldwise_core.tables.table import listed, quoted

_UNTELLING = {"value", "model1", "0", "x", "v1"}
"""What melt, a file with no header, a pandas series and an R vector call their one column."""
_LOSSES = {"squared", "absolute", "pinball", "hinge", "zeroone", "bce", "ce"}
"""In a wide table these may name models."""
_MEASURES = dict.fromkeys(("acc", "accuracy", "correct", "iscorrect"), "accuracy")
_RATES = dict.fromkeys(("pass", "passed", "success", "solved", "resolved"), "pass rate")


def direction(sheets: Sequence[Sheet], values: Floats, options: Options) -> tuple[bool, str]:
    """Whether higher is better, and the measure in words. `values` is rows x models."""
    if all(sheet.outputs.trusted for sheet in sheets):
        return bool(options.higher_is_better), "score" if options.higher_is_better else "loss"
    said = list(dict.fromkeys(name for sheet in sheets for name in sheet.value_names))
    senses = {"loss" if len(said) == 1 and names.key(name) in _LOSSES else names.sense_of(name) for name in said}
    higher = options.higher_is_better
    if options.loss is None and higher is None:
        _check_unsigned(sheets)
    if higher is None and senses in ({"loss"}, {"score"}):
        higher = senses == {"score"}
    elif higher is None:
        is_measure = len(said) == 1 and values.shape[1] > 1 and names.key(said[0]) not in _UNTELLING
        if is_measure or senses == {"either"} or (None not in senses and "score" in senses):
            raise _which_way(f"{listed(said, 3)} could be a loss or a score")
        heading = f"{sheets[0].table.title} {sheets[0].table.model or ''}".strip()
        if options.loss is None and len(sheets) == 1 and names.sense_of(heading) == "score":
            raise _which_way(f"The table is called {quoted(heading)}, but its columns don't say what they hold")
        some = values[:: len(values) // columns.SAMPLE | 1, :: values.shape[1] // 30 | 1]
        if ((some == 0) | (some == 1)).all():
            if ((values == 0) | (values == 1)).all() and values.mean(axis=0).max() >= 0.5 and options.loss is None:
                raise _which_way(
                    "The values are 0 or 1, often 1, and no name says whether 1 is an error or a success (if they are "
                    "predicted classes, name the true ones with target_column)"
                )
        elif options.loss is None:
            _check_like_losses(sheets, some, said)
    return bool(higher), _measure(said, bool(higher))


def _measure(said: Sequence[str], higher: bool) -> str:
    if len(said) == 1 and names.sense_of(said[0]) and names.is_bare(said[0]):
        return (_MEASURES | _RATES).get(names.key(said[0]), said[0].replace("_", " "))
    if higher and all(names.terms(name) & _MEASURES.keys() for name in said):
        return "accuracy"
    return "score" if higher else "loss"


def _which_way(cause: str) -> InputError:
    return InputError(
        f"{cause}. Pass higher_is_better=true for a score such as accuracy, or false for a loss.",
        code="ambiguous_direction",
        option="higher_is_better",
        choices=["true", "false"],
    )


def _check_unsigned(sheets: Sequence[Sheet]) -> None:
    for sheet in sheets:
        for name in sheet.outputs.values[:30]:
            if doubts.is_signed(name, sheet.table[name]):
                raise _signed(f"{quoted(name)} takes both signs")


def _signed(cause: str) -> InputError:
    return InputError(
        f"{cause}, as residuals do, and the most negative model would win. Send their squares or absolute values, or "
        "pass loss=given to take them as they are. If one column is the target, name it with target_column.",
        code="signed_errors",
        option="loss",
        choices=["given"],
    )


def _check_like_losses(sheets: Sequence[Sheet], some: Floats, said: Sequence[str]) -> None:
    """Read as losses, predictions would crown the model that predicts the least."""
    some = some / (np.abs(some).max() or 1) if np.abs(some).max() > 1e100 else some
    if some.max() <= 0:
        raise _which_way("No value is above zero, as with scikit-learn's negated losses or log-likelihoods")
    is_varied = np.ptp(some, axis=0) > 0
    varied = some[:, is_varied]
    others = [name for name in sheets[0].roles["ignored"] if name not in said]
    candidates = [*said, *others] if len(said) > 1 else others
    if varied.shape[1] > 1 and _track_one_another(varied, some):
        raise _unnamed_target("The columns track one another and don't look like losses", candidates)
    if _share_a_mean(some):
        raise _unnamed_target("The columns have the mean of the widest one, and don't look like losses", candidates)
    # Losses less a baseline's take both signs too, but have its column of zeros.
    if varied.min(initial=0) < 0 and some.any(axis=0).all() and np.median((varied < 0).mean(axis=0)) > 0.15:
        raise _signed(f"The values in {listed(said, 3)} take both signs")
    if sheets[0].roles["ignored"] and some.min() >= 0 and some.max() <= 1 and (classes := _two_classes(sheets[0])):
        raise _unnamed_target(f"The values could be probabilities of the two classes in {listed(classes)}", classes)


def _track_one_another(varied: Floats, some: Floats) -> bool:
    means = varied.mean(axis=0)
    is_near_zero = varied.min(axis=0) <= 0.1 * means
    # A target may reach zero too, but its predictions have its mean and stay closer to it.
    is_shrunk = is_near_zero.sum() == 1 and is_near_zero[varied.std(axis=0).argmax()] and np.ptp(means) < 0.1 * means[0]
    near_zero = some.min() >= 0 and is_near_zero.any() and not (is_shrunk and some.max() > 1)
    are_classes = np.mean(varied[:, 1:] == varied[:, :1]) > 0.5 >= np.mean(varied == 0) and not (varied % 1).any()
    return bool((not near_zero or are_classes) and _median_correlation(varied) > 0.5)


def _share_a_mean(some: Floats) -> bool:
    """Weak predictions huddle around their target's mean. Log losses near chance do too, but are small."""
    means, lows = some.mean(axis=0), some.min(axis=0)
    is_off_zero = (means > 3) & ((lows < 0) | (lows > 0.25 * means))
    if np.count_nonzero(is_off_zero) < 2:
        return False
    spreads = some.std(axis=0)
    widest = spreads.argmax()
    is_huddled = (spreads < 0.8 * spreads[widest]) & (np.abs(means - means[widest]) < 0.2 * spreads[widest])
    return bool(np.count_nonzero(is_off_zero & is_huddled) > 1)


def _median_correlation(some: Floats) -> float:
    return float(np.median(np.corrcoef(some / np.abs(some).max(axis=0), rowvar=False)[np.triu_indices(len(some.T), 1)]))


def _two_classes(sheet: Sheet) -> list[str]:
    """Unused columns of two labels that the values tell apart."""
    values = columns.numbers(columns.sample(sheet.table[sheet.outputs.values[-1]]))
    found = []
    for name in sheet.roles["ignored"]:
        column = columns.sample(sheet.table[name])
        codes, count = columns.coded(column)
        if isinstance(column, Labels) and count == 2 and abs(np.corrcoef(codes, values)[0, 1]) > 0.25:
            found.append(name)
    return found


def _unnamed_target(cause: str, candidates: Sequence[str]) -> InputError:
    return InputError(
        f"{cause}, so they may be predictions. Name the true values with target_column ({listed(candidates, 5)}?), "
        "or pass loss=given if they are losses, or higher_is_better=true if they are scores.",
        code="ambiguous_target",
        option="target_column",
        choices=candidates[:100],
    )
