"""A task as bytes, so that the worker need not read the uploads again. Only a cache: they are the truth.

The layout is the header's length in 8 bytes, a JSON header, and each array's memory at a multiple of 64.
"""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from foldwise_core import __version__
from foldwise_core.evidence import Evidence, Refit
from foldwise_core.options import DensityOptions, Options
from foldwise_core.results import Reading
from foldwise_core.tasks import Task

_ALIGNMENT = 64


def pack(task: Task, first_upload: bytes = b"") -> list[bytes | memoryview]:
    """Pieces to write end to end. An array that lies inside `first_upload`, as a .npy does, is not copied."""
    pieces: list[bytes | memoryview] = []
    upload_address = np.frombuffer(first_upload, np.uint8).ctypes.data
    size = 0

    def place(array: NDArray[Any]) -> dict[str, Any]:
        nonlocal size
        order: Any = "F" if array.flags.f_contiguous else "C"
        flat = array.ravel(order)
        offset = flat.ctypes.data - upload_address
        borrowed = 0 <= offset <= len(first_upload) - flat.nbytes
        if not borrowed:
            offset = size
            pieces.extend([flat.view(np.uint8).data, bytes(-flat.nbytes % _ALIGNMENT)])
            size += flat.nbytes + len(pieces[-1])
        layout = {"shape": array.shape, "dtype": array.dtype.str, "order": order, "offset": offset}
        return {"layout": layout, "borrowed": borrowed}

    evidence = {field.name: getattr(task.evidence, field.name) for field in fields(Evidence)}
    arrays = {name: place(value) for name, value in evidence.items() if isinstance(value, np.ndarray)}
    refits = [(int(each.fold), int(each.without), place(each.losses)) for each in evidence.pop("refits")]
    header = msgspec.json.encode(
        {
            "version": __version__,
            "kind": task.kind,
            "options": task.options.model_dump(exclude_unset=True),
            "reading": evidence.pop("reading").model_dump(),
            "arrays": arrays,
            "refits": refits,
            "rest": {name: value for name, value in evidence.items() if name not in arrays},
        },
        enc_hook=lambda scalar: scalar.item(),
    )
    header += b" " * (-(8 + len(header)) % _ALIGNMENT)
    return [len(header).to_bytes(8), header, *pieces]


def unpack(packed: memoryview, stored_input: Callable[[], memoryview | None]) -> Task | None:
    """The task, or None if it is damaged or another version packed it."""
    start = 8 + int.from_bytes(packed[:8])

    def array(place: dict[str, Any]) -> NDArray[Any]:
        buffer = stored_input() or b"" if place["borrowed"] else packed[start:]
        return np.ndarray(buffer=buffer, **place["layout"])

    try:
        header = msgspec.json.decode(packed[8:start])
        if header["version"] != __version__:
            return None
        # The engine takes read-only values, but needs its own of the other, much smaller, arrays.
        found: dict[str, Any] = {"values": array(header["arrays"].pop("values"))}
        found |= {name: array(place).copy("K") for name, place in header["arrays"].items()}
        found |= {name: tuple(each) if isinstance(each, list) else each for name, each in header["rest"].items()}
        refits = tuple(Refit(fold, without, array(place).copy("K")) for fold, without, place in header["refits"])
        evidence = Evidence(reading=Reading(**header["reading"]), refits=refits, **found)
        options = (DensityOptions if header["kind"] == "density" else Options).parse(header["options"])
    except (KeyError, TypeError, ValueError):
        return None
    return Task(header["kind"], options, evidence)
