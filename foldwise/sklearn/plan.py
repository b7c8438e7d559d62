"""From the helpers' keywords to the models, the splits and the measure."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any, TypedDict, Unpack

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv
from sklearn.utils import indexable

from foldwise.sklearn.candidates import Candidate, Grid, as_search, candidates
from foldwise.sklearn.fitting import Fitter, Outcome, Split, survivors
from foldwise.sklearn.measures import SETTINGS, measure_of
from foldwise.sklearn.validation import Validation
from foldwise_core.errors import InputError, suggestion


class Keywords(TypedDict, total=False):
    """What every helper takes. A search supplies its own `cv`, `scoring`, `n_jobs` and `skip_failed`."""

    param_grid: Grid
    cv: Any
    scoring: Any
    loss: str | Callable[[Any, Any], Any]
    quantile: float
    threshold: float
    fpr: float
    positive_class: Any
    groups: Any
    times: Any
    segments: Any
    sample_weight: Any
    """For the fits and for the losses."""
    weights: Any
    """For the losses alone."""
    fit_params: Mapping[str, Any]
    n_jobs: int | None
    progress: bool | None
    skip_failed: bool


@dataclass(frozen=True)
class Plan:
    fitter: Fitter
    splits: list[Split]
    labels: dict[str, Any]
    skip_failed: bool

    def run(self, models: Sequence[Candidate], splits: list[Split]) -> Validation:
        with self.fitter.outcomes(models, splits, len(splits), "Cross-validating") as outcomes:
            return self.validation(models, splits, outcomes)

    def validation(
        self, models: Sequence[Candidate], splits: list[Split], outcomes: Iterable[list[Outcome]]
    ) -> Validation:
        kept, table = survivors(models, outcomes, skip_failed=self.skip_failed)
        return Validation(kept, splits, table, self.fitter.measure, self.fitter.y, self.labels)


def planned(models: Any, X: Any, y: Any, **given: Unpack[Keywords]) -> tuple[list[Candidate], Plan]:
    found = candidates(models, given.get("param_grid"))
    return found, plan_for(found[0].estimator, as_search(models), X, y, **given)


def plan_for(estimator: Any, search: Any, X: Any, y: Any, **given: Unpack[Keywords]) -> Plan:
    check_keywords(given)
    X, y = indexable(X, y)
    asked = {name: given.get(name) for name in (*SETTINGS, "positive_class")}
    measure = measure_of(estimator, y, search, given.get("scoring"), asked)
    columns = _columns(given, X.shape[0] if hasattr(X, "shape") else len(X))
    sample_weight = columns.pop("sample_weight", None)
    if sample_weight is not None:
        columns.setdefault("weights", sample_weight)
    splitter = _splitter(estimator, search, y, given.get("cv"), columns)
    splits = [_as_rows(split) for split in splitter.split(X, y, columns.get("groups"))]
    if not splits:
        detail = (
            "cv gives no splits. A generator is used up by the first search or fit: pass cv, as a list or a splitter."
        )
        raise InputError(detail, code="invalid_option", option="cv")
    n_jobs = given.get("n_jobs", getattr(search, "n_jobs", None))
    fitter = Fitter(X, y, measure, sample_weight, given.get("fit_params", {}), n_jobs, given.get("progress"))
    return Plan(fitter, splits, columns, given.get("skip_failed", search is not None and search.error_score != "raise"))


def check_keywords(given: Iterable[str], also: Iterable[str] = ()) -> None:
    for name in set(given) - Keywords.__optional_keys__:
        nearest = suggestion(name, [*Keywords.__optional_keys__, *also])
        raise InputError(f"There is no option {name!r}.{nearest}", code="unknown_option")


def _columns(given: Mapping[str, Any], rows: int) -> dict[str, Any]:
    names = [
        name for name in ("groups", "times", "segments", "weights", "sample_weight") if given.get(name) is not None
    ]
    columns = {name: np.asarray(given[name]) for name in names}
    for name, column in columns.items():
        if column.shape != (rows,):
            raise InputError(f"{name} needs one value for each of X's {rows:,} rows.", code="bad_shape")
    return columns


def _splitter(estimator: Any, search: Any, y: Any, cv: Any, columns: Mapping[str, Any]) -> Any:
    classifier = is_classifier(estimator)
    if cv is None and search is not None:
        if isinstance(search.cv, Iterator):  # reading it would leave the search none for its own fit
            search.cv = list(search.cv)
        return check_cv(search.cv, y, classifier=classifier)
    # A count of folds would ignore the groups, and so leak each one into its own training rows.
    if "groups" in columns and (cv is None or isinstance(cv, Integral)):
        return (StratifiedGroupKFold if classifier else GroupKFold)(cv or 5)
    return check_cv(cv, y, classifier=classifier)


def _as_rows(split: Any) -> Split:
    """A custom splitter may give masks."""
    train, test = (np.flatnonzero(each) if each.dtype == bool else each for each in map(np.asarray, split))
    return train, test
