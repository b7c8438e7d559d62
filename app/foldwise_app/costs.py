"""About how long a job will take, to tell small and quick jobs from the rest. It errs on the long side."""

from foldwise_core.engine.method.checks import draws_for
from foldwise_core.engine.method.looks import Looks
from foldwise_core.evidence import Evidence
from foldwise_core.options import DensityOptions, Options
from foldwise_core.tasks import Task

_RATE = 1e10
"""Multiplications a second, on a slow machine. The costs below are in multiplications."""
_ANALYSIS = 1e7
_METRIC = 1e6
_PAIR = 5000
_DRAWN_NUMBER = 100
_CELL, _SLOW_CELL = 100, 1000


def expected_seconds(task: Task) -> float:
    evidence, options = task.evidence, task.options
    rows, models = evidence.values.shape
    if isinstance(options, DensityOptions):
        curve = 10 * options.grid_points * (options.max_terms + _CELL)
        return float(task.work + _SLOW_CELL * rows + curve + _analysis(options.max_terms + 1, 0)) / _RATE
    alpha = Looks.of(rows, options.planned_rows).level(options.alpha)
    rows *= max(1, len(evidence.class_scores)) * (len(evidence.runs.owners) / models if evidence.runs else 1)
    rows += sum(len(refit.losses) for refit in evidence.refits)
    rows += 0 if evidence.perturbed_risks is None else len(evidence.perturbed_risks)
    # Sorting, grouping and long-run variances are slow.
    by_unit = options.is_over_units
    plain = not by_unit and all(each is None for each in (evidence.truth, evidence.times, evidence.groups))
    over_rows = rows * models * (models + (_CELL if plain else _SLOW_CELL))
    work = over_rows + _analysis(models, draws_for(options, alpha))
    if segments := analysed_segments(options, evidence):
        # Segments share alpha, and a smaller alpha takes more draws.
        work += over_rows + segments * _analysis(models, draws_for(options, alpha / segments))
    elif by_unit and evidence.truth is not None and evidence.units is not None:
        work += _METRIC * models * (int(evidence.units.max()) + 1)
    return float(work) / _RATE


def analysed_segments(options: Options, evidence: Evidence) -> int:
    """Under ranks and ratios the segments are the rows, and have no results of their own."""
    return 0 if options.is_over_units else len(evidence.segment_names)


def _analysis(models: int, draws: int) -> float:
    return _ANALYSIS + _PAIR * models**2 + draws * models * (models + _DRAWN_NUMBER)
