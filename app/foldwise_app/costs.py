"""About how long a job will take, to tell small and quick jobs from the rest. It errs on the long side."""

from foldwise_core.engine.method.checks import draws_for
from foldwise_core.options import DensityOptions
from foldwise_core.tasks import Task

_RATE = 1e10
"""Multiplications a second, on a slow machine. The costs below are in multiplications."""
_ANALYSIS = 1e7
_PAIR = 5000
_DRAWN_NUMBER = 100
_CELL, _SLOW_CELL = 100, 1000


def expected_seconds(task: Task) -> float:
    evidence, options = task.evidence, task.options
    rows, models = evidence.values.shape
    if isinstance(options, DensityOptions):
        curve = 10 * options.grid_points * (options.max_terms + _CELL)
        return float(task.work + _SLOW_CELL * rows + curve + _analysis(options.max_terms + 1, 0)) / _RATE
    rows *= max(1, len(evidence.class_scores))
    rows += sum(len(refit.losses) for refit in evidence.refits)
    rows += 0 if evidence.perturbed_risks is None else len(evidence.perturbed_risks)
    # Sorting, grouping and long-run variances are slow.
    plain = evidence.truth is None and evidence.times is None and evidence.groups is None
    over_rows = rows * models * (models + (_CELL if plain else _SLOW_CELL))
    work = over_rows + _analysis(models, draws_for(options, options.alpha))
    if segments := len(evidence.segment_names):
        # Segments share alpha, and a smaller alpha takes more draws.
        work += over_rows + segments * _analysis(models, draws_for(options, options.alpha / segments))
    return float(work) / _RATE


def _analysis(models: int, draws: int) -> float:
    return _ANALYSIS + _PAIR * models**2 + draws * models * (models + _DRAWN_NUMBER)
