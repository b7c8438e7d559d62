"""Python arguments as the parts of a multipart request."""

from collections.abc import Mapping
from io import BytesIO
from typing import Any
from urllib.parse import quote

from pydantic_core import to_json

from foldwise_core.options import Kind
from foldwise_core.uploads import Upload

Part = tuple[str, tuple[str | None, bytes | BytesIO, str, dict[str, str]]]


def parts(kind: Kind, data: Any, given: Mapping[str, Any]) -> list[Part]:
    """`data` and the arrays among `given` as binary files, and the rest as options."""
    if isinstance(data, list) and data and all(isinstance(each, Upload) for each in data):
        uploads, options = data, given
    else:
        from foldwise_core import tables

        arrays = {key: value for key, value in given.items() if key in tables.ARRAYS}
        options = {key: value for key, value in given.items() if key not in arrays}
        uploads = tables.as_uploads(data, arrays)
    stated = as_json({key: value for key, value in options.items() if value is not None})
    return [("options", (None, stated, "application/json", {})), *map(_part, uploads)]


def _part(upload: Upload) -> Part:
    headers = {} if upload.model is None else {"Foldwise-Model": quote(upload.model)}
    # As a file it goes in slices. Of bytes, httpcore copies all that is left after each send.
    return upload.part, (upload.name or "input", BytesIO(upload.content), "application/octet-stream", headers)


def as_json(options: Mapping[str, Any]) -> bytes:
    return to_json(options, fallback=_plain)


def _plain(value: Any) -> Any:
    """A NumPy number or array, or a mapping that is no dict, as the built-in type."""
    return dict(value) if hasattr(value, "keys") else value.tolist()
