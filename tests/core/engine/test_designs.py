"""Each design's standard errors and bands, against statsmodels or the formula written out."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import foldwise
from tests.core.engine.support import column, correlated_losses

ROWS = 240
LOSSES = correlated_losses(ROWS, 3)
RNG = np.random.default_rng(0)


def assert_errors(error_of, **design):
    """`error_of` a series is the standard error of each model, and of its gap from the best."""
    result = foldwise.compare(LOSSES, **design)
    best = column(result, "estimate").argmin()
    assert column(result, "std_error") == pytest.approx([error_of(losses) for losses in LOSSES.T])
    assert column(result, "gap_std_error") == pytest.approx([error_of(x - LOSSES[:, best]) for x in LOSSES.T])


@pytest.mark.parametrize("folds", [None, np.arange(ROWS), np.arange(ROWS) // 2], ids=["none", "single", "pairs"])
def test_without_folds_to_centre_in_the_error_is_that_of_a_mean(folds):
    assert_errors(stats.sem, **({} if folds is None else {"folds": folds}))


def test_unequal_folds_are_strata_weighted_by_their_size():
    folds = np.repeat([0, 1, 2], [180, 50, 10])
    parts = [folds == fold for fold in range(3)]
    assert_errors(lambda x: np.sqrt(sum(rows.sum() * x[rows].var(ddof=1) for rows in parts)) / ROWS, folds=folds)


def test_weights_give_the_leverage_corrected_sandwich():
    weights = RNG.lognormal(size=ROWS)
    assert_errors(lambda x: sm.WLS(x, np.ones(ROWS), weights).fit(cov_type="HC2").bse[0], weights=weights)


def test_equal_groups_give_the_cluster_robust_error():
    groups = np.arange(ROWS) % 20
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": groups}}
    assert_errors(lambda x: sm.OLS(x, np.ones(ROWS)).fit(**clustered).bse[0], groups=groups, folds=groups % 5)


def test_unequal_weighted_groups_are_corrected_by_their_share():
    groups, weights = np.sqrt(np.arange(ROWS)).astype(int), RNG.dirichlet(np.ones(ROWS))

    def error_of(x):
        sums = np.bincount(groups, weights * (x - weights @ x))
        return np.sqrt((sums**2 / (1 - np.bincount(groups, weights))).sum())

    assert_errors(error_of, groups=groups, weights=weights)


@pytest.mark.parametrize("series", [1, 4])
def test_times_give_the_mean_square_of_the_slowest_cosines(series):
    length = ROWS // series
    times, terms = np.arange(ROWS) % length, int(0.4 * length ** (2 / 3))
    cosines = np.cos(np.pi * np.outer(np.arange(1, terms + 1), times + 0.5) / length)
    assert_errors(lambda x: np.sqrt(2 * np.mean((cosines @ (x - x.mean())) ** 2)) / ROWS, times=times)


def test_sites_given_as_folds_are_taken_as_groups_and_ordinary_folds_are_not():
    folds = np.arange(ROWS) % 8
    losses = LOSSES + 3 * RNG.normal(size=(8, 3))[folds]
    result = foldwise.compare(losses, folds=folds)
    means = np.array([losses[folds == site].mean(axis=0) for site in range(8)])
    assert column(result, "std_error") == pytest.approx(stats.sem(means))
    assert "folds_are_groups" in [warning.code for warning in result.warnings]
    assert not foldwise.compare(LOSSES, folds=folds).warnings


@pytest.mark.parametrize("smallest", [1, 2, 3])
def test_one_tiny_site_does_not_hide_that_the_folds_are_sites(smallest):
    folds = np.r_[np.zeros(smallest, int), 1 + np.arange(ROWS - smallest) % 12]
    losses = LOSSES + 3 * np.random.default_rng(0).normal(size=(13, 3))[folds]
    result = foldwise.compare(losses, folds=folds)
    assert "folds_are_groups" in [warning.code for warning in result.warnings]
    assert result.models == foldwise.compare(losses, folds=folds, groups=folds).models
    assert not foldwise.compare(LOSSES, folds=folds).warnings


def test_many_folds_of_one_row_beside_a_large_one_are_not_taken_for_sites():
    assert not foldwise.compare(LOSSES, folds=np.minimum(np.arange(ROWS), 200)).warnings


@pytest.mark.parametrize("relative", [False, True])
def test_the_order_of_the_rows_does_not_decide_whether_losses_are_relative(relative):
    losses = np.random.default_rng(0).normal(size=(ROWS, 2)) + np.array([0, 0.25])
    if relative:  # A baseline less itself, beside a rival that is first ahead only after row 64.
        losses[:, 0] = 0
        order = np.argsort(-losses[:, 1])
    else:  # Only some rows happen to sum to zero.
        losses[::3, 0] = -losses[::3, 1]
        order = np.argsort(np.arange(ROWS) % 3, kind="stable")
    before, after = (foldwise.compare(each, loss="given") for each in (losses, losses[order]))
    assert column(after, "p_value") == pytest.approx(column(before, "p_value"))


@pytest.mark.parametrize("errors", [0, 3, 40])
def test_an_error_rates_upper_bound_is_at_least_wilsons_and_near_it(errors):
    losses = 1.0 * (np.arange(ROWS) < errors)[:, None]
    wilson = proportion_confint(errors, ROWS, method="wilson")[1]
    assert wilson <= foldwise.compare(losses, test_set=True).models[0].upper < 1.1 * wilson


def test_a_baseline_less_itself_is_no_error_rate():
    baseline = foldwise.compare(LOSSES - LOSSES[:, :1]).models[0]
    assert baseline.lower == baseline.upper == 0


def test_a_precision_from_two_rows_or_none_rules_nothing_out():
    y_true, rows = np.arange(ROWS) < 60, np.arange(ROWS)
    flags = {"broad": (rows >= 20) & (rows < 90), "two": rows < 2, "none": rows < 0}
    result = foldwise.compare(
        y_true=1 * y_true, predictions={name: 1.0 * x for name, x in flags.items()}, loss="precision"
    )
    assert column(result, "estimate") == pytest.approx([40 / 70, 1, 0])
    assert column(result, "in_set").all()
    assert (result.models[2].lower, result.models[2].upper) == pytest.approx((0, 1), abs=1e-6)
