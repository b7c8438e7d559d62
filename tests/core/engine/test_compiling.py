"""The plain and the compiled loops give the same answer, and nobody waits for a compiler that is not worth it."""

import math
import os
import subprocess
import sys
from textwrap import dedent

import numpy as np
import pytest

import foldwise
from foldwise_core.engine.numerics import compiling
from tests.core.engine.support import correlated_losses

RNG = np.random.default_rng(0)
LOSSES = np.exp(correlated_losses(700, 70) / 3)
CASES = {
    "folds and a baseline": (
        LOSSES,
        {"folds": np.arange(700) % 7, "models": list(map(str, range(70))), "baseline": "3"},
    ),
    "weighted groups": (LOSSES[:, :9], {"groups": np.arange(700) % 50, "weights": RNG.random(700) + 0.1}),
    "times": (LOSSES[:, :9], {"times": np.arange(700)}),
    "elimination": (LOSSES[:, :20], {"rule": "elimination"}),
    "one model": (LOSSES[:, :1], {}),
    "a diverged model": (np.c_[LOSSES[:, :5], 1e200 * RNG.random(700)], {}),
    "near-identical models": (np.cos(RNG.normal(size=(200, 1)) * np.linspace(1, 1.01, 300)), {"draws": 1000}),
    "many tied models, in two tiles": (RNG.random((150, 513)), {"draws": 400}),
}


@pytest.mark.parametrize("case", CASES)
def test_both_forms_give_the_same_bits(case, monkeypatch):
    losses, options = CASES[case]
    monkeypatch.setattr(compiling.account, "seconds_left", math.inf)
    plain = foldwise.compare(losses, **options)
    monkeypatch.setattr(compiling.account, "seconds_left", 0)
    assert foldwise.compare(losses, **options) == plain


def test_after_the_warm_up_ordinary_jobs_compile_nothing():
    script = """
        from numba.core.dispatcher import Dispatcher
        engine.warm_up()
        Dispatcher.compile = None
        path = np.cos(losses[:, :1] * np.linspace(1, 1.1, 600))
        foldwise.compare(path, groups=np.arange(200) % 50, rule="elimination", draws=1000)
        foldwise.compare(y_true=np.arange(200) % 2, predictions=losses, loss="auc")
        losses.flags.writeable = False
        print(answer())
    """
    assert run(script) == run("print(answer())")


def run(script, **environment):
    """What a script prints in a new process, where `answer()` compares some `losses`."""
    start = """
        import sys, numpy as np, foldwise
        from foldwise_core import engine
        from foldwise_core.engine.numerics import compiling
        losses = np.random.default_rng(0).random((200, 12))
        answer = lambda: foldwise.compare(losses).model_dump_json()
    """
    command = [sys.executable, "-c", f"{dedent(start)}\n{dedent(script)}"]
    return subprocess.run(command, env=os.environ | environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def test_numba_is_imported_only_once_the_plain_loops_have_taken_a_while():
    script = """
        answer()
        print("numba" in sys.modules, compiling.account.seconds_left < compiling.PATIENCE)
        compiling.account.seconds_left = 1e-9
        answer()
        print("numba" in sys.modules)
    """
    assert run(script).split() == ["False", "True", "True"]


@pytest.mark.parametrize(
    "environment",
    # This locator finds a folder only for code typed into IPython.
    [{"NUMBA_DISABLE_JIT": "1"}, {"NUMBA_CACHE_LOCATOR_CLASSES": "IPythonCacheLocator"}],
    ids=["JIT off", "no folder for the cache"],
)
def test_the_answer_is_the_same_however_numba_is_set_up(environment):
    assert run("engine.warm_up(); print(answer())", **environment) == run("print(answer())")
