"""What to measure on each test row: the loss that was asked for, or the one behind a scikit-learn scorer."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn import metrics
from sklearn.base import RegressorMixin, is_classifier

from foldwise.sklearn.candidates import final_step
from foldwise_core.errors import InputError
from foldwise_core.evidence import Floats
from foldwise_core.measures import MEASURES
from foldwise_core.options import Options

SCORED_BY = {
    metrics.mean_squared_error: "squared",
    metrics.mean_absolute_error: "absolute",
    metrics.mean_pinball_loss: "pinball",
    metrics.mean_poisson_deviance: "poisson",
    metrics.log_loss: "log",
    metrics.brier_score_loss: "brier",
    metrics.zero_one_loss: "zero_one",
    metrics.accuracy_score: "zero_one",
    metrics.balanced_accuracy_score: "zero_one",
    metrics.roc_auc_score: "auc",
    metrics.average_precision_score: "average_precision",
    metrics.f1_score: "f1",
    metrics.precision_score: "precision",
    metrics.recall_score: "recall",
}
ORDERED_BY = {
    metrics.r2_score: "squared",
    metrics.root_mean_squared_error: "squared",
    metrics.d2_absolute_error_score: "absolute",
    metrics.d2_log_loss_score: "log",
    metrics.d2_brier_score: "brier",
}
"""Scores that are no mean of rows, but on any one set of rows order models as a loss does."""


@dataclass(frozen=True)
class Measure:
    loss: str | Callable[[Any, Any], Any]
    """A loss's name, a function of `(y_true, y_pred)`, or `given` for the estimator's `score_samples`."""
    classes: Any = None
    positive: Any = None
    settings: Options = field(default_factory=Options)
    """The options that go with the loss, such as `quantile` and `threshold`."""
    balanced: bool = False
    """Each class counts the same, however many rows it has."""

    @property
    def is_mean(self) -> bool:
        return callable(self.loss) or self.loss == "given" or MEASURES[self.loss].is_mean

    @property
    def options(self) -> dict[str, Any]:
        if callable(self.loss):
            return {"loss": "given"}
        if self.loss == "given":
            return {"loss": "given", "higher_is_better": True}
        return {"loss": self.loss} | {name: getattr(self.settings, name) for name in MEASURES[self.loss].parameters}

    def truth(self, y: Any) -> Any:
        return (np.ravel(y) == self.positive).astype(int)

    def values(self, fitted: Any, X: Any, y: Any = None) -> Floats:
        """Each row's loss or, for a metric that is no mean of rows, its score or decision."""
        values = np.asarray(self._values(fitted, X, y), float)
        if values.shape != (np.shape(X)[0] if hasattr(X, "shape") else len(X),):
            raise ValueError(f"the loss must give one number for each row, and gave shape {values.shape}")
        if not np.isfinite(values).all():
            raise ValueError("some of its losses are NaN or infinite")
        return values

    def _values(self, fitted: Any, X: Any, y: Any) -> Any:
        if callable(self.loss):
            return self.loss(np.asarray(y), fitted.predict(X))
        if self.loss == "given":
            return fitted.score_samples(X)
        measure = MEASURES[self.loss]
        if measure.takes == "numbers":
            truth, predicted = (np.asarray(each, float).reshape(len(y), -1) for each in (y, fitted.predict(X)))
            return measure.score_rows(truth, predicted, self.settings).mean(axis=1)
        if not measure.is_mean:
            return self._of_positive(fitted, X, ranks=measure.takes == "scores")
        if measure.score_classes is None:
            return (np.reshape(fitted.predict(X), (len(y), -1)) != np.reshape(y, (len(y), -1))).any(axis=1)
        if measure.takes == "scores":
            by_class = self._by_class(fitted, fitted.decision_function(X), -np.inf)
        else:
            by_class = self._by_class(fitted, fitted.predict_proba(X), 0.0)
        return measure.score_classes(np.searchsorted(self.classes, np.ravel(y)), by_class)

    def _of_positive(self, fitted: Any, X: Any, ranks: bool) -> Any:
        threshold = self.settings.threshold
        if not ranks and threshold is None:
            return fitted.predict(X) == self.positive
        respond = fitted.decision_function if ranks and hasattr(fitted, "decision_function") else fitted.predict_proba
        scores = self._by_class(fitted, respond(X), 0.0, rival=-1)[:, self.classes == self.positive].ravel()
        return scores if ranks or threshold is None else scores >= threshold

    def _by_class(self, fitted: Any, response: Floats, unseen: float, rival: float = 0) -> Floats:
        """A column for each class, also those that the training rows lacked. A lone score is the second's."""
        table = np.full((len(response), len(self.classes)), unseen)
        seen = np.searchsorted(self.classes, fitted.classes_)
        table[:, seen] = response if response.ndim == 2 else np.outer(response, [rival, 1])
        return table


