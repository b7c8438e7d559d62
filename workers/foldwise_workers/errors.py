"""Why the service, rather than the input, stands in the way."""

from foldwise_core.errors import FoldwiseError


class UnavailableError(FoldwiseError):
    """The database or the storage is down or full (HTTP 503)."""


class BusyError(FoldwiseError):
    """Too much is under way already (HTTP 429)."""
