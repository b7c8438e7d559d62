"""How a gap becomes a normal score, and a critical value an interval: as the paper has it, or calibrated."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from foldwise_core.engine.method import calibration, paper
from foldwise_core.engine.method.estimates import Estimates
from foldwise_core.engine.method.pairs import Pairs
from foldwise_core.engine.method.small_samples import hall_inverse, student
from foldwise_core.evidence import Floats, Mask

Slack = Callable[[Floats | float], Floats]
"""From a normal critical value to how far below its estimate each true gap may lie."""


@dataclass(frozen=True)
class Asymptotic:
    """`method=gaussian`."""

    estimates: Estimates

    def errors(self, pairs: Pairs) -> Floats:
        """The standard errors that the tests use."""
        measured = self.estimates.fitting.measured
        return pairs.errors * pairs.of(measured.pairs) if measured else pairs.errors

    def scores(self, pairs: Pairs) -> Floats:
        """For each model, the normal score of the strongest case that a rival is better."""
        return paper.difference_statistic(paper.t_statistics(pairs.gaps, self.errors(pairs)))

    def slack(self, pairs: Pairs) -> Slack:
        return partial(np.multiply, self.errors(pairs))

    def surely_worse(self, pairs: Pairs, slack: Floats, critical: float) -> Mask:
        """Which gaps are surely positive, given their slack at this critical value."""
        return pairs.gaps > slack

    def regret_criticals(self, criticals: Floats) -> Floats:
        """The critical values for regret bounds, from those of the set."""
        return criticals

    def own_errors(self) -> Floats:
        errors, measured = self.estimates.moments.errors, self.estimates.fitting.measured
        return errors * measured.models if measured else errors

    def band(self, critical: Floats | float) -> tuple[Floats, Floats]:
        """The lower and upper bounds. A column of critical values gives a band for each."""
        return paper.band(self.estimates.risks, self.own_errors(), critical)


@dataclass(frozen=True)
class Calibrated(Asymptotic):
    """`method=calibrated`: the same, through the steps of `calibration.py`."""

    contenders: Mask

    def errors(self, pairs: Pairs, *, for_the_set: bool = False) -> Floats:
        if self.estimates.fitting.measured:
            errors = super().errors(pairs)
        else:
            errors = calibration.near_identical(self.estimates, pairs, self.contenders if for_the_set else None)
        errors = calibration.with_unseen_swaps(self.estimates, pairs.gaps, errors)
        return calibration.with_pooled_rates(self.estimates, pairs, errors)

    def scores(self, pairs: Pairs) -> Floats:
        t = calibration.skew(pairs, paper.t_statistics(pairs.gaps, self.errors(pairs, for_the_set=True)))
        if self.estimates.repeats:
            return paper.difference_statistic(calibration.few_rows(t, pairs.dof))
        if self.estimates.rates and self.estimates.rates.shared_ones is not None:
            return calibration.few_disagreements(self.estimates, pairs, t)
        return calibration.few_rows(paper.difference_statistic(t), self.estimates.dof)

    def slack(self, pairs: Pairs) -> Slack:
        errors, skews = self.errors(pairs), calibration.pooled_skews(pairs)

        def at(critical: Floats | float) -> Floats:
            quantile = student(critical, pairs.dof)
            slack = errors * np.fmax(quantile, hall_inverse(quantile, skews))
            return calibration.unseen_disagreements(self.estimates, pairs, slack, critical)

        return at

    def surely_worse(self, pairs: Pairs, slack: Floats, critical: float) -> Mask:
        return calibration.confirmed_by_signs(self.estimates, pairs, pairs.gaps > slack, critical)

    def regret_criticals(self, criticals: Floats) -> Floats:
        return calibration.regret_bounds(criticals)

    def band(self, critical: Floats | float) -> tuple[Floats, Floats]:
        return calibration.bands(self.estimates, self.own_errors(), self.contenders, critical)
