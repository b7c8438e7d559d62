"""From predictions to a loss for each line and model. A prediction that is missing gives NaN."""

from collections.abc import Sequence

import numpy as np

from foldwise_core.errors import InputError
from foldwise_core.evidence import Floats, Mask
from foldwise_core.measures import MEASURES, losses
from foldwise_core.options import METRICS, RANKING_METRICS, Loss, Options
from foldwise_core.tables import cells, columns
from foldwise_core.tables.classes import Target, class_in, says_probability
from foldwise_core.tables.columns import Labels
from foldwise_core.tables.matrix import is_surely_finite
from foldwise_core.tables.sheets import Sheet
from foldwise_core.tables.strays import correlations
from foldwise_core.tables.table import listed, quoted

FEW_CLASSES = 20


def loss_of(sheets: Sequence[Sheet], options: Options) -> Loss:
    given = [sheet for sheet in sheets if sheet.outputs.target is None]
    if not given:
        usual = {options.loss or _usual_loss(sheet, options) for sheet in sheets}
        # One model's whole numbers or zeros and ones don't make the others' predictions labels.
        return min(usual, key=lambda loss: (loss != "squared", loss != "log"))
    is_named = options.loss not in METRICS and all(sheet.outputs.trusted for sheet in sheets)
    if len(given) < len(sheets) or not (is_named or options.loss in (None, "given")):
        needs = f"loss={options.loss} needs" if options.loss else "The other files have"
        raise InputError(
            f"{needs} predictions and a target, and {given[0].table.name} has no target. Add y_true, name it with "
            "target_column, or send a labels file; if the values are losses already, pass loss=given.",
            code="no_target",
            option="target_column",
            choices=list(given[0].table.columns)[:100],
        )
    return options.loss or "given"


def _usual_loss(sheet: Sheet, options: Options) -> Loss:
    outputs, target = sheet.outputs, sheet.outputs.target
    if outputs.classes or options.logits:
        return "log"
    if not outputs.values:
        return "zero_one"
    if target is None or target.labels is None:
        return "squared"
    rows, some = sheet.table.stride(), sheet.table.sample(outputs.values)
    found = some[np.isfinite(some)]
    are_whole = not (np.floor(found) < found).any()
    if target.numbers is None or target.is_binary or options.positive_class is not None:
        known = {0, 1} if target.numbers is None else {0, 1, *map(float, target.classes)}
        return "zero_one" if are_whole and set(np.unique(found).tolist()) <= known else "log"
    if sheet.roles["time"] or not len(found):
        return "squared"
    if not are_whole:
        if (
            2 < len(target.classes) <= FEW_CLASSES
            and 0 <= found.min() <= found.max() <= 1 < np.median(target.numbers) + 1
        ):
            raise _which_loss(f"The predictions look like probabilities, but {quoted(target.name)} has several classes")
        return "squared"
    agreement = np.mean(some == target.numbers[rows, None])
    if agreement >= 0.5 or len(np.union1d(found, target.numbers[rows])) <= FEW_CLASSES:
        return "zero_one"
    if agreement >= 0.2:
        raise _which_loss(
            f"{quoted(target.name)} and the predictions are whole numbers, which may be classes or counts"
        )
    return "squared"


def _which_loss(cause: str, choices: Sequence[str] = ("zero_one", "squared", "absolute")) -> InputError:
    return InputError(
        f"{cause}. Choose the loss: {', '.join(choices)}.", code="ambiguous_loss", option="loss", choices=choices
    )


def scored(sheet: Sheet, loss: Loss, options: Options, notes: list[str]) -> Floats:
    """Lines x models: losses, or for a metric that is no mean of rows, scores or decisions."""
    outputs, target = sheet.outputs, sheet.outputs.target
    if target is None:
        return sheet.table.matrix(outputs.values)
    if MEASURES[loss].takes == "numbers":
        return _of_numbers(sheet, target, loss, options)
    decides = loss in ("zero_one", "f1", "precision", "recall")
    if decides and options.threshold is None and (found := outputs.labels or _whole_labels(sheet, target)):
        return np.stack([_of_labels(sheet, name, target, loss, options, notes) for name in found]).T
    if not outputs.values and not outputs.classes:
        needs = "threshold" if decides else f"loss={loss}"
        raise _which_loss(
            f"{needs} needs probabilities or scores, but {sheet.table.name} has predicted labels", ["zero_one"]
        )
    if outputs.classes and loss not in METRICS and options.threshold is None:
        return np.stack([_of_classes(sheet, each, target, loss, options, notes) for each in outputs.classes]).T
    return _of_one_class(sheet, target, loss, options, notes)


