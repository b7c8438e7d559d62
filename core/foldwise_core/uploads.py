"""A file as it was sent."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Upload:
    name: str
    """With its folders, which may name the model. Empty for a bare request body."""
    content: bytes
    part: Literal["file", "labels"] = "file"
    model: str | None = None
    """The model's name, where the user gave one."""
