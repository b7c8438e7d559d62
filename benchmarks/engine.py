"""`foldwise.compare` with its defaults, beside its peers and beside the matrix products that it cannot avoid."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import foldwise
from benchmarks.inputs import KINDS
from benchmarks.timing import best_time, peak_memory, print_table
from foldwise_core import tables
from foldwise_core.evidence import Floats
from foldwise_core.options import Options

DRAWS = 10_000
SIZES = [(500, 10), (1000, 50), (5000, 200), (1500, 500), (20_000, 20)]
LARGE_SIZES = [(10_000, 1000), (1_000_000, 100), (2000, 10_000)]
"""Here a peer takes minutes, or more memory than a machine has: each holds arrays of draws x rows."""
REAL = {
    "competitions/losses_2024.csv": {},
    "tree_frogs/regression_predictions.csv.gz": {},
    "openml_ensembles/credit_g_predictions.csv": {},
}
ROOT = Path(__file__).parents[1]
DATA = ROOT.parent / "shared" / "data"


def honestboard(losses: Floats) -> None:
    from honestboard import Board

    scores = (losses.max() - losses) / np.ptp(losses)
    Board([str(r) for r in range(losses.shape[1])], scores.T).confidence_set_best(alpha=0.05, B=DRAWS)


def bankai(losses: Floats) -> None:
    """Blocks of one row are the same resampling as its default, and two to three times as fast."""
    from bankai_fast_mcs import ModelConfidenceSet

    peer = ModelConfidenceSet(np.ascontiguousarray(losses), seed=0, verbose=False)
    peer.run(B=DRAWS, b=1, bootstrap="block", algorithm="2-pass")
    peer.get_mcs(alpha=0.05)


def arch(losses: Floats) -> None:
    from arch.bootstrap import MCS

    MCS(losses, size=0.05, reps=DRAWS, block_size=1, method="R").compute()


def floor(losses: Floats) -> Callable[[], object]:
    """L'L in float64, and the normals times a p x min(n, p) factor in float32."""
    rng, rank = np.random.default_rng(0), min(losses.shape)
    factor = np.ones((rank, losses.shape[1]), np.float32)
    return lambda: (losses.T @ losses, rng.standard_normal((DRAWS, rank), np.float32) @ factor)


@dataclass(frozen=True)
class Timing:
    name: str
    ours: float
    new_seed: float
    """The normals of a seed are remembered between calls; this is the time when they are not."""
    floor: float
    peers: dict[str, float]


def timed(name: str, losses: Floats, *, with_peers: bool) -> Timing:
    folds, seeds = np.arange(len(losses)) % 10, iter(range(1, 1000))
    ours = best_time(lambda: foldwise.compare(losses, folds=folds), budget=2)
    new_seed = best_time(lambda: foldwise.compare(losses, folds=folds, seed=next(seeds)))
    peers = [honestboard, bankai] if with_peers else []
    # arch holds draws x models x models numbers, and raises an error on identical columns.
    if with_peers and losses.shape[1] <= 50 and np.unique(losses, axis=1).shape == losses.shape:
        peers.append(arch)
    times = {peer.__name__: best_time(lambda peer=peer: peer(losses)) for peer in peers}
    return Timing(name, ours, new_seed, best_time(floor(losses), budget=2), times)


def timings(sizes: list[tuple[int, int]]) -> Iterator[Timing]:
    for rows, models in sizes:
        for kind, make in KINDS.items():
            yield timed(f"{rows:,} x {models:,} {kind}", make(rows, models), with_peers=(rows, models) in SIZES)
    for file, options in REAL.items() if DATA.exists() else ():
        losses = np.ascontiguousarray(tables.read_data(DATA / file, {}, Options(**options)).values)
        yield timed(f"{losses.shape[0]:,} x {losses.shape[1]} {file.split('/')[0]}", losses, with_peers=True)


def time_row(timing: Timing) -> list[str]:
    peers = [timing.peers.get(name) for name in ("honestboard", "bankai", "arch")]
    return [
        timing.name,
        *(f"{1000 * seconds:,.{int(seconds < 0.1)}f}" if seconds else "" for seconds in (timing.ours, timing.new_seed)),
        *(f"{1000 * seconds:,.0f}" if seconds else "" for seconds in peers),
        f"{min(timing.peers.values()) / timing.ours:,.0f}" if timing.peers else "",
        f"{timing.ours / timing.floor:.1f}" + ("" if timing.floor > 0.05 else " *"),
    ]


def compare_once(kind: str, rows: int, models: int) -> None:
    foldwise.compare(KINDS[kind](rows, models), folds=np.arange(rows) % 10)


def memory_row(kind: str, rows: int, models: int) -> list[str]:
    peak, allowed = peak_memory(compare_once, kind, rows, models), 16 * rows * models + 16 * models**2 + 300e6
    return [f"{rows:,} x {models:,} {kind}", f"{peak / 1e6:,.0f}", f"{allowed / 1e6:,.0f}", f"{peak / allowed:.2f}"]


def plot(found: list[Timing]) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(figsize=(8, 0.3 * len(found) + 1.2), layout="constrained")
    series = {"foldwise": [t.ours for t in found], "matrix products alone": [t.floor for t in found]}
    series |= {name: [t.peers.get(name, np.nan) for t in found] for name in ("honestboard", "bankai", "arch")}
    for (label, seconds), marker in zip(series.items(), "o|s^x", strict=True):
        axes.plot(seconds, [t.name for t in found], marker, label=label)
    axes.set(xscale="log", xlabel="seconds, at 10,000 draws")
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=5, frameon=False)
    figure.savefig(ROOT / "docs" / "images" / "speed.png", dpi=110)


def main(sizes: list[tuple[int, int]] | None = None) -> None:
    found: list[Timing] = []
    header = ["Input", "foldwise, ms", "with a new seed", "honestboard", "bankai", "arch", "x fastest peer", "/ floor"]
    print_table(header, (found.append(t) or time_row(t) for t in timings(sizes or SIZES + LARGE_SIZES)))
    print("\n* The floor is under 50 ms.")
    for label, field in [("", "ours"), (", with a new seed", "new_seed")]:
        ratios = [min(t.peers.values()) / getattr(t, field) for t in found if t.peers]
        mean = np.exp(np.log(ratios).mean())
        print(f"Times as fast as the fastest peer{label}: {mean:.0f} (geometric mean), {min(ratios):.0f} at the least.")
    large = [size for size in sizes or LARGE_SIZES if size not in SIZES]
    print_table(["Input", "Peak MB", "Allowed", "Ratio"], (memory_row(kind, *size) for size in large for kind in KINDS))
    if not sizes:
        plot(found)


if __name__ == "__main__":
    main([(int(rows), int(models)) for rows, models in (size.split("x") for size in sys.argv[1:])])