def positives(sheet: Sheet, options: Options) -> Mask:
    target = sheet.outputs.target
    assert target is not None
    asked = options.positive_class or _class_spoken_of(sheet, target)
    # AUC is the same for either class, given both classes' probabilities.
    if asked is None and options.loss == "auc" and sheet.outputs.classes and target.is_binary:
        asked = target.classes[-1]
    return target.positive(asked)


def _class_spoken_of(sheet: Sheet, target: Target) -> str | None:
    """The class that every column is named after, as in prob_yes."""
    found = [class_in(name, target) for name in sheet.outputs.values[:30]]
    said = {each[1] if each and (says_probability(each[0]) or target.numbers is None) else None for each in found}
    return said.pop() if len(said) == 1 else None


def _of_numbers(sheet: Sheet, target: Target, loss: Loss, options: Options) -> Floats:
    if target.numbers is None or not sheet.outputs.values:
        choices = ["log", "brier", "zero_one"] if sheet.outputs.values or sheet.outputs.classes else ["zero_one"]
        raise _which_loss(f"loss={loss} needs numbers to predict, but {sheet.table.name} predicts classes", choices)
    truth, predicted = target.numbers[:, None], sheet.table.matrix(sheet.outputs.values)
    if options.logits:
        predicted = _expit(predicted)
    if loss == "poisson" and ((truth < 0).any() or (predicted <= 0).any()):
        raise _which_loss("loss=poisson needs targets of at least 0 and predictions above 0", ["squared", "absolute"])
    return MEASURES[loss].score_rows(truth, predicted, options)


def _whole_labels(sheet: Sheet, target: Target) -> list[str]:
    """The value columns, if they hold numbered classes."""
    if target.numbers is None or not sheet.outputs.values:
        return []

    def are_labels(values: Floats) -> bool:
        if target.is_binary:
            return bool((np.isin(values, [*map(float, target.classes), 0, 1]) | np.isnan(values)).all())
        return not (np.floor(values) < values).any()

    values = sheet.table.matrix(sheet.outputs.values)
    return sheet.outputs.values if are_labels(values[:5]) and are_labels(values) else []


def _of_labels(sheet: Sheet, name: str, target: Target, loss: Loss, options: Options, notes: list[str]) -> Floats:
    column = sheet.table[name]
    if loss == "zero_one" and target.numbers is not None:
        predicted = columns.numbers(column)
        return np.where(np.isfinite(predicted), predicted != target.numbers, np.nan)
    truth = target.labels or Labels(np.zeros(0, np.int32), [])
    code = {each: index for index, each in enumerate(truth.names)}
    labels = columns.labelled(column)
    codes = np.array([code.get(cells.class_key(each), -1) for each in labels.names])[labels.codes]
    if strange := [each for each in labels.names if each not in cells.GAPS and cells.class_key(each) not in code]:
        notes.append(f"Some predicted labels are no class of the target, and count as wrong: {listed(strange, 3)}.")
    wrong_or_called = (
        codes != truth.codes if loss == "zero_one" else np.isin(codes, truth.codes[positives(sheet, options)])
    )
    return np.where(columns.gaps(column), np.nan, wrong_or_called)


def _of_classes(
    sheet: Sheet, group: dict[str, str], target: Target, loss: Loss, options: Options, notes: list[str]
) -> Floats:
    assert target.labels is not None
    place = {name: index for index, name in enumerate(group)}
    truth = np.array([place[name] for name in target.classes])[target.labels.codes]
    values = sheet.table.matrix(list(group.values()))
    known = np.isfinite(values).all(axis=1)
    if loss == "hinge":
        return np.where(known, losses.hinge_of_classes(truth, values), np.nan)
    if loss == "zero_one":
        return np.where(known, values.argmax(axis=1) != truth, np.nan)
    values = _class_probabilities(sheet, group, options)
    score = MEASURES[loss].score_classes
    assert score is not None
    return np.where(known, _noted(score(truth, values), loss, notes), np.nan)


