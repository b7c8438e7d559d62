"""The table of losses and metrics. Whatever differs from one to another is a field of its row."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any, Literal

from foldwise_core.evidence import Codes, Floats
from foldwise_core.measures import losses, metrics, rankings, smooth
from foldwise_core.options import Options

Takes = Literal["numbers", "probabilities", "classes", "decisions", "scores"]
"""What a measure needs of a model, and what `truth` and `predicted` then hold:

numbers        the target, and its prediction
probabilities  1 for the positive class and 0 for the other, and the probability of the positive class
classes        the true class and the chosen one, as codes
decisions      the same, with 1 for the positive class and 0 for any other
scores         1 for the positive class and 0 for the other, and any number that rises with the positive class
"""


@dataclass(frozen=True)
class Measure:
    words: str
    """Its name in a sentence."""
    takes: Takes
    function: Callable[..., Floats] = losses.as_predicted
    """Called through `score_rows`."""
    score_classes: Callable[[Codes, Floats], Floats] | None = None
    """One model's loss on each row, from the true class's column and its rows x classes probabilities or scores.

    None for a measure that takes numbers or labels, or that knows only a positive class and the rest.
    """
    range: tuple[float, float] = (0.0, inf)
    higher_is_better: bool = False
    metric: metrics.Metric | None = None
    """How to compute it, if it is no mean of rows."""
    of_error: bool = False
    """It depends on the truth less the prediction alone, so `score_rows(errors, zeros, options)` scores residuals."""
    parameters: tuple[str, ...] = ()
    """The options that `function` takes as keywords."""
    objection: Callable[[Floats, Floats], str | None] = lambda truth, predicted: None
    """What it needs of the truth and the predictions, to follow the word "needs", if they are outside its domain."""
    instead: tuple[str, ...] = ("squared", "absolute")
    """The measures to offer then."""
    note: Callable[[Floats], str | None] = lambda scored: None
    """What the user should be told about these scored rows, if anything."""

    @property
    def is_mean(self) -> bool:
        """It is the mean of a loss for each row. Otherwise it is a metric, which needs `Evidence.truth` too."""
        return self.metric is None

    @property
    def takes_labels(self) -> bool:
        return self.takes in ("classes", "decisions")

    @property
    def of_quantiles(self) -> bool:
        return "quantile" in self.parameters

    def score_rows(self, truth: Floats, predicted: Floats, options: Options) -> Floats:
        """What the engine takes for each prediction: its loss or, for some metrics, the prediction itself.

        `truth` broadcasts against `predicted`, as rows x 1 against rows x models. A NaN prediction gives NaN.
        """
        return self.function(truth, predicted, **{name: getattr(options, name) for name in self.parameters})


def _numbers(words: str, function: Callable[..., Floats], **fields: Any) -> Measure:
    return Measure(words, "numbers", function, **fields)


def _rate(words: str, takes: Takes, metric: metrics.Metric | None, low: float = 0, **fields: Any) -> Measure:
    return Measure(words, takes, range=(low, 1), higher_is_better=True, metric=metric, **fields)


_SCORES = {"f1": ("F1", smooth.f1), "precision": ("precision", smooth.precision), "recall": ("recall", smooth.recall)}

MEASURES = {
    "squared": _numbers("squared error", losses.squared, of_error=True),
    "rmse": _numbers("RMSE", losses.squared, metric=smooth.ROOT, of_error=True),
    "absolute": _numbers("absolute error", losses.absolute, of_error=True),
    "r2": _numbers("R2", losses.squared, metric=smooth.R2, range=(-inf, 1), higher_is_better=True),
    "rmsle": _numbers(
        "RMSLE", losses.squared_log, metric=smooth.ROOT, objection=losses.squared_log_objection, instead=("rmse",)
    ),
    "mape": _numbers("MAPE", losses.percentage, objection=losses.percentage_objection, instead=("wape", "smape")),
    "smape": _numbers("sMAPE", losses.symmetric_percentage, range=(0, 1)),
    "wape": _numbers("WAPE", losses.absolute, metric=smooth.WAPE),
    "poisson": _numbers("Poisson deviance", losses.poisson, objection=losses.poisson_objection),
    "qlike": _numbers("QLIKE", losses.qlike, objection=losses.qlike_objection),
    "pinball": _numbers("pinball loss", losses.pinball, of_error=True, parameters=("quantile",)),
    "wis": _numbers("weighted interval score", losses.interval_score, of_error=True, parameters=("quantile",)),
    "log": Measure("log loss", "probabilities", losses.log, losses.log_of_classes, note=losses.log_note),
    "brier": Measure("Brier score", "probabilities", losses.squared, losses.brier_of_classes, range=(0, 1)),
    "neg_brier_score": Measure("Brier score", "probabilities", losses.squared, losses.scikit_learns_brier, (0, 2)),
    "hinge": Measure("hinge loss", "scores", losses.hinge, losses.hinge_of_classes),
    "auc": _rate("AUC", "scores", rankings.AUC, score_classes=losses.of_true_class),
    "average_precision": _rate("average precision", "scores", rankings.AVERAGE_PRECISION),
    "recall_at_fpr": _rate("recall at the false-positive rate", "scores", rankings.RECALL_AT_FPR),
    "zero_one": Measure("error rate", "classes", losses.zero_one, range=(0, 1)),
    "accuracy": _rate("accuracy", "classes", None, function=losses.hit),
    "balanced_accuracy": _rate("balanced accuracy", "classes", smooth.macro(smooth.recall, of_true_classes=True)),
    "mcc": _rate("MCC", "classes", smooth.MCC, low=-1),
    "f1": _rate("F1", "decisions", smooth.of_positive(smooth.f1)),
    "precision": _rate("precision", "decisions", smooth.PRECISION),
    "recall": _rate("recall", "decisions", smooth.of_positive(smooth.recall, of_positives_alone=True)),
}
"""By the value of the option `loss`. Its other value, `given`, says that the rows are scored already."""
for name, (words, score) in _SCORES.items():
    MEASURES[f"{name}_macro"] = _rate(f"macro {words}", "classes", smooth.macro(score))
    MEASURES[f"{name}_weighted"] = _rate(f"weighted {words}", "classes", smooth.weighted(score))
    MEASURES[f"{name}_micro"] = _rate(f"micro {words}", "classes", None, function=losses.hit)  # it is the accuracy
METRICS = {name: measure.metric for name, measure in MEASURES.items() if measure.metric}
