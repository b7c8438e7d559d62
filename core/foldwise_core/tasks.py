"""A job's two halves: reading, which may refuse, and computing, which should not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from foldwise_core import density, engine, stability, tables
from foldwise_core.evidence import Evidence, Progress
from foldwise_core.limits import UNLIMITED, Limits
from foldwise_core.options import DensityOptions, Kind, Options
from foldwise_core.results import Result
from foldwise_core.uploads import Upload

_ASSUMED = "Assuming that lower is better, since the values look like losses (if not, pass higher_is_better=true):"


@dataclass(frozen=True)
class Task:
    kind: Kind
    options: Options | DensityOptions
    evidence: Evidence
    """Of a density job: the sample, as one column."""

    @property
    def work(self) -> float:
        """Roughly the multiplications that `run` takes, to tell small jobs from large ones."""
        rows, models = self.evidence.values.shape
        if isinstance(self.options, DensityOptions):
            return density.work(rows, self.options)
        rows += sum(len(refit.losses) for refit in self.evidence.refits)
        return float((self.options.draws + rows) * models**2)


def prepare(kind: Kind, uploads: Sequence[Upload], given: Mapping[str, Any], limits: Limits = UNLIMITED) -> Task:
    """Read and validate a submission. `given` holds the options that came beside the uploads."""
    if kind == "density":
        asked, sample = tables.read_sample(uploads, given, limits)
        settings = DensityOptions.parse(asked)
        return Task(kind, settings, density.evidence_of(sample, settings, limits))
    return _checked(kind, *tables.read_uploads(uploads, given, limits), limits)


def prepare_call(kind: Kind, data: Any, keywords: dict[str, Any]) -> Task:
    """The same for a comparison or a stability check in Python, whose keywords are arrays and options."""
    arrays = {name: keywords.pop(name) for name in tables.ARRAYS if name in keywords}
    options = Options.parse(keywords)
    return _checked(kind, options, tables.read_data(data, arrays, options), UNLIMITED)


def _checked(kind: Kind, options: Options, evidence: Evidence, limits: Limits) -> Task:
    if kind == "stability":
        stability.check(evidence, options)
    engine.check(evidence, options, limits)
    return Task(kind, options, evidence)


def run(task: Task, progress: Progress | None = None) -> Result:
    if isinstance(task.options, DensityOptions):
        return density.select(task.evidence, task.options, progress)
    analyse = stability.assess if task.kind == "stability" else engine.compare
    result = analyse(task.evidence, task.options, progress)
    if task.evidence.sources.get("higher_is_better") == "values":
        result.summary = f"{_ASSUMED} {result.summary}"
    return result
