"""Near-identical columns cancel in var(a) + var(b) - 2 cov(a, b), and in their float32 draws.

So each such group becomes a family: its members less the first of them, worked out again from the rows.
"""

from dataclasses import dataclass

import numpy as np

from foldwise_core.engine.numerics.moments import Moments, entries, moments_of
from foldwise_core.engine.numerics.parallel import BLOCK_CELLS
from foldwise_core.engine.numerics.roots import CovarianceRoot
from foldwise_core.evidence import Codes, Floats, Mask
from foldwise_core.indexing import spans

BLURRED = 3e-4
"""The spread below which a pair's draws and third moment lose their third digit."""
NEAR = 30 * BLURRED
"""The spread within which models that need a family share one."""


@dataclass(frozen=True)
class Family:
    members: Codes
    root: CovarianceRoot
    errors: Floats
    gram: Floats | None


def sharp_moments(root: CovarianceRoot, *, with_gram: bool = False) -> tuple[Moments, list[Family]]:
    """Every pair's moments, and the families that this took. The first family is all the models, as they are."""
    return _measured(root, root, np.arange(root.shape[1]), wanted=True, with_gram=with_gram)


def _measured(
    whole: CovarianceRoot, root: CovarianceRoot, members: Codes, wanted: Mask | bool, with_gram: bool
) -> tuple[Moments, list[Family]]:
    """One family, and those inside it that its `wanted` pairs need. `members` are columns of the `whole` root."""
    gram = np.empty((len(members), len(members))) if with_gram else None
    moments = moments_of(root, gram)
    families, varies = [Family(members, root, moments.errors, gram)], moments.errors > 0
    blurred = moments.spread < BLURRED
    for condition in (wanted, varies, varies[:, None]):
        blurred &= condition
    np.fill_diagonal(blurred, False)
    pending = np.asarray(blurred.any(axis=1))
    while pending.any():
        near = np.flatnonzero(pending & (moments.spread[pending.argmax()] < NEAR))
        pairs = entries(blurred, near, near)
        inner, more = _measured(whole, whole.differences(members[near]), members[near], pairs, with_gram)
        families += more if inner.errors.any() else []  # Exact copies need no coordinates of their own.
        _mend(moments, inner, near, pairs)
        blurred[near[:, None], near] = False
        pending[near] = blurred[near].any(axis=1)
    return moments, families


def _mend(outer: Moments, inner: Moments, near: Codes, pairs: Mask) -> None:
    """Take these pairs among the `near` models from their family's moments."""
    for strip in spans(len(near), BLOCK_CELLS // len(near)):
        rows, columns = pairs[strip].nonzero()
        models, rivals = near[strip][rows], near[columns]
        larger = np.maximum(outer.errors[models], outer.errors[rivals])
        outer.spread[models, rivals] = inner.pair_errors(strip)[pairs[strip]] / larger
        outer.pair_skews[models, rivals] = inner.pair_skews[strip][pairs[strip]]
