"""Cosine series. A point of the support is an angle, and term j is `sqrt(2) cos(j angle)`."""

from collections.abc import Sequence
from math import isqrt

import numpy as np
from numpy.polynomial.chebyshev import chebval
from numpy.typing import NDArray

from foldwise_core.evidence import Floats

BLOCK = 2048
"""Points at a time: few enough for their powers to stay in the cache."""


def cosine_sums(angles: Floats, highest: int) -> Floats:
    """The sum of `cos(j angle)` over the angles, for j = 0 to `highest`.

    With `z = exp(i angle)` and `j = a side + b`, the sum of `z^j = z^(a side) z^b` is a matrix product of two
    tables of `side` powers. So a point costs one cosine and one sine, whatever the number of terms.
    """
    side = isqrt(highest) + 1
    sums = np.zeros((side, side), complex)
    for start in range(0, len(angles), BLOCK):
        z = np.exp(1j * angles[start : start + BLOCK])
        low = _powers(z, side)
        sums += _powers(low[-1] * z, side) @ low.T
    return sums.real.ravel()[: highest + 1]


def _powers(z: NDArray[np.complex128], count: int) -> NDArray[np.complex128]:
    powers = np.ones((count, len(z)), complex)
    for j in range(1, count):
        np.multiply(powers[j - 1], z, out=powers[j])
    return powers


def coefficients(sums: Floats) -> Floats:
    """The mean of terms 1, 2, ... over the points whose `cosine_sums` lie along the last axis."""
    means: Floats = np.sqrt(2) * sums[..., 1:] / sums[..., :1]
    return means


def criterion(trained: Floats, tested: Floats) -> Floats:
    """The mean loss `||f||^2 - 2 f(x)` of the estimates with 0, 1, ... terms, along the last axis.

    `trained` are their coefficients and `tested` those of the test points. The true ones give the risk.
    """
    return np.cumulative_sum(trained * (trained - 2 * tested), axis=-1, include_initial=True) - 1


def evaluate(trained: Floats | Sequence[float], angles: Floats) -> Floats:
    """The estimate with all of these coefficients, at each angle."""
    return np.asarray(chebval(np.cos(angles), np.r_[1, np.sqrt(2) * np.asarray(trained)]))