def measure_of(estimator: Any, y: Any, search: Any, scoring: Any, asked: Mapping[str, Any]) -> Measure:
    """`asked` holds `loss` and its options, which win over `scoring`, which wins over the search's own."""
    if callable(loss := asked.get("loss")):
        return Measure(loss)
    if loss is None:
        scoring = scoring or (_scoring_of(search) if search is not None else None)
        found = _behind(scoring) if scoring is not None else {"loss": _default(estimator, y, search)}
        asked = found | {name: value for name, value in asked.items() if value is not None}
    options = Options.parse({name: asked.get(name) for name in ("loss", "quantile", "threshold")})
    assert options.loss is not None
    if options.loss == "given":
        return Measure("given")
    if y is None:
        raise InputError(f"loss={options.loss} needs y.", code="missing_target")
    measure = MEASURES[options.loss]
    if measure.takes == "numbers" and (missing := np.argwhere(~np.isfinite(np.asarray(y, float)))).size:
        raise InputError(f"Row {missing[0, 0] + 1:,} of y is missing or infinite.", code="missing_values")
    classes = None if measure.takes == "numbers" else np.unique(np.asarray(y))
    positive = None if measure.is_mean else _positive(classes, asked.get("positive_class"), options.loss)
    return Measure(options.loss, classes, positive, options, "balanced" in asked)


def named_scorings(search: Any) -> Mapping[str, Any] | None:
    """A search's scorings by name, if it was given a collection of them."""
    if isinstance(search.scoring, list | tuple | set):
        return {name: name for name in search.scoring}
    return search.scoring if isinstance(search.scoring, Mapping) else None


def _scoring_of(search: Any) -> Any:
    if (named := named_scorings(search)) is None:
        return search.scoring
    if len(named) > 1 and search.refit not in named:
        raise _unmatched(f"The search has several scores ({', '.join(named)}), and its refit names none of them.")
    return named[search.refit] if len(named) > 1 else next(iter(named.values()))


def _behind(scoring: Any) -> dict[str, Any]:
    """The loss that a scorer averages, with its options."""
    scorer = metrics.get_scorer(scoring)
    function, keywords = getattr(scorer, "_score_func", None), dict(getattr(scorer, "_kwargs", {}))
    found: dict[str, Any] = {"loss": (SCORED_BY | ORDERED_BY).get(function)}
    if found["loss"] == "pinball":
        found["quantile"] = keywords.pop("alpha", 0.5)
    found["positive_class"] = keywords.pop("pos_label", None if found["loss"] == "auc" else 1)
    if function is metrics.balanced_accuracy_score:
        found["balanced"] = True
    ours = found["loss"] is not None and all(item == ("average", "binary") for item in keywords.items())
    # make_scorer maximises unless it is told otherwise, even an error.
    if not ours or (scorer._sign > 0) != scorer._score_func.__name__.endswith("_score"):
        raise _unmatched(f"scoring={scoring!r} is none of the measures that foldwise can put an interval on.")
    if function in ORDERED_BY:
        warnings.warn(
            f"scoring={scoring!r} is no mean of rows, so the models are compared by {MEASURES[found['loss']].words}, "
            f"which orders them the same way on each fold. Pass loss={found['loss']!r} to say so yourself.",
            stacklevel=2,
        )
    return found


def _default(estimator: Any, y: Any, search: Any) -> str:
    """What the estimator's own `score` goes by."""
    final = final_step(estimator)[1]
    if y is None and hasattr(final, "score_samples"):
        return "given"
    if is_classifier(estimator):
        return "zero_one"
    if search is not None and getattr(type(final), "score", None) is not RegressorMixin.score:
        raise _unmatched(f"The search goes by {type(final).__name__}.score, which is not squared error.")
    return "squared"


def _positive(classes: Any, positive: Any, metric: str) -> Any:
    if len(classes) != 2:
        raise _unmatched(f"{metric} needs two classes, and y has {len(classes)}.")
    if positive is None and MEASURES[metric].is_symmetric:
        return classes[1]
    positive = 1 if positive is None else positive
    if positive not in classes.tolist():
        raise InputError(
            f"{metric} needs to know which of {classes.tolist()} is the positive class. Pass positive_class.",
            code="missing_option",
            option="positive_class",
            choices=map(str, classes),
        )
    return positive


def _unmatched(reason: str) -> InputError:
    return InputError(
        f"{reason} Pass loss: one of {', '.join(MEASURES)}, or a function (y_true, y_pred) that gives each row's loss.",
        code="unsupported_scoring",
        option="loss",
        choices=MEASURES,
    )
