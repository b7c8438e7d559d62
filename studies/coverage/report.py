"""The study's tables and its picture."""

import numpy as np

from benchmarks.timing import print_table
from studies.coverage.causes import CAUSES

METHODS = ("calibrated", "gaussian", "bankai", "honestboard")
LEAST, MOST = 0.94, 0.06
"""Calibrated coverages should reach the first, and wrong passes stay below the second."""


def share(runs, run, outcome):
    """A rate with its standard error in the last digits."""
    if run not in runs:
        return ""
    values = runs[run][outcome]
    return f"{values.mean():.3f} ({1000 * values.std(ddof=1) / np.sqrt(len(values)):.0f})"


def size(runs, run):
    if run not in runs:
        return ""
    sizes = runs[run]["size"]
    return f"{sizes.mean():.1f} ({10 * sizes.std(ddof=1) / np.sqrt(len(sizes)):.0f})"


def growth(runs):
    """Calibrated over gaussian set sizes, on the samples that both saw."""
    gaussian = runs["gaussian"]["size"]
    return runs["calibrated"]["size"][: len(gaussian)].mean() / gaussian.mean()


def misses(runs):
    """The calibrated promises at 95% that fall short of their target."""
    rates = {name: values.mean() for name, values in runs["calibrated"].items()}
    short = [name for name in ("set", "band", "standings") if rates[name] < LEAST]
    return short + ["fixed gate"] * bool(rates["fixed gate"] > MOST)


def _set_cells(runs):
    sizes = [size(runs, run) for run in METHODS]
    return [*(share(runs, run, "set") for run in METHODS), *sizes, f"{growth(runs):.2f}"]


def _other_cells(runs):
    levels = [share(runs, alpha, outcome) for alpha in (0.01, 0.1) for outcome in ("set", "band")]
    decisions = [share(runs, "calibrated", outcome) for outcome in ("fixed gate", "gate", "standings")]
    return [*(share(runs, run, "band") for run in METHODS[:2]), *levels, *decisions]


def _brief_cells(runs):
    shares = [share(runs, "calibrated", outcome) for outcome in ("set", "band", "fixed gate", "standings")]
    return [*shares, size(runs, "calibrated")]


def _rows(results, cells, width):
    last = None
    for (group, name), runs in results.items():
        if group != last:
            yield [f"**{group}**", *[""] * width]
        yield [name, *cells(runs)]
        last = group


def print_tables(results, brief):
    sets = ["Calibrated", "Gaussian", "bankai", "honestboard"]
    sets += ["Size, calibrated", "Size, gaussian", "Size, bankai", "Size, honestboard", "Growth"]
    others = [
        "Band",
        "Band, gaussian",
        "Set, 99%",
        "Band, 99%",
        "Set, 90%",
        "Band, 90%",
        "Fixed gate",
        "Edge gate",
        "Standings",
    ]
    whole = [("Sets", sets, _set_cells), ("Bands, other levels and decisions", others, _other_cells)]
    short = [("At 95%", ["Set", "Band", "Fixed gate", "Standings", "Size"], _brief_cells)]
    for title, header, cells in short if brief else whole:
        print(f"\n### {title}")
        print_table(["Scenario", *header], _rows(results, cells, len(header)))
    print("\n### Exceptions")
    exceptions = [
        [name, ", ".join(f"{miss} {share(runs, 'calibrated', miss)}" for miss in misses(runs)), CAUSES.get(name, "")]
        for (_, name), runs in results.items()
        if misses(runs)
    ]
    print_table(["Scenario", "Short of the target", "Cause"], exceptions)


def draw(results, path):
    """One dot for each scenario and method."""
    from matplotlib.figure import Figure  # Only drawing needs the studies' dependencies.

    lines = [(outcome, run) for outcome, runs in [("set", METHODS), ("band", METHODS[:2])] for run in runs]
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    axes, rng = figure.subplots(), np.random.default_rng(0)
    for height, (outcome, run) in enumerate(lines):
        rates = [runs[run][outcome].mean() for runs in results.values() if run in runs]
        colour = "tab:blue" if run == "calibrated" else "tab:grey"
        axes.scatter(np.maximum(rates, 0.5), height + rng.uniform(-0.25, 0.25, len(rates)), 14, colour, alpha=0.7)
    axes.axvline(0.95, color="black", linestyle="dashed", linewidth=1)
    axes.set_yticks(range(len(lines)), [f"{outcome.title()}, {run}" for outcome, run in lines])
    axes.set(xlabel="Coverage at a stated 95%, one dot for each scenario (those below 0.5 are drawn at 0.5)")
    axes.invert_yaxis()
    figure.savefig(path, dpi=110)
