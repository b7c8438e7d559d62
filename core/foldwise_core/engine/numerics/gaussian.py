"""The Gaussian vector that the estimates' errors are taken to follow, in a form that can be drawn.

Its first coordinates are the models. Those of each family of near-identical models follow.
"""

from dataclasses import dataclass, replace

import numpy as np

from foldwise_core.engine.numerics.factors import unit_factor
from foldwise_core.engine.numerics.families import Family, sharp_moments
from foldwise_core.engine.numerics.moments import Moments
from foldwise_core.engine.numerics.roots import CovarianceRoot
from foldwise_core.evidence import Array


@dataclass(frozen=True)
class Gaussian:
    factor: Array
    """Coordinates x rank: a draw is this times standard normals."""
    unit: float
    """Of the coordinates, chosen so that they fit float32."""
    families: list[Family]


def measure(root: CovarianceRoot) -> tuple[Moments, Gaussian]:
    moments, families = sharp_moments(root, with_gram=root.shape[0] >= root.shape[1])
    errors = np.concatenate([family.errors for family in families])
    varies = errors > 0
    exponents = np.frexp(errors[varies] if varies.any() else np.ones(1))[1]
    unit = 2.0 ** ((int(exponents.min()) + int(exponents.max())) // 2 - 1)
    # Only a model that diverged by some 50 orders of magnitude needs float64.
    precision = np.float32 if np.ptp(exponents) < 180 else np.float64
    grams = [family.gram for family in families if family.gram is not None]
    factor: Array = unit_factor([family.root for family in families], errors, grams).astype(precision, copy=False)
    factor *= (errors[:, None] / unit).astype(precision)
    return moments, Gaussian(factor, unit, [replace(family, gram=None) for family in families])
