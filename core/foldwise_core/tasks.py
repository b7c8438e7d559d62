"""A job's two halves: reading, which may refuse, and computing, which should not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from foldwise_core import engine, tables
from foldwise_core.evidence import Evidence, Progress
from foldwise_core.limits import UNLIMITED, Limits
from foldwise_core.options import Kind, Options
from foldwise_core.results import Result
from foldwise_core.uploads import Upload


@dataclass(frozen=True)
class Task:
    kind: Kind
    options: Options
    evidence: Evidence

    @property
    def work(self) -> float:
        """Roughly the multiplications that `run` takes, to tell small jobs from large ones."""
        rows, models = self.evidence.values.shape
        return float(self.options.draws + rows) * models**2


def prepare(
    kind: Kind, uploads: Sequence[Upload], given: Mapping[str, Any], limits: Limits = UNLIMITED
) -> Task:
    """Read and validate a submission. `given` holds the options that came beside the uploads."""
    options, evidence = tables.read_uploads(uploads, given, limits)
    engine.check(evidence, options, limits)
    return Task(kind, options, evidence)


def run(task: Task, progress: Progress | None = None) -> Result:
    return engine.compare(task.evidence, task.options, progress)
