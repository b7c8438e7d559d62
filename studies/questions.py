"""Whether 95% holds for the questions that people really ask: picked winners, repeated looks and many data sets."""

import argparse
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

import foldwise
from benchmarks.timing import print_table
from foldwise_core import engine
from foldwise_core.options import Options
from studies.coverage import fitted, known, seeds
from studies.coverage.learners import nested
from studies.coverage.scenarios import RIDGE, decaying

DRAWS, PLANNED, LOOKS = 2000, 2000, 20


def compared(losses, **options):
    return foldwise.compare(
        losses, models=list(map(str, range(losses.shape[1]))), test_set=True, draws=DRAWS, **options
    )


def errors(rng, rates, rows=PLANNED, correlation=0.5):
    return 1.0 * (known.correlated(rng, rows, len(rates), correlation) < ndtri(rates))


def picked(rng, draw, alone=False, **gate):
    """Does the best-looking of the models after the first pass? `alone` hides the others from the gate."""
    losses = draw(rng)
    best = 1 + losses[:, 1:].mean(axis=0).argmin()
    losses, best = (losses[:, [0, best]], 1) if alone else (losses, best)
    return compared(losses, baseline="0", candidate=str(best), **gate).gate.verdict == "pass"


def looks(losses, **options):
    for rows in range(PLANNED // LOOKS, PLANNED + 1, PLANNED // LOOKS):
        yield compared(losses[:rows], **options)


def rows_at_a_pass(rng, draw, planned_rows=PLANNED):
    """Infinite if no look passes."""
    results = looks(draw(rng), baseline="0", candidate="1", planned_rows=planned_rows)
    return next((each.reading.rows for each in results if each.gate.verdict == "pass"), np.inf)


def holds_at_every_look(rng, draw, truth):
    results = list(looks(draw(rng), planned_rows=PLANNED))
    in_band = all(model.lower <= truth <= model.upper for each in results for model in each.models)
    return all(each.models[0].in_set for each in results), in_band


def in_segments(rng):
    """The candidate is better overall, and just at the margin in one of four segments."""
    segments = np.arange(2000) % 4
    losses = known.correlated(rng, 2000, 2) + np.outer(np.where(segments, -0.4, 0.1), [0, 1])
    return compared(losses, segments=segments, baseline="0", candidate="1", margin=0.1).gate.verdict == "pass"


def data_sets(rng, count):
    """Five models' losses, on scales from a hundredth to a hundred. The first two tie."""
    logs = 0.3 * known.correlated(rng, count, 5) + [0, 0, 0.05, 0.1, 0.3]
    return np.exp(logs + rng.normal(0, 2, (count, 1)))


@cache
def true_averages(average):
    if average == "ranks":
        return rankdata(data_sets(np.random.default_rng(0), 10**6), axis=1).mean(axis=0)
    return np.exp((logs := np.array([0, 0, 0.05, 0.1, 0.3])) - logs.mean())


def over_data_sets(rng, average, count):
    result = compared(data_sets(rng, count), average=average)
    bands = zip(result.models, true_averages(average), strict=True)
    return result.models[0].in_set, all(model.lower <= truth <= model.upper for model, truth in bands)


def set_size(sample, with_runs=True):
    evidence = sample.evidence() if with_runs else replace(sample.evidence(), runs=None)
    return len(engine.compare(evidence, Options(draws=DRAWS, **sample.options)).confidence_set)


def sizes_with_and_without_runs(rng, learner, features, repeats):
    sample = fitted.repeated(rng, learner, decaying(features), 200, 5, repeats)
    return set_size(sample), set_size(sample, with_runs=False)


def is_shown(rng, **options):
    """With the true gap at the `detectable_gap` of a first sample."""
    gate = {"baseline": "0", "candidate": "1", **options}
    gap = compared(known.correlated(rng, 500, 2), **gate).detectable_gap
    return compared(known.correlated(rng, 500, 2) - [0, gap], **gate).gate.verdict == "pass"


def normal(models, rows=PLANNED):
    return lambda rng: known.correlated(rng, rows, models)


def rates(*each):
    return lambda rng: errors(rng, each)


def rows(repetitions):
    def mean(trial, *arguments, **keywords):
        rng = np.random.default_rng(0)
        return np.mean([trial(rng, *arguments, **keywords) for _ in range(repetitions)], axis=0)

    def passes(rng, *arguments, **keywords):
        return rows_at_a_pass(rng, *arguments, **keywords) < np.inf

    wrong, held = "at most 0.06", "at least 0.94"
    yield "Wrong passes of the best of 30, all equal to the baseline", mean(picked, normal(31, 500)), wrong
    yield "The same on 0/1 losses", mean(picked, rates(*[0.3] * 31)), wrong
    yield "The same with the other 29 hidden from the gate", mean(picked, normal(31, 500), alone=True), ""
    yield "Wrong passes of the best of 30 at `at_most`", mean(picked, normal(31, 500), at_most=0), wrong
    yield "Wrong passes with one segment at the margin", mean(in_segments), wrong
    yield "Wrong passes in 20 looks, with `planned_rows`", mean(passes, normal(2)), wrong
    yield "The same on 0/1 losses", mean(passes, rates(0.3, 0.3)), wrong
    yield "The same without `planned_rows`", mean(passes, rates(0.3, 0.3), planned_rows=None), ""
    yield "The set, and the band, hold at all 20 looks at 5 tied models", mean(holds_at_every_look, normal(5), 0), held
    used = mean(lambda rng: min(1, rows_at_a_pass(rng, lambda rng: errors(rng, [0.3, 0.22])) / PLANNED))
    yield "Share of the planned rows that a gain of 8 points on 0.3 takes", used, "under 0.45"
    yield "Passes at the `detectable_gap`", mean(is_shown), "about 0.8"
    for average, count in ((average, count) for average in ("ranks", "ratios") for count in (15, 100)):
        yield f"The set, and the band, of `{average}` on {count} data sets", mean(over_data_sets, average, count), held
    alone = mean(lambda rng: set_size(seeds.seeded(rng, np.array([0, 0.2, 0.2, 0.2]), 5)) == 1)
    yield "A recipe four seed deviations ahead is alone in the set, with 5 seeds", alone, "at least 0.9"
    for name, *settings in [
        ("ridge path", RIDGE, 20, 3),
        ("ridge path", RIDGE, 20, 10),
        ("nested path", nested, 10, 3),
    ]:
        growth = np.divide(*mean(sizes_with_and_without_runs, *settings))
        yield f"Growth of a {name}'s set for the noise of {settings[-1]} x 5 repeats", growth, "under 1.05"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repetitions", type=int, default=2000)
    engine.warm_up()
    found = rows(parser.parse_args().repetitions)
    cells = ([name, ", ".join(f"{each:.3f}" for each in np.ravel(value)), target] for name, value, target in found)
    print_table(["", "Measured", "Target"], cells)


if __name__ == "__main__":
    main()
