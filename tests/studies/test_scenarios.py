"""The study is only as good as its truths and its learners, so both are checked from outside."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import Lasso, LinearRegression, Ridge

from foldwise_core.engine.method import metrics
from foldwise_core.options import Options
from studies import figures
from studies.coverage import learners
from studies.coverage.causes import CAUSES
from studies.coverage.trials import GROUPS, samples

SCENARIOS = [scenario for group in GROUPS.values() for scenario in group]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 5)) + RNG.normal(size=(60, 1))
Y = X @ [0.3, 0, 1, 0.5, 0] + RNG.normal(size=60)


def least_squares(columns):
    coefficients = np.zeros(5)
    coefficients[columns] = LinearRegression(fit_intercept=False).fit(X[:, columns], Y).coef_
    return coefficients


def test_the_learners_equal_scikit_learns():
    everything = [(np.arange(60), np.arange(60))]
    selector = SequentialFeatureSelector(LinearRegression(fit_intercept=False), n_features_to_select=3, cv=everything)
    for learner, model, expected in [
        (learners.nested, 2, least_squares([0, 1, 2])),
        (learners.subsets(np.array([[0, 1], [4, 2]])), 1, least_squares([2, 4])),
        (learners.forward(3), 2, least_squares(selector.fit(X, Y).get_support())),
        (learners.ridge(np.array([0.5])), 0, Ridge(30, fit_intercept=False).fit(X, Y).coef_),
        (learners.lasso(np.array([0.2])), 0, Lasso(0.2, fit_intercept=False, tol=1e-10).fit(X, Y).coef_),
    ]:
        assert learner((X.T @ X / 60)[None], (Y @ X / 60)[None])[0, :, model] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda scenario: scenario.name)
def test_the_stated_truth_is_what_the_estimates_scatter_around(scenario):
    def estimates(sample):
        if sample.is_metric:
            found, runs = metrics.influence(sample.evidence(), Options())[0], sample.design.get("runs")
            return runs.means(found) if runs else found
        return sample.values.mean(axis=0)

    errors = np.array([(estimates(sample) - sample.truth)[0] for sample in samples(scenario, 20)])
    assert abs(errors.mean()) <= 4.5 * errors.std(ddof=1) / np.sqrt(20)


def test_every_cause_is_of_a_scenario():
    assert set(CAUSES) <= {scenario.name for scenario in SCENARIOS}


def test_the_command_prints_the_tables():
    command = [sys.executable, "-m", "studies.coverage", "--only", "F1, 20", "--repetitions", "8", "--processes", "1"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.count("| F1, 20 positives |") >= 2


def test_figure_1_pointwise_intervals_miss_together_where_the_band_holds():
    lines = figures.curves(figures.simultaneous_coverage, 240, [500])
    assert lines["Pointwise intervals", "alpha = 0.1"] < lines["Simultaneous band", "alpha = 0.1"] > 0.8


def test_figure_2_forward_selection_undercovers_only_while_it_is_unstable():
    lines = figures.curves(figures.stability, 200, [1000])
    assert lines["Forward selection", "3 steps"] < 0.915 < lines["Forward selection", "5 steps"]


def test_figure_3_differences_give_smaller_sets_that_still_cover():
    lines = figures.curves(figures.sets, 40, [250])
    assert lines["Set size", "difference (eq. 8)"] < 0.8 * lines["Set size", "overlap (eq. 7)"]
    assert lines["Set coverage", "difference (eq. 8)"] >= 0.9
