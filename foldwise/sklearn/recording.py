"""Keeping each row's loss while a search runs."""

from collections.abc import Callable, Mapping
from copy import copy
from typing import Any

from sklearn.metrics import check_scoring

from foldwise.sklearn.fitting import Outcome, Split
from foldwise.sklearn.measures import Measure
from foldwise_core.evidence import Floats


class _Score(float):
    """A score that brings its rows' values back from whichever process or machine made it."""

    values: Floats


class _Scorer:
    """The user's scorer, whose scores carry their rows' values."""

    def __init__(self, scorer: Callable[..., float], measure: Measure) -> None:
        self.__wrapped__ = scorer
        self.measure = measure

    def __call__(self, estimator: Any, X: Any, *y: Any, **params: Any) -> _Score:
        score = _Score(self.__wrapped__(estimator, X, *y, **params))
        score.values = self.measure.values(estimator, X, *y)
        return score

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

    def format_results(settings: Any, n_splits: int, out: list[dict[str, Any]], *more: Any) -> Any:
        # The one place where a search shows its scores before it turns them into an array.
        fits[:] = out
        return search._format_results(settings, n_splits, out, *more)

    twin = copy(search)
    twin.cv, twin.scoring, twin._format_results = splits, _carrying(search, measure), format_results
    twin.fit(X, y, **params)
    vars(search).update({name: value for name, value in vars(twin).items() if name.endswith("_")})
    search.scorer_ = _unwrapped(twin.scorer_)
    return [[_outcome(fit) for fit in fits[split :: len(splits)]] for split in range(len(splits))]


def _carrying(search: Any, measure: Measure) -> Any:
    scoring = search.scoring
    if scoring is None or isinstance(scoring, str) or callable(scoring):
        return _Scorer(check_scoring(search.estimator, scoring), measure)
    named = scoring if isinstance(scoring, Mapping) else {name: name for name in scoring}
    scorers = {name: check_scoring(search.estimator, each) for name, each in named.items()}
    first = next(iter(scorers))
    return {**scorers, first: _Scorer(scorers[first], measure)}


def _unwrapped(scorer: Any) -> Any:
    if isinstance(scorer, dict):
        return {name: _unwrapped(each) for name, each in scorer.items()}
    return scorer.__wrapped__ if isinstance(scorer, _Scorer) else scorer


def _outcome(fit: Mapping[str, Any]) -> Outcome:
    scores = fit["test_scores"]
    for score in scores.values() if isinstance(scores, dict) else [scores]:
        if isinstance(score, _Score):
            return Outcome(score.values, fit["fit_time"])
    return Outcome(error=(fit["fit_error"] or "it could not be scored").strip().splitlines()[-1])
