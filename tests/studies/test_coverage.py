"""A quick, seeded part of the coverage study. Each check must pass as shipped, and fail without its correction."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from scipy.stats import binomtest

import foldwise
from foldwise_core.engine.method import calibration, designs, repeats, serial, sites
from foldwise_core.engine.method.repeats import RepeatNoise
from studies.coverage import known
from studies.coverage.scenarios import TIES, TUNING, case
from studies.coverage.trials import gate_pair, outcomes


def one_way(rng):
    """The candidate errs where the baseline does, and on 1% of the rows more."""
    truth = np.array([0.1, 0.11])
    return known.in_folds(1.0 * (rng.random((100, 1)) < truth), truth, None)


def bursts(rng):
    """Equal means, but the candidate's losses come in rare, long bursts."""
    sample = known.panel(rng, np.zeros(2), 300, 0)
    return replace(sample, values=sample.values / 3 + np.outer(rng.exponential(size=20).repeat(15) - 1, [0, 1]))


def noisy_large_fold(rng):
    folds = np.repeat(np.arange(5), [260, 10, 10, 10, 10])
    return known.in_folds(known.correlated(rng, 300, 10) * np.where(folds, 1, 3)[:, None], TIES, folds)


EXTRA = [
    case("six rows", known.gaussian, TIES, 6, None),
    case("shared drift", known.drifting, TIES, 400, 0.9, 1, shared=True),
    case("own drift", known.drifting, TIES, 400, 0.9, 0.7),
    case("one tiny site", known.grouped, TIES, np.r_[2, np.full(34, 30)], named=False),
    case("one way", one_way),
    case("bursts", bursts),
    case("noisy large fold", noisy_large_fold),
]
SCENARIOS = {each.name: each for group in [*TUNING.values(), EXTRA] for each in group}


def rates(name, count, **options):
    found = outcomes(SCENARIOS[name], count, pair=gate_pair(SCENARIOS[name]), **options)
    return {outcome: values.mean() for outcome, values in found.items()}


def holds(name, outcome, count=200):
    """Is the promise kept 95% of the time, within two simulation errors?"""
    rate = rates(name, count)[outcome]
    return (rate if outcome == "gate" else 1 - rate) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / count)


def grows_by_at_most(name, factor, count=80):
    return rates(name, count)["size"] <= factor * rates(name, count, method="gaussian")["size"]


def separated(worse, better, **design):
    losses = np.zeros((200, 2))
    losses[:worse, 1] = losses[worse : worse + better, 0] = losses[-30:] = 1
    return not foldwise.compare(losses, test_set=True, **design).models[1].in_set


def never_outruns_the_sign_test():
    counts = [(worse, better) for worse in range(1, 12) for better in range(min(worse, 4))]
    exact = {count: binomtest(count[0], sum(count), alternative="greater").pvalue <= 0.05 for count in counts}
    designs = [{}, {"groups": np.arange(200) % 100}]
    return all(exact[count] or not separated(*count, **design) for count in counts for design in designs)


def nothing(*_):
    return 0.0


def no_noise(runs, *_):
    zeros = np.zeros(runs.owners.max() + 1)
    return RepeatNoise(zeros, zeros + 1, zeros[None], zeros)


def eq_5(losses, as_printed, shipped=designs.folds):
    return shipped(losses, as_printed=True)


def own_steps(_, pairs, rivals):
    return pairs.errors[np.arange(len(rivals)), rivals]


LIGHT, PRECISION = "Light tails among 19 lognormal, n 200", "Precision, 3 to 30 rows flagged"
NOISY = "One noisy recipe among 7 quiet, 3 seeds"

