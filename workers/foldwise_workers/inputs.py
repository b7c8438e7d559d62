"""A job's input is its uploads end to end, as they were sent, and a manifest that tells them apart."""

from collections.abc import Sequence
from hashlib import sha256
from itertools import accumulate
from typing import Literal

import msgspec

from foldwise_core.errors import FoldwiseError
from foldwise_core.uploads import Upload


class Entry(msgspec.Struct, omit_defaults=True):
    name: str
    bytes: int
    sha256: str
    part: Literal["file", "labels"] = "file"
    model: str | None = None


def manifest(uploads: Sequence[Upload]) -> bytes:
    return msgspec.json.encode(
        [
            Entry(each.name, len(each.content), sha256(each.content).hexdigest(), each.part, each.model)
            for each in uploads
        ]
    )


def split(content: memoryview | None, listed: bytes) -> list[Upload]:
    """The uploads that a manifest lists, checked against it."""
    entries = msgspec.json.decode(listed, type=list[Entry])
    whole = content or memoryview(b"")
    uploads = [
        Upload(entry.name, bytes(whole[end - entry.bytes : end]), entry.part, entry.model)
        for entry, end in zip(entries, accumulate(entry.bytes for entry in entries), strict=True)
    ]
    if any(sha256(each.content).hexdigest() != entry.sha256 for each, entry in zip(uploads, entries, strict=True)):
        raise FoldwiseError(
            "The stored input is missing or damaged. Check that the API and the workers share "
            "FOLDWISE_DATA_DIR or FOLDWISE_STORAGE_URL, and submit it again.",
            code="input_lost",
        )
    return uploads
