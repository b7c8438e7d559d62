"""Folds that are really groups, as when one site is left out at a time."""

import numpy as np
from scipy import special

from foldwise_core.engine.products import Moments
from foldwise_core.evidence import Codes, Floats

SURE = 0.9999
ORDINARY = 2
"""Each fold has fits of its own, so ordinary folds differ a little more than chance allows too."""


def folds_are_groups(folds: Codes, centres: Floats, moments: Moments) -> bool:
    """Do the models' standings differ between folds far more than within them? `centres` is folds x models."""
    rows, dof, errors = len(folds), len(centres) - 1, moments.errors
    # Up to 64 models of ordinary scale: a diverged one would drown the rest in every row's mean.
    some = np.flatnonzero(errors <= 10 * np.sort(errors)[len(errors) // 2])[:: -(-len(errors) // 64)]
    if not dof or not (unit := errors[some].max()):
        return False
    centres, errors = centres[:, some] / unit, errors[some] / unit
    within, directions = errors**2, 1.0
    if len(some) > 1:
        squares = (moments.spread[some][:, some] * np.maximum.outer(errors, errors)) ** 2
        within = squares.mean(axis=1) - squares.mean() / 2
        centres = centres - centres.mean(axis=1, keepdims=True)
        # Models that vary independently are so many separate looks at the folds.
        directions = max(1.0, within.sum() ** 2 / (((within[:, None] + within - squares) / 2) ** 2).sum())
    shares = np.bincount(folds) / rows
    between = shares @ (centres - shares @ centres) ** 2 / dof
    ratios = between[within > 1e-12] / within[within > 1e-12]
    limit = max(ORDINARY, special.fdtri(directions * dof, rows - dof - 1, SURE))
    return bool(2 * (ratios > limit).sum() > len(ratios))
