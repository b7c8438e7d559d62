"""The library call: the service's reader and engine, in this process."""

from typing import Any

from foldwise_core import tasks
from foldwise_core.evidence import Progress
from foldwise_core.results import Result


def compare(data: Any = None, /, *, progress: Progress | None = None, **keywords: Any) -> Result:
    """Which of these models could really be the best?

    `data` is a rows x models array of losses, a pandas or Polars frame, a path, or a dict of model name to
    path or to losses. The keywords are the arrays (`y_true`, `predictions`, `folds`, `groups`, `times`,
    `weights`, `models`) and the options (`alpha`, `baseline`, ...). `progress` is told the share that is done.
    Bad or ambiguous input raises an `InputError` that says what would settle it.

    >>> losses = {"ridge": [1.0, 2.1, 0.4, 1.3, 0.9, 1.7], "tree": [3.2, 3.9, 2.8, 3.1, 3.3, 3.6]}
    >>> compare(losses).confidence_set
    ['ridge']
    """
    return tasks.run(tasks.prepare_call("comparison", data, keywords), progress)