def _class_probabilities(sheet: Sheet, group: dict[str, str], options: Options) -> Floats:
    values = sheet.table.matrix(list(group.values()))
    if options.logits:
        values = np.exp(values - values.max(axis=1, keepdims=True))
        return values / values.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]
    off = np.abs(values.sum(axis=1) - 1)
    if (wrong := np.isfinite(off) & (off > 0.1)).any():
        raise InputError(
            f"{listed(group.values(), 4)} don't add up to 1 in row {wrong.argmax() + 1:,} of {sheet.table.name}. Send "
            "probabilities, or pass logits=true if they are logits.",
            code="not_probabilities",
            option="logits",
            choices=["true"],
        )
    return _probabilities(sheet, list(group.values()), values)


def _of_one_class(sheet: Sheet, target: Target, loss: Loss, options: Options, notes: list[str]) -> Floats:
    outputs, positive = sheet.outputs, positives(sheet, options)[:, None]
    key = target.classes[target.labels.codes[positive.argmax()]] if target.labels and positive.any() else None
    if outputs.classes:
        if key is None:
            raise InputError("No row is of the positive class.", code="ambiguous_class", option="positive_class")
        found = [_class_probabilities(sheet, each, options)[:, list(each).index(key)] for each in outputs.classes]
        values = np.stack(found).T
    else:
        values = sheet.table.matrix(outputs.values)
        is_score = loss in (*RANKING_METRICS, "hinge") or (
            options.threshold is not None and loss not in ("log", "brier")
        )
        if options.logits and loss not in (*RANKING_METRICS, "hinge"):
            values = _expit(values)
        elif not is_score:
            values = _probabilities(sheet, outputs.values, values)
        spoken_of = _class_spoken_of(sheet, target)
        if spoken_of is None and options.positive_class is None:
            _check_right_way_up(sheet, target, positive[:, 0])
        if key is not None and spoken_of not in (None, key):
            if not target.is_binary:
                raise InputError(
                    f"{quoted(outputs.values[0])} speaks of another class than "
                    f"positive_class={options.positive_class}.",
                    code="ambiguous_class",
                    option="positive_class",
                )
            values = -values if loss in (*RANKING_METRICS, "hinge") else 1 - values
    if loss in RANKING_METRICS:
        return values
    if MEASURES[loss].takes != "decisions":
        found_losses = _noted(MEASURES[loss].score_rows(positive.astype(np.float64), values, options), loss, notes)
    else:
        called = values >= (0.5 if options.threshold is None else options.threshold)
        found_losses = (called != positive if loss == "zero_one" else called).astype(np.float64)
    if not is_surely_finite(values):
        found_losses[~np.isfinite(values)] = np.nan
    return found_losses


def _check_right_way_up(sheet: Sheet, target: Target, positive: Mask) -> None:
    """predict_proba(X)[:, 0] would make the best model the worst."""
    some, truth = sheet.table.sample(sheet.outputs.values[:30]), positive[sheet.table.stride()].astype(np.float64)
    if (correlations(some, truth) < -max(0.2, 4 / np.sqrt(len(truth)))).all():
        raise InputError(
            f"The predictions in {sheet.table.name} are low where {quoted(target.name)} is positive, so they may speak "
            "of the other class. Say which with positive_class.",
            code="ambiguous_class",
            option="positive_class",
            choices=columns.labelled(target.column).names[:100],
        )


def _probabilities(sheet: Sheet, found: Sequence[str], values: Floats) -> Floats:
    """float32 sums may stray from [0, 1] by a rounding error."""
    if values.min() >= 0 and values.max() <= 1:
        return values
    outside = (np.abs(values - 0.5) > 0.5 + 1e-6) & np.isfinite(values)
    if outside.any():
        row, column = divmod(int(outside.argmax()), outside.shape[1])
        raise InputError(
            f"{quoted(found[column])} is {values[row, column]:g} in row {row + 1:,} of {sheet.table.name}, which is no "
            "probability. Pass logits=true if the predictions are logits; for other scores, choose a loss such as "
            "auc, hinge or squared.",
            code="not_probabilities",
            option="logits",
            choices=["true"],
        )
    return values


def _expit(logits: Floats) -> Floats:
    probabilities: Floats = 1 / (1 + np.exp(-logits))
    return probabilities


def _noted(scored: Floats, loss: Loss, notes: list[str]) -> Floats:
    if note := MEASURES[loss].note(scored):
        notes.append(note)
    return scored
