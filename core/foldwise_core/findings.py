"""The fields of a result and of its parts. `display` shows them, and `results.Result` joins the two."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from foldwise_core.loss_names import Loss


class Reading(BaseModel):
    """How the input was understood."""

    layout: str = Field(description="wide, long or per_model.")
    rows: int
    models: int
    folds: int | None = None
    groups: int | None = None
    repeats: int | None = None
    loss: Loss
    higher_is_better: bool
    measure: str = Field("loss", description="The measure in words, such as squared error or accuracy.")
    columns: dict[str, str] = Field({}, description="Every column's role.")
    notes: list[str] = Field([], description="Anything dropped, clipped, averaged or assumed.")


class Caution(BaseModel):
    code: str
    message: str


class Provenance(BaseModel):
    version: str
    losses_sha256: str


class VersusBaseline(BaseModel):
    difference: float = Field(description="This model's estimate minus the baseline's.")
    lower: float
    upper: float
    verdict: Literal["better", "worse", "equivalent", "inconclusive"]


class ModelResult(BaseModel):
    name: str
    estimate: float = Field(description="In the input's units and direction.")
    std_error: float
    lower: float
    upper: float
    p_value: float = Field(description="Of the hypothesis that this model is the best.")
    in_set: bool
    gap: float = Field(description="The distance from the best estimate; never negative.")
    gap_std_error: float
    regret_upper: float = Field(description="The most that this model can be behind the truly best.")
    rank_lower: int
    rank_upper: int
    versus_baseline: VersusBaseline | None = None
    params: dict[str, Any] | None = None
    instability: float | None = None
    stable: bool | None = None


class Gate(BaseModel):
    """May the candidate replace the baseline?"""

    verdict: Literal["pass", "fail", "inconclusive"]
    test: Literal["superiority", "non_inferiority"]
    candidate: str
    baseline: str
    difference: float = Field(description="The candidate's estimate minus the baseline's.")
    bound: float = Field(description="The one-sided bound on the difference, on the candidate's worse side.")
    margin: float = Field(description="In the estimate's units.")
    rows_needed: int | None = Field(description="About how many rows in all would settle an inconclusive gate.")
    failed_segments: list[str] = Field([], description="Segments where the candidate is surely too much worse.")


class Cheapest(BaseModel):
    """The cheapest model in the confidence set."""

    name: str
    cost: float
    gap: float
    regret_upper: float = Field(description="The most that choosing it can lose.")


class Segment(BaseModel):
    name: str
    rows: int
    too_small: bool = Field(False, description="Too few rows to judge, so the fields below are empty.")
    best: str | None = None
    confidence_set: list[str] = []
    models: list[ModelResult] = []
    gate: Gate | None = None


class Curve(BaseModel):
    x: list[float]
    y: list[float]


class Findings(BaseModel):
    summary: str
    best: str
    confidence_set: list[str] = Field(description="The models that could be the best, best first.")
    critical_value: float = Field(description="The Gaussian quantile behind the band.")
    models: list[ModelResult] = Field(description="In the input's order.")
    rows_needed: int | None = Field(None, description="About how many rows in all would separate the top two.")
    gate: Gate | None = None
    cheapest: Cheapest | None = None
    segments: list[Segment] | None = None
    terms: int | None = Field(None, description="A density job's chosen number of terms.")
    density: Curve | None = None
    reading: Reading
    warnings: list[Caution] = []
    options: dict[str, Any]
    provenance: Provenance
