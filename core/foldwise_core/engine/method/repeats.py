"""Repeats are a sample too: someone who trains three seeds asks about the recipe, and not about those three fits.

The variance between a model's runs has two parts. One comes from how each run does on each row, and the rows'
covariance holds it already. The rest is the runs' own, and is added here.
"""

from dataclasses import dataclass

import numpy as np

from foldwise_core.evidence import Floats, Runs

DIVERGED = 10
"""A model whose losses are this many times the median model's says nothing of the others' noise."""


@dataclass(frozen=True)
class RepeatNoise:
    own: Floats
    """For each model, the standard error that its runs add, independently of the other models."""
    dof: Floats
    shared: Floats
    """F, with F'F the covariance that is added where the models share their repeats, as they do the same splits."""
    alone: Floats
    """The standard error that each would have if it shared nothing. A few runs make F too low in rank for a band."""
    are_splits: bool = False
    """What they share is only how the rows were split. The risk is that of these fits, so it costs no dof."""

    def root(self) -> Floats:
        """Rows to add to U. Each comes with both signs, so that they add no skewness."""
        rows = np.vstack([np.diag(self.own), self.shared]) / np.sqrt(2)
        return np.vstack([rows, -rows])

    def shares(self, models: slice, rivals: slice | None, errors: Floats) -> list[Floats]:
        """Of the variances of these differences, or of these models alone: the model's, the rival's and the shared."""
        scale = max(np.abs(self.shared).max(initial=0), 1e-300)
        mine = self.shared[:, models] / scale
        if rivals is None:
            parts = [self.own[models], 0 * errors, scale * np.linalg.norm(mine, axis=0)]
        else:
            theirs = self.shared[:, rivals] / scale
            apart = np.square(mine).sum(axis=0)[:, None] + np.square(theirs).sum(axis=0) - 2 * mine.T @ theirs
            parts = [self.own[models, None], self.own[rivals], scale * np.sqrt(np.maximum(apart, 0))]
        return [np.fmin(np.nan_to_num(part / errors) ** 2, 1) for part in parts]

    def plain(self, models: slice, rivals: slice | None, errors: Floats) -> Floats:
        """The standard errors to report. Those of a repeated cross-validation are the rows' alone, as is usual."""
        of_splits = sum(self.shares(models, rivals, errors)) if self.are_splits else 0
        return np.asarray(errors * np.sqrt(np.maximum(1 - of_splits, 0)))

    def missing_from_bands(self) -> Floats:
        held = np.hypot(self.own, np.hypot.reduce(self.shared, axis=0, initial=0))
        return np.asarray(np.sqrt(np.maximum(self.alone - held, 0)) * np.sqrt(self.alone + held))

    def pooled_dof(self, models: slice, rivals: slice | None, errors: Floats, rows_dof: float) -> Floats:
        """Satterthwaite's degrees of freedom for the rows' variance and the repeats' together."""
        mine, theirs, shared = self.shares(models, rivals, errors)
        own_dof, rival_dof = (self.dof[models], 1) if rivals is None else (self.dof[models, None], self.dof[rivals])
        of_rows = np.maximum(1 - mine - theirs - shared, 0)
        shared = shared * (not self.are_splits)
        inverse = of_rows**2 / rows_dof + (mine + shared) ** 2 / own_dof + theirs * (theirs + 2 * shared) / rival_dof
        return np.asarray((1 / inverse).clip(1, rows_dof))


def noise_of(runs: Runs, risks: Floats, residuals: Floats, magnitudes: Floats) -> RepeatNoise:
    """`risks` has each run's less its model's, and `residuals` is U for the same differences on the rows."""
    owners, counts, units = runs.owners, np.bincount(runs.owners), np.maximum(magnitudes, 1e-300)
    risks, residuals = risks / units[owners], residuals / units[owners]
    excess = np.bincount(owners, risks**2 - np.vecdot(residuals.T, residuals.T)) / np.maximum(counts - 1, 1)
    # Two or three runs may lie close by chance, so no model's variance is taken as lower than the average one.
    typical = np.median(units[counts > 1])
    ordinary = (counts > 1) & (units <= DIVERGED * typical)
    average = typical * np.sqrt(max(0, np.mean(excess[ordinary] * (units[ordinary] / typical) ** 2)))
    own = np.maximum(units * np.sqrt(np.maximum(excess, 0)), average) / np.sqrt(counts)
    dof = np.where(counts > 1, counts - 1.0, np.sum(counts - 1))
    if not runs.are_crossed:
        return RepeatNoise(own, dof, np.empty((0, len(counts))), own)
    risks, residuals = risks.reshape(len(counts), -1), residuals.T.reshape(len(counts), -1, len(residuals))
    apart = 1 - _kinship(residuals if runs.are_splits else _without_luck(risks, residuals)) ** 2
    shared = _excess_root(risks, residuals)
    return RepeatNoise(own * apart, dof, shared * np.sqrt(1 - apart**2) * units, own, runs.are_splits)


def _without_luck(risks: Floats, residuals: Floats) -> Floats:
    """A lucky run of any model gains most on the hard rows. That is no sign of sharing, as luck agrees by chance."""
    luck = np.nan_to_num(risks / np.linalg.norm(risks, axis=1, keepdims=True))[..., None]
    return np.asarray((residuals - luck * (luck.mT @ residuals)) * (risks.shape[1] > 2))


def _products(residuals: Floats) -> Floats:
    """Models x models, from models x runs x rows."""
    by_model = residuals.reshape(len(residuals), -1)
    return by_model @ by_model.T


def _kinship(residuals: Floats) -> Floats:
    """How far each model shares its repeats with another: their runs then move together on each row."""
    products = _products(residuals)
    sizes = np.sqrt(products.diagonal())
    correlations = np.nan_to_num(products / np.outer(sizes, sizes))
    np.fill_diagonal(correlations, 0)
    return np.asarray(correlations.max(axis=1).clip(0, 1))


def _excess_root(risks: Floats, residuals: Floats) -> Floats:
    """Of the positive part of the covariance between the runs, less what their rows explain."""
    count = risks.shape[1]
    values, vectors = np.linalg.eigh((risks @ risks.T - _products(residuals)) / (count * (count - 1)))
    values, vectors = values[1 - count :], vectors[:, 1 - count :]  # no more can be positive
    return np.asarray((vectors * np.sqrt(np.maximum(values, 0))).T)
