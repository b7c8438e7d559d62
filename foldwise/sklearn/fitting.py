"""Fitting every candidate on every split."""

import sys
import warnings
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from traceback import format_exception, format_exception_only
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track
from sklearn import get_config
from sklearn.model_selection import cross_validate
from sklearn.utils.parallel import Parallel, delayed

from foldwise.sklearn.candidates import Candidate, final_step
from foldwise.sklearn.measures import Measure
from foldwise_core.errors import FoldwiseError
from foldwise_core.evidence import Floats

Rows = NDArray[np.intp]
Split = tuple[Rows, Rows]
"""The rows to train on, and the rows to test."""


class FitError(FoldwiseError):
    """A model could not be fitted or scored. The message names the model, the fit and the cause."""


@dataclass(frozen=True)
class Outcome:
    values: Floats = field(default_factory=lambda: np.empty(0))
    seconds: float = 0.0
    error: str | None = None
    traceback: str = ""

    @classmethod
    def of_error(cls, error: Exception) -> Self:
        return cls(error="".join(format_exception_only(error)).strip(), traceback="".join(format_exception(error)))


@dataclass(frozen=True)
class Fitter:
    X: Any
    y: Any
    measure: Measure
    sample_weight: Floats | None
    fit_params: Mapping[str, Any]
    n_jobs: int | None
    progress: bool | None

    @contextmanager
    def outcomes(
        self, models: Sequence[Candidate], splits: Iterable[Split], count: int, title: str
    ) -> Iterator[Iterator[list[Outcome]]]:
        """For each of the `count` splits in turn, each model's outcome. Leaving stops any fits that remain."""
        fits = Parallel(self.n_jobs, return_as="generator")(
            delayed(_outcome)(each.estimator, self.X, self.y, split, self.params_for(each.estimator), self.measure)
            for split in splits
            for each in models
        )
        shown = _with_bar(fits, count * len(models), title, self.progress)
        try:
            yield iter(lambda: list(islice(shown, len(models))), [])
        finally:
            # joblib warns of the fits that it drops when a failure stops the work early.
            with warnings.catch_warnings(action="ignore"):
                shown.close()
                fits.close()

    def params_for(self, estimator: Any) -> dict[str, Any]:
        if self.sample_weight is None:
            return dict(self.fit_params)
        prefix = "" if get_config()["enable_metadata_routing"] else final_step(estimator)[0]
        return {f"{prefix}sample_weight": self.sample_weight, **self.fit_params}


def _with_bar(fits: Iterable[Outcome], total: int, title: str, progress: bool | None) -> Generator[Outcome]:
    console = Console(file=sys.stderr)
    wanted = console.is_terminal or console.is_jupyter if progress is None else progress
    yield from track(fits, f"{title} ({total:,} fits)", total, console=console) if wanted else fits


def _outcome(estimator: Any, X: Any, y: Any, split: Split, params: Any, measure: Measure) -> Outcome:
    kept = []

    def keep(fitted: Any, *tested: Any) -> float:
        kept.append(measure.values(fitted, *tested))
        return 0.0

    try:
        # cross_validate knows how to slice frames, sparse matrices, kernels and parameters with a value a row.
        times = cross_validate(estimator, X, y, cv=[split], scoring=keep, params=params, error_score="raise")
    except Exception as error:
        # cross_validate raises a bad parameter's error again, with its own name in the estimator's place.
        return Outcome.of_error(error.__cause__ if isinstance(error.__cause__, type(error)) else error)
    return Outcome(kept[0], float(times["fit_time"][0]))


def failure(model: Candidate, where: str, outcome: Outcome, remedy: str = "") -> FitError:
    error = FitError(f"{model.name!r} failed {where}: {outcome.error}{remedy}", code="fit_failed")
    error.add_note(outcome.traceback)
    return error


def survivors(
    models: Sequence[Candidate], by_split: Iterable[list[Outcome]], *, skip_failed: bool
) -> tuple[list[Candidate], list[list[Outcome]]]:
    """The models that never failed, and their outcomes on each split."""
    failures: dict[int, FitError] = {}
    table = []
    for number, outcomes in enumerate(by_split):
        table.append(outcomes)
        for index, outcome in enumerate(outcomes):
            if outcome.error is None or index in failures:
                continue
            if not skip_failed:
                remedy = "\nPass skip_failed=True to compare the others."
                raise failure(models[index], f"on fold {number}", outcome, remedy)
            failures[index] = failure(models[index], f"on fold {number}", outcome)
    if len(failures) == len(models):
        raise failures[0]
    for error in failures.values():
        warnings.warn(f"Left out of the comparison: {error}", stacklevel=2)
    kept = [index for index in range(len(models)) if index not in failures]
    return [models[index] for index in kept], [[outcomes[index] for index in kept] for outcomes in table]
