"""How the engine's loops are compiled: once, into a cache on disk, to run without the GIL.

numba renews a kernel's cache only when the kernel's own file changes. So a kernel takes what it needs of other
modules as arguments, and never as constants. `lanes` is the one exception.
"""

from collections.abc import Callable
from functools import cache, wraps
from itertools import product
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

_loaders: list[Callable[[], object]] = []


def kernel(signature: str, *, any_order: bool = False) -> Callable[[Function], Function]:
    """Compile for these argument types, with each of float32 and float64 as `real`, and as `other`.

    It is loaded when first called, so a short run pays only for the kernels that it needs.
    """
    types = {f"({signature},)".replace("real", a).replace("other", b) for a, b in product(["f4", "f8"], repeat=2)}

    def decorate(function: Function) -> Function:
        loaded = cache(lambda: numba.njit(sorted(types), cache=True, **_settings(any_order))(function))
        _loaders.append(loaded)
        return cast(Function, wraps(function)(lambda *arguments: loaded()(*arguments)))

    return decorate


def part(*, any_order: bool = False) -> Callable[[Function], Function]:
    """Compile into the kernels of the same file that call it."""
    return cast(Callable[[Function], Function], numba.njit(**_settings(any_order)))


def load_kernels() -> None:
    for load in _loaders:
        load()


def _settings(any_order: bool) -> dict[str, Any]:
    """Sums that may be taken in `any_order` can be vectorised."""
    # No `nnan`: a NaN weight marks a pair to skip, and must lose every comparison.
    flags = {"contract", "nsz"} | ({"reassoc"} if any_order else set())
    return {"nogil": True, "error_model": "numpy", "fastmath": flags, "no_cfunc_wrapper": True}
