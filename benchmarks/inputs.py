"""Loss matrices to time."""

import re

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


def noisy_grid(rows: int, models: int) -> Floats:
    """The same with a little independent noise in each column, as randomised learners give. It has full rank."""
    return grid(rows, models) + 0.01 * np.random.default_rng(0).normal(size=(rows, models))


KINDS = {"tied": tied, "grid": grid, "noisy grid": noisy_grid}
Case = tuple[int, int, str]


def cases(*sizes: tuple[int, int]) -> list[Case]:
    return [(rows, models, kind) for rows, models in sizes for kind in ("tied", "grid")]


WITH_PEERS = cases((500, 10), (1000, 50), (5000, 200), (1500, 500), (20_000, 20))
LARGE = [*cases((10_000, 1000), (1_000_000, 100), (2000, 10_000)), (3000, 3000, "noisy grid")]
"""Here a peer takes minutes, or more memory than a machine has: each holds arrays of draws x rows."""
LOPSIDED = cases((10_000_000, 10), (100, 3000))


def name_of(case: Case) -> str:
    return "{:,} x {:,} {}".format(*case)


def matching(pattern: str = "") -> list[Case]:
    return [case for case in WITH_PEERS + LARGE + LOPSIDED if re.search(pattern, name_of(case))]
