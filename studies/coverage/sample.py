"""One simulated data set with its truth, as foldwise's engine takes it."""

from dataclasses import dataclass, field

import numpy as np

from foldwise_core.evidence import Evidence
from foldwise_core.measures import MEASURES, METRICS
from foldwise_core.results import Reading


@dataclass(frozen=True)
class Sample:
    values: np.ndarray
    """Rows x models: losses, or what a metric is computed from."""
    truth: np.ndarray
    """Each model's true risk or metric, averaged over the folds' fits."""
    design: dict = field(default_factory=dict)
    """Fields of `Evidence`, such as folds, groups, runs and truth."""
    options: dict = field(default_factory=dict)

    @property
    def is_metric(self):
        return self.options.get("loss") in METRICS

    @property
    def is_score(self):
        return self.is_metric and MEASURES[self.options["loss"]].higher_is_better

    @property
    def risks(self):
        """The truth, with lower better."""
        return -self.truth if self.is_score else self.truth

    @property
    def best(self):
        """A set promises to hold any one best model, so among ties the first stands for all."""
        return int(self.risks.argmin())

    def evidence(self):
        rows, models = self.values.shape
        loss = self.options.get("loss", "given")
        reading = Reading(layout="wide", rows=rows, models=models, loss=loss, higher_is_better=self.is_score)
        return Evidence(self.values, tuple(map(str, range(models))), reading, **self.design)


def even_folds(rows, folds):
    return np.arange(rows) % folds
