"""A whole density job beside evaluating its cosines once with NumPy."""

import numpy as np

import foldwise
from benchmarks.timing import best_time, peak_memory, print_table
from foldwise_core import engine

SIZES = [(10_000, 100), (1_000_000, 50), (1_000_000, 200), (1_000_000, 800), (4_000_000, 200)]


def sample_of(points: int) -> np.ndarray:
    return np.random.default_rng(0).beta(2, 5, points)


def cosines(sample: np.ndarray, terms: int) -> None:
    """In blocks that fit the cache, which is NumPy's fastest way."""
    frequencies = np.pi * np.arange(1, terms + 1)
    for start in range(0, len(sample), 256):
        angles = np.outer(frequencies, sample[start : start + 256])
        np.cos(angles, out=angles)


def job(points: int, terms: int) -> None:
    foldwise.density(sample_of(points), max_terms=terms)


def row(points: int, terms: int) -> list[str]:
    sample = sample_of(points)
    ours = best_time(lambda: foldwise.density(sample, max_terms=terms))
    numpy = best_time(lambda: cosines(sample, terms))
    memory = [f"{size / 1e6:,.0f} MB" for size in (peak_memory(job, points, terms), 8 * points * terms)]
    return [f"{points:,} x {terms}", f"{ours:.3f} s", f"{numpy:.3f} s", f"{ours / numpy:.2f}", *memory]


def main() -> None:
    engine.warm_up()
    job(100, 10)
    header = ["Points x terms", "Density job", "Cosines once", "Ratio", "Peak memory", "The table would take"]
    print_table(header, (row(*size) for size in SIZES))


if __name__ == "__main__":
    main()
