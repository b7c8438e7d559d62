"""The paper's equations 5 to 8, word for word and slowly: one simulation for each model."""

import numpy as np


def covariance(losses, folds):
    """Eq. 5."""
    return np.mean([np.atleast_2d(np.cov(losses[folds == v].T)) for v in np.unique(folds)], axis=0)


def gaussian_draws(cov, draws, rng):
    scale = np.sqrt(np.diag(cov))
    correlation = cov / np.outer(scale, scale)
    return rng.multivariate_normal(np.zeros(len(cov)), correlation, draws, method="eigh", check_valid="ignore")


def band(losses, folds, alpha, draws=100_000):
    """Eq. 6: the critical value and the bounds."""
    cov = covariance(losses, folds)
    z = np.quantile(np.abs(gaussian_draws(cov, draws, np.random.default_rng(1))).max(axis=1), 1 - alpha)
    reach = z * np.sqrt(np.diag(cov) / len(losses))
    return z, losses.mean(axis=0) - reach, losses.mean(axis=0) + reach


def leads(losses, folds, r):
    """Model r's differences from each rival that differs from it: their t statistics and covariance."""
    differences = losses[:, [r]] - losses
    differences = differences[:, differences.any(axis=0)]
    differences = differences / np.abs(differences).max(axis=0)
    cov = covariance(differences, folds)
    return np.sqrt(len(losses)) * differences.mean(axis=0) / np.sqrt(np.diag(cov)), cov


def p_values(losses, folds, draws=100_000, keep=lambda t: np.full(len(t), True)):
    """Eq. 8. `keep` chooses the rivals in the simulated maximum."""
    rng, found = np.random.default_rng(2), []
    for r in range(losses.shape[1]):
        t, cov = leads(losses, folds, r)
        maxima = gaussian_draws(cov, draws, rng)[:, keep(t)].max(axis=1, initial=-np.inf)
        found.append(np.mean(maxima >= t.max()) if keep(t).any() else 1.0)
    return np.array(found)
