"""What a job answers. The JSON, the library's result and the client's are these same models."""

from typing import Any, Literal

from foldwise_core import display
from foldwise_core.findings import (
    Caution,
    Cheapest,
    Curve,
    Findings,
    Gate,
    ModelResult,
    Provenance,
    Reading,
    Segment,
    Verdict,
    VersusBaseline,
)

__all__ = [
    "Caution",
    "Cheapest",
    "Curve",
    "Gate",
    "ModelResult",
    "Provenance",
    "Reading",
    "Result",
    "Segment",
    "Verdict",
    "VersusBaseline",
]


class Result(Findings):
    """Which models could be the best, with each model's band and the decisions that were asked for."""

    def to_frame(self, library: Literal["pandas", "polars"] | None = None) -> Any:
        """One row for each model, in the input's order: in pandas if it is installed, else in Polars."""
        return display.to_frame(self, library)

    def __str__(self) -> str:
        return display.to_text(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return display.to_html(self)
