"""Families of linear regressions, fitted on all folds at once.

Each takes the training folds' X'X / n (folds x d x d) and X'y / n (folds x d), and returns the
coefficients (folds x d x models).
"""

import numpy as np


def nested(gram, moment):
    """Least squares on the first 1, 2, ... d features."""
    inverse = np.linalg.inv(np.linalg.cholesky(gram))
    return (inverse * (inverse @ moment[..., None])).cumsum(axis=1).swapaxes(1, 2)


def subsets(features):
    """Least squares on each row of `features`, a models x size array of column numbers."""

    def fit(gram, moment):
        solved = np.linalg.solve(gram[:, features[:, :, None], features[:, None]], moment[:, features, None])
        coefficients = np.zeros((*moment.shape, len(features)))
        coefficients[:, features, np.arange(len(features))[:, None]] = solved[..., 0]
        return coefficients

    return fit


def ridge(penalties):
    def fit(gram, moment):
        values, vectors = np.linalg.eigh(gram)
        return vectors @ (vectors.swapaxes(1, 2) @ moment[..., None] / (values[..., None] + penalties))

    return fit


def lasso(penalties, tolerance=1e-6):
    """Proximal gradient descent with momentum, which the Gram matrices' condition makes quick."""

    def fit(gram, moment):
        values = np.linalg.eigvalsh(gram[0])
        step = 1 / (1.2 * values[-1])
        momentum = 2 / (1 + np.sqrt(step * max(values[0], 0.02))) - 1
        current = ahead = np.zeros((*moment.shape, len(penalties)))
        for _ in range(1000):
            moved = ahead + step * (moment[..., None] - gram @ ahead)
            previous, current = current, moved - moved.clip(-step * penalties, step * penalties)
            if np.abs(current - ahead).max() < tolerance:
                break
            ahead = current + momentum * (current - previous)
        return current

    return fit


def forward(steps):
    """Forward selection, stopped after 1, 2, ... steps."""

    def fit(gram, moment):
        folds = np.arange(len(gram))
        left, unexplained = gram.copy(), moment.copy()
        basis = np.broadcast_to(np.eye(moment.shape[1]), gram.shape).copy()
        gains = []
        for _ in range(steps):
            spread = np.diagonal(left, axis1=1, axis2=2)
            chosen = (unexplained**2 / np.where(spread > 1e-9, spread, np.inf)).argmax(axis=1)
            column, direction = left[folds, :, chosen], basis[folds, :, chosen]
            slopes = column / column[folds, chosen, None]
            gains.append(direction * (unexplained[folds, chosen] / column[folds, chosen])[:, None])
            unexplained -= slopes * unexplained[folds, chosen, None]
            left -= column[:, :, None] * slopes[:, None]
            basis -= direction[:, :, None] * slopes[:, None]
        return np.stack(gains, axis=-1).cumsum(axis=-1)

    return fit


def cross_validated(learner, x, y, folds):
    """The out-of-fold squared errors, and each fold's coefficients."""
    tests = [np.flatnonzero(folds == fold) for fold in range(folds.max() + 1)]
    grams = np.array([x[rows].T @ x[rows] for rows in tests])
    moments = np.array([y[rows] @ x[rows] for rows in tests])
    trained = len(y) - np.bincount(folds)[:, None]
    coefficients = learner((grams.sum(0) - grams) / trained[..., None], (moments.sum(0) - moments) / trained)
    losses = np.empty((len(y), coefficients.shape[-1]))
    for rows, fitted in zip(tests, coefficients, strict=True):
        losses[rows] = (y[rows, None] - x[rows] @ fitted) ** 2
    return losses, coefficients
