"""One tree of exceptions for the library, the service and the client."""

from collections.abc import Iterable
from difflib import get_close_matches


class FoldwiseError(Exception):
    """Something that foldwise could not do. The message says what, where and what to do about it.

    `code` names the cause to a program; `option` and `choices` say what would settle it, if anything does.
    """

    def __init__(
        self, detail: str, *, code: str = "error", option: str | None = None, choices: Iterable[str] = ()
    ) -> None:
        super().__init__(detail)
        self.detail = detail
        self.code = code
        self.option = option
        self.choices = list(choices)


class InputError(FoldwiseError, ValueError):
    """The input or an option is bad or ambiguous (HTTP 422)."""


class LimitError(InputError):
    """The input is past a limit of size (HTTP 413)."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known name, with a leading space; empty if none is near."""
    by_lower_case = {each.lower(): each for each in known}
    nearest = get_close_matches(name[:200].lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
