"""The table of losses and metrics. Whatever differs from one to another is a field of its row."""

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Literal

from foldwise_core.evidence import Codes, Floats
from foldwise_core.measures import losses, metrics
from foldwise_core.options import Options

Takes = Literal["numbers", "probabilities", "decisions", "scores"]
"""What a measure needs of a model, and what `truth` and `predicted` then hold:

numbers        the target, and its prediction
probabilities  1 for the positive class and 0 for the other, and the probability of the positive class
decisions      the true class and the chosen one, as numbers; for a metric, 1 for the positive class and 0 otherwise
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

    None for a measure that takes numbers or decisions, or that knows only a positive class and the rest.
    """
    range: tuple[float, float] = (0.0, inf)
    higher_is_better: bool = False
    metric: metrics.Metric | None = None
    """How to compute it, if it is no mean of rows."""
    of_error: bool = False
    """It depends on the truth less the prediction alone, so `score_rows(errors, zeros, options)` scores residuals."""
    is_symmetric: bool = False
    """A metric that is the same whichever of two classes is called positive."""
    parameters: tuple[str, ...] = ()
    """The options that `function` takes as keywords."""
    objection: Callable[[Floats, Floats], str | None] = lambda truth, predicted: None
    """What it needs of the truth and the predictions, to follow the word "needs", if they are outside its domain."""
    note: Callable[[Floats], str | None] = lambda scored: None
    """What the user should be told about these scored rows, if anything."""

    @property
    def is_mean(self) -> bool:
        """It is the mean of a loss for each row. Otherwise it is a metric, which needs `Evidence.positives` too."""
        return self.metric is None

    def score_rows(self, truth: Floats, predicted: Floats, options: Options) -> Floats:
        """What the engine takes for each prediction: its loss or, for a metric, the prediction itself.

        `truth` broadcasts against `predicted`, as rows x 1 against rows x models. A NaN prediction gives NaN.
        """
        return self.function(truth, predicted, **{name: getattr(options, name) for name in self.parameters})


def _metric(words: str, takes: Takes, metric: metrics.Metric, is_symmetric: bool = False) -> Measure:
    return Measure(words, takes, range=(0, 1), higher_is_better=True, metric=metric, is_symmetric=is_symmetric)


MEASURES = {
    "squared": Measure("squared error", "numbers", losses.squared, of_error=True),
    "absolute": Measure("absolute error", "numbers", losses.absolute, of_error=True),
    "pinball": Measure("pinball loss", "numbers", losses.pinball, of_error=True, parameters=("quantile",)),
    "poisson": Measure("Poisson deviance", "numbers", losses.poisson, objection=losses.poisson_objection),
    "log": Measure("log loss", "probabilities", losses.log, losses.log_of_classes, note=losses.log_note),
    "brier": Measure("Brier score", "probabilities", losses.squared, losses.brier_of_classes, range=(0, 1)),
    "zero_one": Measure("error rate", "decisions", losses.zero_one, range=(0, 1)),
    "hinge": Measure("hinge loss", "scores", losses.hinge, losses.hinge_of_classes),
    "auc": _metric("AUC", "scores", metrics.AUC, is_symmetric=True),
    "average_precision": _metric("average precision", "scores", metrics.AVERAGE_PRECISION),
    "f1": _metric("F1", "decisions", metrics.F1),
    "precision": _metric("precision", "decisions", metrics.PRECISION),
    "recall": _metric("recall", "decisions", metrics.RECALL),
}
"""By the value of the option `loss`. Its other value, `given`, says that the rows are scored already."""
METRICS = {name: measure.metric for name, measure in MEASURES.items() if measure.metric}
