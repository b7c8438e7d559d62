"""Keeping each row's loss while a search runs."""

from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Self

from sklearn.metrics import check_scoring

from foldwise.sklearn.fitting import Outcome, Split
from foldwise.sklearn.measures import Measure
from foldwise.sklearn.scorers import named_scorings


class _Score(float):
    """A score that brings its rows' values back from whichever process or machine made it."""

    outcome: Outcome

    @classmethod
    def of(cls, score: float, outcome: Outcome) -> Self:
        carrier = cls(score)
        carrier.outcome = outcome
        return carrier


class _Scorer:
    """The user's scorer, whose scores carry their rows' values."""

    def __init__(self, scorer: Callable[..., float], measure: Measure) -> None:
        self.__wrapped__ = scorer
        self.measure = measure

    def __call__(self, estimator: Any, X: Any, *y: Any, **params: Any) -> Any:
        scores = self.__wrapped__(estimator, X, *y, **params)
        try:
            outcome = Outcome(self.measure.values(estimator, X, *y))
        except Exception as error:  # Raised here, it would cost the search its own score.
            outcome = Outcome.of_error(error)
        return _with_first(scores, lambda score: _Score.of(score, outcome))

    def __getattr__(self, name: str) -> Any:
        # The search asks its scorer whether it takes weights. Unpickling asks before there is one to ask.
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.__wrapped__, name)


def fit_recording(
    search: Any, X: Any, y: Any, params: Mapping[str, Any], splits: list[Split], measure: Measure
) -> list[list[Outcome]]:
    """Fit the search in place, and return each split's outcome for each candidate."""
    fits: list[dict[str, Any]] = []
    twin = copy(search)
    twin.cv = splits
    twin.scoring = _with_first(_scorers(search), lambda scorer: _Scorer(scorer, measure))
    twin._format_results = partial(_keeping, fits, search)
    twin.fit(X, y, **params)
    vars(search).update({name: value for name, value in vars(twin).items() if name.endswith("_")})
    search.scorer_ = _unwrapped(twin.scorer_)
    return [[_outcome(fit) for fit in fits[split :: len(splits)]] for split in range(len(splits))]


def _keeping(fits: list[dict[str, Any]], search: Any, settings: Any, n_splits: int, out: Any, *more: Any) -> Any:
    """The one place where a search shows its scores before it turns them into an array."""
    fits[:] = out
    return search._format_results(settings, n_splits, out, *more)


def _scorers(search: Any) -> Any:
    if (named := named_scorings(search)) is None:
        return check_scoring(search.estimator, search.scoring)
    return {name: check_scoring(search.estimator, each) for name, each in named.items()}


def _with_first(value: Any, change: Callable[[Any], Any]) -> Any:
    """`value` changed or, if it is a dict of several, with its first entry changed."""
    if not isinstance(value, dict):
        return change(value)
    first = next(iter(value))
    return value | {first: change(value[first])}


def _unwrapped(scorer: Any) -> Any:
    if isinstance(scorer, dict):
        return {name: _unwrapped(each) for name, each in scorer.items()}
    return scorer.__wrapped__ if isinstance(scorer, _Scorer) else scorer


def _outcome(fit: Mapping[str, Any]) -> Outcome:
    scores = fit["test_scores"]
    for score in scores.values() if isinstance(scores, dict) else [scores]:
        if isinstance(score, _Score):
            return replace(score.outcome, seconds=fit["fit_time"])
    return Outcome(error=(fit["fit_error"] or "it could not be scored").strip().splitlines()[-1])
