"""Loss matrices to time."""

import numpy as np

from foldwise_core.evidence import Floats


def tied(rows: int, models: int) -> Floats:
    """Equally good, independent models: none can be pruned, which is the hardest case."""
    return np.random.default_rng([rows, models]).random((rows, models))


def grid(rows: int, models: int) -> Floats:
    """Squared errors along a ridge path over six orders of magnitude: smooth, with near-identical neighbours."""
    rng = np.random.default_rng([rows, models])
    features = 30
    slopes, training = rng.normal(size=features) / np.arange(1, features + 1), rng.normal(size=(200, features))
    values, vectors = np.linalg.eigh(training.T @ training)
    moments = vectors.T @ training.T @ (training @ slopes + rng.normal(size=200))
    fits = vectors @ (moments[:, None] / (values[:, None] + np.geomspace(1e-2, 1e4, models)))
    errors = rng.normal(size=(rows, features)) @ (fits - slopes[:, None])
    errors += rng.normal(size=(rows, 1))
    return np.square(errors, out=errors)


KINDS = {"tied": tied, "grid": grid}