# Each correction: its check, and the names to replace in order to remove it.
CORRECTIONS = {
    "near-identical pairs": (
        partial(holds, "20 nested, n 500, V 10", "set"),
        calibration,
        {"near_identical": lambda _, pairs, __: pairs.errors},
    ),
    "paths": (partial(grows_by_at_most, "Ridge, n 200, V 5", 1.25), calibration, {"path_lengths": own_steps}),
    "contenders": (
        partial(grows_by_at_most, "20 Gaussian, correlation 0.8, n 500, V 5", 1.05, 150),
        calibration,
        {"contending_share": lambda _: 1},
    ),
    "own fitting": (
        partial(holds, "The same near chance", "band", 150),
        calibration,
        {"own_fitting_errors": nothing},
    ),
    "skewed pairs": (partial(holds, LIGHT, "set", 100), calibration, {"pooled_skews": lambda pairs: 0 * pairs.skews}),
    "skewed bands": (partial(holds, LIGHT, "band", 100), calibration, {"skewed_side": lambda *_: 1.0}),
    "few rows, set": (partial(holds, "six rows", "set"), calibration, {"few_rows": lambda t, _: t}),
    "few rows, band": (partial(holds, "six rows", "band"), calibration, {"student": lambda scores, _: scores}),
    "sign test": (never_outruns_the_sign_test, calibration, {"sign_test": lambda *_: np.inf}),
    "unseen disagreements": (
        partial(holds, "one way", "gate", 100),
        calibration,
        {"unseen_disagreements": lambda _, __, slack, ___: slack},
    ),
    "Wilson's bound": (partial(holds, PRECISION, "band", 100), calibration, {"wilson_side": nothing}),
    "pooled rates": (
        partial(holds, PRECISION, "set", 100),
        calibration,
        {"with_pooled_rates": lambda _, __, errors: errors},
    ),
    "unequal folds": (partial(holds, "noisy large fold", "set", 100), designs, {"folds": eq_5}),
    "sites": (partial(holds, "8 sites known only as folds", "set", 100), sites, {"between_folds": nothing}),
    "mild sites": (partial(holds, "10 mildly different sites as folds", "set"), sites, {"LIKELY": 1 - 1e-12}),
    "seeds": (partial(holds, "4 equal recipes, 3 seeds", "set", 100), repeats, {"noise_of": no_noise}),
    "few seeds": (partial(holds, NOISY, "set", 300), RepeatNoise, {"pooled_dof": lambda *each: each[-1]}),
    "a tiny site": (partial(holds, "one tiny site", "set", 100), sites, {"between_folds": nothing}),
    "shared drift": (partial(holds, "shared drift", "band", 150), designs, {"Slow": lambda *_: None}),
    "longer lags": (partial(holds, "own drift", "set", 300), serial, {"LAGS": (1,)}),
    "skew over time": (partial(holds, "bursts", "gate", 500), serial, {"block_sums": lambda sums, _: sums}),
    "regrets with ranks": (
        lambda: rates("One weak feature more, n 200, V 10", 1000)["standings"] >= 0.95,
        calibration,
        {"regret_bounds": lambda criticals: criticals},
    ),
}


@pytest.mark.parametrize("correction", CORRECTIONS)
def test_the_level_is_kept_with_each_correction_and_lost_without_it(correction, monkeypatch):
    check, home, removals = CORRECTIONS[correction]
    assert check()
    for name, stand_in in removals.items():
        monkeypatch.setattr(home, name, stand_in)
    assert not check()


@pytest.mark.parametrize(
    "name",
    ["Folds, n 300, V 10", "Lognormal weights, n 500", "42 groups of 2 to 25 rows", "Autocorrelation 0.5, 400 times"],
)
def test_at_a_tie_every_promise_holds_and_the_set_is_not_idle(name):
    found, error = rates(name, 400), 3 * np.sqrt(0.05 * 0.95 / 400)  # three errors, as there are sixteen checks
    assert 0.95 - error <= found["set"] < 0.99
    assert min(found["band"], found["standings"], 1 - found["gate"]) >= 0.95 - error


def test_between_distinct_models_the_gate_and_the_standings_hold():
    found, error = rates("20 Gaussian, n 300, V 10", 400), 2 * np.sqrt(0.05 * 0.95 / 400)
    assert found["gate"] <= 0.05 + error
    assert found["standings"] >= 0.95 - error


@pytest.mark.parametrize("name", ["20 nested, n 500, V 10", "Ridge, n 200, V 5", "10 tied lognormal, n 200"])
@pytest.mark.parametrize("rows", [slice(None), slice(1)])
def test_a_diverged_model_keeps_no_plainly_excluded_model_in_the_set(name, rows):
    rng = np.random.default_rng(0)
    for _ in range(15):
        sample = SCENARIOS[name].draw(rng)
        diverged = sample.values[:, 0].copy()
        diverged[rows] *= 1e9
        alone = foldwise.compare(sample.values, draws=2000, **sample.design)
        joined = foldwise.compare(np.c_[sample.values, diverged], draws=2000, **sample.design)
        for before, after in zip(alone.models, joined.models, strict=False):
            assert before.p_value > 0.025 or not after.in_set
            assert after.upper - after.lower < 1.25 * (before.upper - before.lower)
