"""`foldwise.compare` with its defaults and a new seed each time, beside its peers and the products it cannot avoid."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import foldwise
from benchmarks.inputs import KINDS, LARGE, WITH_PEERS, Case, matching, name_of, tied
from benchmarks.peers import DRAWS, PEERS
from benchmarks.timing import mean_times, peak_memory, print_table
from foldwise_core import engine, tables
from foldwise_core.evidence import Floats
from foldwise_core.options import Options

REAL = {
    "competitions/losses_2024.csv": Options(model_columns=[f"V{r}" for r in range(1, 40)], higher_is_better=False),
    "tree_frogs/regression_predictions.csv.gz": Options(),
    "openml_ensembles/credit_g_predictions.csv": Options(),
}
ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"


def floor(losses: Floats) -> Callable[[], object]:
    """L'L in float64, and the normals times a p x min(n, p) factor in float32."""
    rng, rank = np.random.default_rng(0), min(losses.shape)
    factor = np.ones((rank, losses.shape[1]), np.float32)
    return lambda: (losses.T @ losses, rng.standard_normal((DRAWS, rank), np.float32) @ factor)


@dataclass(frozen=True)
class Timing:
    name: str
    cells: int
    ours: float
    floor: float
    peers: dict[str, float]


def timed(name: str, losses: Floats, *, with_peers: bool) -> Timing:
    folds, seeds = np.arange(len(losses)) % 10, count()
    works = {"ours": lambda: foldwise.compare(losses, folds=folds, seed=next(seeds)), "floor": floor(losses)}
    # arch holds draws x models x models numbers, and raises an error on identical columns.
    suits_arch = with_peers and losses.shape[1] <= 50 and np.unique(losses, axis=1).shape == losses.shape
    peers = [peer for peer in PEERS if with_peers and (peer != "arch" or suits_arch)]
    times = mean_times(works | {peer: partial(PEERS[peer], losses) for peer in peers})
    return Timing(name, losses.size, times.pop("ours"), times.pop("floor"), times)


def timings() -> Iterator[Timing]:
    for case in matching():
        yield timed(name_of(case), KINDS[case[2]](*case[:2]), with_peers=case in WITH_PEERS)
    for file, options in REAL.items() if DATA.exists() else ():
        losses = np.ascontiguousarray(tables.read_data(DATA / file, {}, options).values)
        yield timed(name_of((*losses.shape, file.split("/")[0])), losses, with_peers=True)


def time_row(timing: Timing) -> list[str]:
    return [
        timing.name,
        f"{1000 * timing.ours:,.{int(timing.ours < 0.1)}f}",
        *(f"{1000 * timing.peers[name]:,.0f}" if name in timing.peers else "" for name in PEERS),
        f"{min(timing.peers.values()) / timing.ours:,.0f}" if timing.peers else "",
        f"{timing.ours / timing.floor:.1f}",
    ]


def compare_once(rows: int, models: int, kind: str) -> None:
    foldwise.compare(KINDS[kind](rows, models), folds=np.arange(rows) % 10)


def memory_row(case: Case) -> list[str]:
    return [name_of(case), f"{8 * case[0] * case[1] / 1e6:,.0f}", f"{peak_memory(compare_once, *case) / 1e6:,.0f}"]


def main() -> None:
    engine.warm_up()
    for first in (foldwise.compare, *PEERS.values()):  # so that no time below holds an import
        first(tied(100, 3))
    found: list[Timing] = []
    header = ["Input", "foldwise, ms", *PEERS, "x fastest peer", "/ floor"]
    print_table(header, (found.append(t) or time_row(t) for t in timings()))
    for label, least in [("On all inputs", 0), ("From 1,000 x 50 up", 50_000)]:
        ratios = [min(t.peers.values()) / t.ours for t in found if t.peers and t.cells >= least]
        print(f"\n{label}: {geometric_mean(ratios):.0f} times the fastest peer, {min(ratios):.0f} at the least.")
    print_table(["Input", "Its MB", "Peak MB"], map(memory_row, LARGE))


if __name__ == "__main__":
    main()
