"""Stored uploads as a streamed download. Their names and contents are users' own, so neither is trusted."""

import io
import re
import zipfile
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from urllib.parse import quote

from fastapi.responses import StreamingResponse
from starlette.background import BackgroundTask

from foldwise_workers import inputs
from foldwise_workers.inputs import Entry, Source

InThread = Callable[[Callable[[], bytes | None]], Awaitable[bytes | None]]


def named(filename: str) -> dict[str, str]:
    """The header that has a browser save the answer rather than show it."""
    quoted = quote(filename, safe="")
    parameter = f'filename="{filename}"' if quoted == filename else f"filename*=utf-8''{quoted}"
    return {"Content-Disposition": f"attachment; {parameter}"}


def response(job_id: str, entries: Sequence[Entry], source: Source, in_thread: InThread) -> StreamingResponse:
    if len(entries) == 1:
        chunks, media_type = inputs.chunks(source, entries[0]), "application/octet-stream"
        headers = named(_safe_path(entries[0].name).rpartition("/")[2]) | {"Content-Length": str(entries[0].bytes)}
    else:
        chunks, media_type, headers = _zipped(source, entries), "application/zip", named(f"foldwise-{job_id}.zip")

    async def stream() -> AsyncIterator[bytes]:
        while (chunk := await in_thread(lambda: next(chunks, None))) is not None:
            yield chunk

    return StreamingResponse(stream(), 200, headers, media_type, BackgroundTask(source.close))


class _Outlet(io.BytesIO):
    """What zipfile has written and not yet been sent. It cannot seek, so zipfile never goes back."""

    def tell(self) -> int:
        raise OSError

    def taken(self) -> bytes:
        written = self.getvalue()
        self.truncate(self.seek(0))
        return written


def _zipped(source: Source, entries: Sequence[Entry]) -> Iterator[bytes]:
    paths = [_safe_path(entry.name) for entry in entries]
    if len({path.lower() for path in paths}) < len(paths):
        paths = [f"{number}/{path}" for number, path in enumerate(paths, 1)]
    outlet = _Outlet()
    # Deflated, if at level 0, since some tools cannot read a plain member whose size comes after it.
    with zipfile.ZipFile(outlet, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        for path, entry in zip(paths, entries, strict=True):
            with archive.open(path, "w", force_zip64=entry.bytes > 2**30) as member:
                for chunk in inputs.chunks(source, entry):
                    member.write(chunk)
                    yield outlet.taken()
    yield outlet.taken()


def _safe_path(name: str) -> str:
    """Relative, so that unpacking it writes nowhere else."""
    parts = re.split(r"[/\\]", re.sub(r"[\x00-\x1f:]", "_", name))
    return "/".join(part for part in parts if part.strip(". ")) or "input"
