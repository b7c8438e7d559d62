"""How the engine's loops are compiled: once, into a cache on disk, to run without the GIL.

numba renews a kernel's cache only when the kernel's own file changes. So a kernel takes what it needs of other
modules as arguments, and never as constants. `lanes` is the one exception.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, TypeVar, cast

import numba
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(signature: str, *, any_order: bool = False) -> Callable[[Function], Function]:
    """Compile for these argument types, with each of float32 and float64 as `real`, and as `other`.

    Sums that may be taken in `any_order` can be vectorised.
    """
    types = {f"({signature},)".replace("real", a).replace("other", b) for a, b in product(["f4", "f8"], repeat=2)}
    # No `nnan`: a NaN weight marks a pair to skip, and must lose every comparison.
    flags = {"contract", "nsz"} | ({"reassoc"} if any_order else set())
    compiler = numba.njit(sorted(types), cache=True, nogil=True, error_model="numpy", fastmath=flags)
    return cast(Callable[[Function], Function], compiler)
