"""One tree of exceptions for the library, the service and the client."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any


@dataclass(frozen=True)
class Way:
    """One way on from a question."""

    options: dict[str, Any]
    """To lay over the request's own options. A list or a map includes what the request had in it."""
    meaning: str
    """When it is the right one, as in "if they are scores"."""


@dataclass(frozen=True)
class Question:
    """Something that the input leaves open, and that could change the answer."""

    code: str
    detail: str
    ways: list[Way]


class FoldwiseError(Exception):
    """Something that foldwise could not do. The message says what, where and what to do about it.

    `code` names the cause to a program; `option` and `choices` say what would settle it, if anything does.
    `questions` has all that is unclear about an input, each with every way on.
    """

    def __init__(
        self,
        detail: str,
        *,
        code: str = "error",
        option: str | None = None,
        choices: Iterable[str] = (),
        questions: Iterable[Question] = (),
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code
        self.option = option
        self.choices = list(choices)
        self.questions = list(questions)


class InputError(FoldwiseError, ValueError):
    """The input or an option is bad or ambiguous (HTTP 422)."""


class LimitError(InputError):
    """The input is past a limit of size (HTTP 413)."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, with a leading space; empty if none is near."""
    by_lower_case = {each.lower(): each for each in known}
    nearest = get_close_matches(name[:200].lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
