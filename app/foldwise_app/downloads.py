"""Stored uploads as a download. Their names and contents are users' own, so neither is trusted."""

import io
import re
import zipfile
from collections.abc import Sequence
from urllib.parse import quote

from fastapi import Response

from foldwise_core.uploads import Upload


def named(filename: str) -> dict[str, str]:
    """The header that has a browser save the answer rather than show it."""
    quoted = quote(filename, safe="")
    parameter = f'filename="{filename}"' if quoted == filename else f"filename*=utf-8''{quoted}"
    return {"Content-Disposition": f"attachment; {parameter}"}


def response(job_id: str, uploads: Sequence[Upload]) -> Response:
    if len(uploads) == 1:
        name = _safe_path(uploads[0].name).rpartition("/")[2]
        return Response(uploads[0].content, media_type="application/octet-stream", headers=named(name))
    paths = [_safe_path(upload.name) for upload in uploads]
    if len({path.lower() for path in paths}) < len(paths):
        paths = [f"{number}/{path}" for number, path in enumerate(paths, 1)]
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        for path, upload in zip(paths, uploads, strict=True):
            files.writestr(path, upload.content)
    return Response(archive.getvalue(), media_type="application/zip", headers=named(f"foldwise-{job_id}.zip"))


def _safe_path(name: str) -> str:
    """Relative, so that unpacking it writes nowhere else."""
    parts = re.split(r"[/\\]", re.sub(r"[\x00-\x1f:]", "_", name))
    return "/".join(part for part in parts if part.strip(". ")) or "input"
