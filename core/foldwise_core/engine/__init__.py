"""The statistics: evidence -> design -> moments -> one set of Gaussian draws -> band, set and decisions."""

import numpy as np

from foldwise_core.engine.checks import check
from foldwise_core.engine.comparison import compare
from foldwise_core.engine.compiling import load_kernels
from foldwise_core.engine.designs import Widening
from foldwise_core.engine.parallel import threads
from foldwise_core.evidence import Evidence
from foldwise_core.options import Options
from foldwise_core.results import Reading

__all__ = ["Widening", "check", "compare", "threads", "warm_up"]


def warm_up() -> None:
    """Pay for whatever any comparison loads, so that no job does."""
    load_kernels()
    reading = Reading(layout="wide", rows=30, models=3, loss="given", higher_is_better=False)
    compare(Evidence(np.random.default_rng(0).random((30, 3)), ("a", "b", "c"), reading), Options())
