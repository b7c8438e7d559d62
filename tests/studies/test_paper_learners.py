"""The studies' fast learners do what scikit-learn's do."""

import numpy as np
import pytest
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor

pytest.importorskip("matplotlib", reason="the studies group is not installed")

from studies import procedure, stability

CHANGES = np.array([[procedure.NONE, procedure.NONE], [7, procedure.NONE], [13, 203]])


def refitted(model, x, y, out, into):
    rows = np.where(np.arange(200) == out, into, np.arange(200))
    kept = rows != procedure.NONE
    predicted = cross_val_predict(model, x[rows[kept]], y[rows[kept]], cv=PredefinedSplit(np.arange(200)[kept] % 5))
    return (predicted - y[rows[kept]]) ** 2


@pytest.mark.parametrize(
    ("learner", "model"),
    [
        (procedure.Regressions(200, 50), LinearRegression(fit_intercept=False)),
        (procedure.Neighbours(200), KNeighborsRegressor(20)),
    ],
)
def test_updated_fits_are_refits(learner, model):
    x, y = learner.data(np.random.default_rng(0), 210)
    for change, losses in zip(CHANGES, learner.losses(x, y, CHANGES)[..., -1], strict=True):
        expected = refitted(model, x[-1] if x.ndim == 3 else x, y, *change)
        np.testing.assert_allclose(losses[~np.isnan(losses)], expected, atol=1e-9)


def test_lasso_and_forward_selection():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 10))
    y = x @ stability.BETA + rng.normal(size=300)
    gram, moment = (x.T @ x / 300)[None], (y @ x / 300)[None]
    for penalty, found in zip(stability.PENALTIES, stability.lassos(gram, moment)[0], strict=True):
        np.testing.assert_allclose(found, Lasso(penalty, fit_intercept=False, tol=1e-12).fit(x, y).coef_, atol=1e-8)
    chosen = []
    for _ in range(3):
        chosen.append(min(set(range(10)) - set(chosen), key=lambda j: np.linalg.lstsq(x[:, [*chosen, j]], y)[1][0]))
    found = stability.forward_selections(gram, moment)[0, 0]
    np.testing.assert_allclose(found[chosen], np.linalg.lstsq(x[:, chosen], y)[0])
    assert np.count_nonzero(found) == 3


def test_the_stability_check_tells_forward_selection_from_the_lasso():
    rng = np.random.default_rng(1)
    flagged = np.mean([stability.outcomes(rng, 500) for _ in range(40)], axis=0)[:, 1]
    assert flagged[0] >= 0.9
    assert not flagged[3:].any()
