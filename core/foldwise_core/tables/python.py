"""What Python callers pass: arrays, frames and paths. They are read here, or written as files for a server."""

import io
import os
import sys
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from foldwise_core.errors import InputError
from foldwise_core.tables import cells, columns, names
from foldwise_core.tables.arrays import flat, invalid
from foldwise_core.tables.formats import MANIFEST
from foldwise_core.tables.refits import plain
from foldwise_core.tables.table import Table, column_names
from foldwise_core.uploads import Upload


@dataclass(frozen=True)
class Given:
    """A file or a frame, and what the caller said of it."""

    upload: Upload
    table: Table | None = None


def separated(data: Any, arrays: Mapping[str, Any]) -> tuple[list[Given], dict[str, Any]]:
    """The files and frames, and the arrays as lists, dicts and NumPy arrays."""
    found = {name: value for name, value in arrays.items() if value is not None}
    sources = [_given(found.pop("labels"), part="labels")] if _is_source(found.get("labels")) else []
    if _is_source(data):
        sources.append(_given(data))
    elif isinstance(data, list | tuple) and data and all(map(_is_source, data)):
        sources += [_given(each, f"model_{index}") for index, each in enumerate(data, 1)]
    elif isinstance(data, Mapping) and data and all(map(_is_source, data.values())):
        sources += [_given(each, str(name), model=cells.spelled(name)) for name, each in data.items()]
    elif isinstance(data, Mapping) and any(names.role_of(str(name)) in ("fold", "target") for name in data):
        table = Table.of({})
        for index, (name, value) in enumerate(zip(column_names(data), _unwrapped(data).values(), strict=True)):
            table = table.with_column(name, flat(value, name)) if index else Table.of({name: flat(value, name)})
        sources.append(Given(Upload("frame", b""), table))
    elif data is not None:
        if found.keys() & {"losses", "predictions"}:
            raise invalid("The data came twice: as the first argument, and as losses or predictions.")
        found["predictions" if found.keys() & {"y_true", "labels"} or sources else "losses"] = data
    return sources, {name: plain(value) if name == "params" else _unwrapped(value) for name, value in found.items()}


def _is_frame(value: Any) -> bool:
    return hasattr(value, "columns") and hasattr(value, "shape")


def _is_source(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) or _is_frame(value)


def _given(value: Any, name: str = "frame", **said: Any) -> Given:
    if _is_frame(value):
        return Given(Upload(name, b"", **said), _from_frame(value))
    try:
        return Given(Upload(Path(value).as_posix(), Path(value).expanduser().read_bytes(), **said))
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {os.fspath(value)[:200]}: {reason}.", code="unreadable") from None


def _from_frame(frame: Any) -> Table:
    if not hasattr(frame, "iloc"):
        import polars as pl

        from foldwise_core.tables.frames import from_polars

        return from_polars(pl.DataFrame(frame))
    pandas = sys.modules["pandas"]
    header = ["_".join(filter(None, map(str, name))) if isinstance(name, tuple) else name for name in frame.columns]
    is_float = [kind == np.float64 for kind in frame.dtypes]
    block = (frame if all(is_float) else frame.loc[:, is_float]).to_numpy(np.float64)
    slots = iter(range(len(header)))
    found = [next(slots) if flag else _from_series(frame.iloc[:, index]) for index, flag in enumerate(is_float)]
    if frame.index.names != [None] or not frame.index.equals(pandas.RangeIndex(len(frame))):
        levels = [level for level, name in enumerate(frame.index.names) if name is None or name not in header]
        header = [frame.index.names[level] for level in levels] + header
        found = [_from_series(frame.index.get_level_values(level)) for level in levels] + found
        spare = [name for name in column_names(header)[: len(levels)] if not names.role_of(name)]
    else:
        spare = []
    # A named index describes the rows, whatever it is called.
    renamed = [f"{name}_index" if name in spare else name for name in column_names(header)]
    return Table(dict(zip(renamed, found, strict=True)), block)


def _from_series(series: Any) -> columns.Column:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiub":
        return columns.from_values(series.to_numpy())
    try:
        codes, distinct = series.factorize()
    except TypeError:
        return columns.constant("(nested)", len(series))
    if series.dtype.kind == "m":
        distinct = distinct.total_seconds()
    return columns.from_text(codes, [*map(cells.spelled, distinct), ""])


def _unwrapped(value: Any) -> Any:
    """With frames as dicts of columns, and series, ranges and tensors as NumPy arrays."""
    if type(value) is np.ndarray or isinstance(value, str | bytes | np.generic):
        return value
    if isinstance(value, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(value), np.nan, np.ma.getdata(value))
    if _is_frame(value):
        table = _from_frame(value.reset_index(drop=True) if hasattr(value, "iloc") else value)
        return {name: _as_array(table[name]) for name in table.columns}
    if isinstance(value, Mapping):
        indexes = [each.index for each in value.values() if hasattr(each, "iloc")]
        if not all(index.equals(indexes[0]) for index in indexes):
            raise invalid(
                "The series have different indexes, so their rows may not pair up. Join them in one data frame."
            )
        return {name: _unwrapped(each.to_numpy() if _is_frame(each) else each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return [_unwrapped(each) for each in value] if value and isinstance(value[0], Mapping) else value
    if hasattr(value, "factorize"):
        return _as_array(_from_series(value))
    return np.asarray(value) if hasattr(value, "__array__") or isinstance(value, range) else value


def _as_array(column: columns.Column) -> NDArray[Any]:
    return np.array(column.names, object)[column.codes] if isinstance(column, columns.Labels) else column


def as_uploads(data: Any, arrays: Mapping[str, Any]) -> list[Upload]:
    """The input of `read_data` as files that `read_uploads` reads to the same evidence."""
    sources, body = separated(data, arrays)
    uploads = [_as_parquet(each.upload, each.table) if each.table else each.upload for each in sources]
    losses = body.get("losses")
    if not uploads and isinstance(losses, np.ndarray) and losses.dtype.kind in "fiub":
        uploads = [Upload("losses.npy", _as_npy(body.pop("losses")))]  # an archive would copy and checksum it
    return [*uploads, Upload("arrays.npz", _as_archive(body))] if body or not uploads else uploads


def _as_parquet(upload: Upload, table: Table) -> Upload:
    from foldwise_core.tables.frames import to_polars

    file = io.BytesIO()
    to_polars(table).write_parquet(file, compression="uncompressed", statistics=False)
    return replace(upload, name=f"{upload.name}.parquet", content=file.getvalue())


def _as_npy(array: NDArray[Any]) -> bytes:
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
    return b"".join([header.getvalue(), array.ravel("A").data])


def _as_archive(body: Mapping[str, Any]) -> bytes:
    """Entries carry no date, so that the same input is the same bytes under an idempotency key."""
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:

        def stored(value: Any) -> Any:
            if isinstance(value, np.ndarray) and value.dtype.kind != "O":
                name = str(len(archive.filelist))
                with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                    np.save(member, value, allow_pickle=False)
                return {"$npy": name}
            if isinstance(value, float | np.floating):
                return float(value)
            return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)

        archive.writestr(zipfile.ZipInfo(MANIFEST), msgspec.json.encode(body, enc_hook=stored))
    return file.getvalue()
