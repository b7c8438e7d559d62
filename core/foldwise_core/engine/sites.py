"""Folds that are really groups, as when one site is left out at a time."""

import numpy as np
from scipy import special

from foldwise_core.engine.compiling import Array, kernel
from foldwise_core.engine.products import Moments
from foldwise_core.evidence import Codes, Floats

SURE = 0.9999
ORDINARY = 2
"""Each fold has fits of its own, so ordinary folds differ a little more than chance allows too."""


def folds_are_groups(folds: Codes, centres: Floats, moments: Moments) -> bool:
    """Do the models' standings differ between folds far more than within them? `centres` is folds x models."""
    rows, dof, errors = len(folds), len(centres) - 1, moments.errors
    # Up to 64 models of ordinary scale: a diverged one would drown the rest in every row's mean.
    some = (errors <= 10 * np.sort(errors)[len(errors) // 2]).nonzero()[0][:: -(-len(errors) // 64)].copy()
    if not dof or not (unit := errors[some].max()):
        return False
    within, directions = _within(errors / unit, moments.spread, some)
    ratios = _between(centres.take(some, axis=1) / unit, np.bincount(folds) / rows) / within
    limit = max(ORDINARY, special.fdtri(directions * dof, rows - dof - 1, SURE))
    varies = within > 1e-12
    return bool(2 * np.count_nonzero(ratios[varies] > limit) > np.count_nonzero(varies))


@kernel("f8[::1], real[:, ::1], intp[::1]")
def _within(errors: Array, spread: Array, some: Array) -> tuple[Array, float]:
    """The variance of each estimate less the mean of all, and how many separate looks at the folds they give."""
    count = len(some)
    if count == 1:
        return np.full(1, errors[some[0]] ** 2), 1.0
    squares, within = np.empty((count, count)), np.zeros(count)
    for j, r in enumerate(some):
        for k, s in enumerate(some):
            squares[j, k] = (spread[r, s] * max(errors[r], errors[s])) ** 2
            within[j] += squares[j, k] / count
    half_mean, overlap = within.sum() / count / 2, 0.0
    for j in range(count):
        within[j] -= half_mean
    for j in range(count):
        for k in range(count):
            overlap += ((within[j] + within[k] - squares[j, k]) / 2) ** 2
    return within, max(1.0, within.sum() ** 2 / overlap)


@kernel("f8[:, ::1], f8[::1]")
def _between(centres: Array, shares: Array) -> Array:
    """The same variance as the folds' means show it. `centres` is overwritten."""
    folds, count = centres.shape
    means, between = np.zeros(count), np.zeros(count)
    for fold in range(folds):
        level = centres[fold].sum() / count if count > 1 else 0.0
        for j in range(count):
            centres[fold, j] -= level
            means[j] += shares[fold] * centres[fold, j]
    for fold in range(folds):
        for j in range(count):
            between[j] += shares[fold] * (centres[fold, j] - means[j]) ** 2 / (folds - 1)
    return between
