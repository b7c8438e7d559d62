"""The peers' confidence sets. `python -m benchmarks.peers NAME FILE` is the script that a user of one would write."""

import sys

import numpy as np
from numpy.typing import NDArray

DRAWS = 10_000


def honestboard(losses: NDArray[np.float64]) -> None:
    from honestboard import Board

    scores = (losses.max() - losses) / np.ptp(losses)
    Board([str(r) for r in range(losses.shape[1])], scores.T).confidence_set_best(alpha=0.05, B=DRAWS)


def bankai(losses: NDArray[np.float64]) -> None:
    """Blocks of one row are the same resampling as its default, and two to three times as fast."""
    from bankai_fast_mcs import ModelConfidenceSet

    peer = ModelConfidenceSet(np.ascontiguousarray(losses), seed=0, verbose=False)
    peer.run(B=DRAWS, b=1, bootstrap="block", algorithm="2-pass")
    peer.get_mcs(alpha=0.05)


def arch(losses: NDArray[np.float64]) -> None:
    from arch.bootstrap import MCS

    MCS(losses, size=0.05, reps=DRAWS, block_size=1, method="R").compute()


PEERS = {peer.__name__: peer for peer in (honestboard, bankai, arch)}

if __name__ == "__main__":
    PEERS[sys.argv[1]](np.loadtxt(sys.argv[2], delimiter=","))
