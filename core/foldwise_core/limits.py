"""How large a request may be. The service's settings extend this model; the library has no limits."""

import sys
from typing import Literal

from pydantic import BaseModel, Field

from foldwise_core.errors import LimitError

Limit = Literal["max_body_bytes", "max_cells", "max_models", "max_draws", "max_work", "max_nesting"]


class Limits(BaseModel):
    max_body_bytes: int = Field(2**30, gt=0, description="bytes, once decompressed")
    max_cells: int = Field(200_000_000, gt=0, description="cells")
    max_models: int = Field(10_000, gt=0, description="models")
    max_draws: int = Field(1_000_000, gt=0, description="draws")
    max_work: float = Field(2e12, gt=0, description="draws x models x models")
    max_nesting: int = Field(32, gt=0, description="levels of nesting")

    def check(self, limit: Limit, found: float) -> None:
        """Refuse `found` if it is past the limit, naming the limit and its setting."""
        allowed = getattr(self, limit)
        if found > allowed:
            raise LimitError(
                f"The request needs at least {found:,.0f} {Limits.model_fields[limit].description}, past the "
                f"limit of {allowed:,.0f}. Send less, or raise FOLDWISE_{limit.upper()} on the server.",
                code=limit,
            )


UNLIMITED = Limits(
    max_body_bytes=sys.maxsize,
    max_cells=sys.maxsize,
    max_models=sys.maxsize,
    max_draws=sys.maxsize,
    max_work=sys.maxsize,
)
