"""The keywords of the library's calls and the client's, for editors and type checkers. The options validate them."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypedDict, TypeVar, get_args

from foldwise_core.loss_names import Loss
from foldwise_core.options import Average, Decimal, Rule

Function = TypeVar("Function", bound=Callable[..., Any])
Column = Any
"""A value for each row: a list, a NumPy array, or a pandas or Polars series."""
Table = Any
"""Rows x models: an array, a frame, or a dict of each model's name to its column."""


class CommonKeywords(TypedDict, total=False):
    alpha: float
    method: Literal["calibrated", "gaussian"]
    rule: Rule
    simultaneous: bool
    draws: int
    seed: int
    tags: Mapping[str, str]
    callback_url: str | None
    value_column: str | None
    decimal: Decimal | None


class Keywords(CommonKeywords, total=False):
    """Of a comparison or a stability check: the options, and then the input as arrays."""

    estimand: Literal["fitted", "procedure"]
    perturbation: Literal["deleted", "replaced", "paired"]
    test_set: bool
    n_folds: int | None

    loss: Loss | str | None
    quantile: float | None
    fpr: float
    threshold: float | None
    higher_is_better: bool | None
    logits: bool
    positive_class: str | float | None
    residuals: bool

    fold_column: str | None
    id_column: str | Sequence[str] | None
    target_column: str | None
    model_column: str | Sequence[str] | None
    repeat_column: str | None
    group_column: str | None
    time_column: str | None
    series_column: str | None
    weight_column: str | None
    model_columns: Sequence[str] | None
    ignore_columns: Sequence[str]
    day_first: bool | None
    where: Mapping[str, str | float]
    missing: Literal["refuse", "drop_rows", "drop_models"]
    scale_by: str | None
    segment_column: str | None
    average: Average | None

    baseline: str | None
    candidate: str | None
    margin: float | str | None
    at_least: float | None
    at_most: float | None
    segment_margin: float | str | None
    segment_rule: Literal["all_pass", "none_fail"]
    planned_rows: int | None
    costs: Mapping[str, float] | None

    losses: Table
    predictions: Table
    y_true: Column
    ids: Column
    folds: Column
    repeats: Column
    groups: Column
    times: Column
    series: Column
    weights: Column
    segments: Column
    models: Sequence[str] | None
    classes: Sequence[Any] | None
    labels: Any
    params: Sequence[Mapping[str, Any]] | None
    perturbed_risks: Table
    refits: Sequence[Mapping[str, Any]] | None


class _OfDensityAlone(TypedDict, total=False):
    max_terms: int
    basis: Literal["cosine", "symmetric"]
    support: tuple[float, float] | None
    design: Literal["vfold", "holdout", "incomplete"]
    train_size: int | None
    grid_points: int
    nonnegative: bool


class DensityKeywords(CommonKeywords, _OfDensityAlone, total=False):
    n_folds: int
    missing: Literal["refuse", "drop_rows"]


class AnyKeywords(Keywords, _OfDensityAlone):
    """Of a job of any kind."""


def spelled_out(function: Function) -> Function:
    """List each keyword of `**keywords: Unpack[...]` in the signature, where `help` and notebooks look for them."""
    signature = inspect.signature(function)
    *named, rest = signature.parameters.values()
    keywords = get_args(rest.annotation)[0].__annotations__
    listed = [inspect.Parameter(name, rest.KEYWORD_ONLY, default=None, annotation=keywords[name]) for name in keywords]
    function.__dict__["__signature__"] = signature.replace(parameters=[*named, *listed])
    return function
