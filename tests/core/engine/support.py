import numpy as np


def column(result, field):
    return np.array([getattr(model, field) for model in result.models])


def correlated_losses(rows, models, seed=0, spread=2.5):
    """Positive, correlated losses whose means are a few standard errors apart."""
    rng = np.random.default_rng(seed)
    mixing = rng.normal(size=(4, models))
    noise = rng.normal(size=(rows, 4)) @ mixing + rng.normal(size=(rows, models)) * rng.uniform(0.5, 2, models)
    return 20 + noise + spread * rng.normal(size=models) / np.sqrt(rows)


def assert_within_simulation_error(found, expected, draws=10_000):
    expected = np.asarray(expected)
    error = 4.5 * np.sqrt(expected * (1 - expected) / draws) + 4 / draws
    assert (np.abs(found - expected) <= error).all(), (found, expected)
