"""What each method says of one sample, judged against its truth."""

import numpy as np
from threadpoolctl import threadpool_limits

from foldwise_core import engine
from foldwise_core.options import Options
from studies.coverage.held_out import HELD_OUT
from studies.coverage.scenarios import TUNING

GROUPS = TUNING | HELD_OUT
DRAWS = 2000
PEER_DRAWS = 500
ROUNDING = 1e-9


def samples(scenario, count):
    """The same stream for every method, so that they are compared on the same data."""
    rng = np.random.default_rng(list(scenario.name.encode()))
    return (scenario.draw(rng) for _ in range(count))


def gate_pair(scenario):
    """A baseline and a candidate that is no better on average. Choosing them by each sample would double the errors."""
    risks = np.mean([sample.risks for sample in samples(scenario, 50)], axis=0)
    return sorted([0, len(risks) // 2], key=lambda model: risks[model])


def foldwise_trial(sample, seed, pair, **options):
    """Whether each promise held. The gate's margin is the true gap, so that every pass is a wrong one."""
    risks, evidence = sample.risks, sample.evidence()
    baseline, candidate = pair
    gap = risks[candidate] - risks[baseline]
    gate = {"baseline": str(baseline), "candidate": str(candidate), "margin": max(0, gap)}
    result = engine.compare(evidence, Options(draws=DRAWS, seed=seed, **gate, **sample.options, **options))
    lower, upper, regret, first, last = np.transpose(
        [(model.lower, model.upper, model.regret_upper, model.rank_lower, model.rank_upper) for model in result.models]
    )
    ranks = 1 + risks.argsort(kind="stable").argsort()
    regrets_hold = (risks - risks.min() <= regret + ROUNDING).all() and result.models[sample.best].in_set
    ranks_hold = ((first <= ranks) & (ranks <= last)).all()
    return {
        "set": result.models[sample.best].in_set,
        "size": len(result.confidence_set),
        "band": ((lower - ROUNDING <= sample.truth) & (sample.truth <= upper + ROUNDING)).all(),
        "gate": result.gate.verdict == "pass" and gap >= 0,
        "gap": gap,
        "bound": -result.gate.bound if sample.is_score else result.gate.bound,
        "standings": regrets_hold and ranks_hold,
    }


def bankai_trial(sample, seed):
    """Hansen's set, with blocks of the root of the rows on time series. It takes no groups or weights."""
    from bankai_fast_mcs import ModelConfidenceSet

    block = int(np.sqrt(len(sample.values))) if "times" in sample.design else 1
    search = ModelConfidenceSet(np.ascontiguousarray(sample.values), seed=seed, verbose=False)
    search.run(B=PEER_DRAWS, b=block)
    return _membership(sample, list(search.get_mcs(alpha=0.05)[0]))


def honestboard_trial(sample, seed):
    """It takes scores in [0, 1], and resamples groups where there are any."""
    from honestboard import Board

    losses, groups = sample.values, sample.design.get("groups")
    board = Board(list(range(losses.shape[1])), (losses.max() - losses.T) / np.ptp(losses), clusters=groups)
    found = board.confidence_set_best(alpha=0.05, B=PEER_DRAWS, seed=seed, cluster=groups is not None)
    return _membership(sample, found["members"])


def _membership(sample, members):
    return {"set": sample.best in members, "size": len(members)}


def outcomes(scenario, count, trial=foldwise_trial, **options):
    """Each of the trial's outcomes, over `count` samples."""
    trials = [trial(sample, seed, **options) for seed, sample in enumerate(samples(scenario, count))]
    return {name: np.array([each[name] for each in trials], float) for name in trials[0]}


def passes_at_worst_margin(found):
    """The wrong passes at the one margin, set before the data, that gives the most of them."""
    margins = np.unique(found["gap"].clip(0))[:, None]
    wrong = (found["bound"] < margins) & (margins <= found["gap"])
    return wrong[wrong.sum(axis=1).argmax()]


def all_outcomes(scenario, repetitions, brief):
    """The outcomes of every method. The slower the method or the lesser the question, the fewer the repetitions."""
    pair = gate_pair(scenario)
    runs = {"calibrated": outcomes(scenario, repetitions, pair=pair)}
    runs["calibrated"]["fixed gate"] = passes_at_worst_margin(runs["calibrated"])
    if brief:
        return runs
    for name, options in {"gaussian": {"method": "gaussian"}, 0.01: {"alpha": 0.01}, 0.1: {"alpha": 0.1}}.items():
        runs[name] = outcomes(scenario, repetitions // 2, pair=pair, **options)
    if not next(samples(scenario, 1)).is_metric:
        for name, trial in {"bankai": bankai_trial, "honestboard": honestboard_trial}.items():
            runs[name] = outcomes(scenario, max(2, repetitions // 8), trial)
    return runs


def measured(key, repetitions, brief):
    """`all_outcomes` on one thread, for a scenario named by its group and name so that a process can be sent it."""
    group, name = key
    with threadpool_limits(1), engine.threads(1):
        return all_outcomes(next(each for each in GROUPS[group] if each.name == name), repetitions, brief)
