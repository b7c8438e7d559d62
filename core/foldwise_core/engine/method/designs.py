"""Each way that rows can hang together, brought to one shape. docs/method.md has the table of designs."""

from dataclasses import dataclass

import numpy as np

from foldwise_core.engine.method import paper, serial
from foldwise_core.engine.numerics.roots import Centred, CovarianceRoot
from foldwise_core.evidence import Codes, Floats


@dataclass(frozen=True)
class Slow:
    """Each model's standard error from only the slowest cosines of a time series."""

    errors: Floats
    dof: int


@dataclass(frozen=True)
class Design:
    risks: Floats
    root: CovarianceRoot
    """U, with Cov(risks) = U'U."""
    dof: float
    skew_root: CovarianceRoot | None = None
    """The independent parts of the risks, to take the skewness from, where U's rows are not those."""
    slow: Slow | None = None
    """For the band, where the losses are more persistent than their differences."""


def folds(losses: Centred, *, as_printed: bool) -> Design:
    """Independent rows, centred within folds. A test set is one fold, and so are repeats once averaged."""
    labels = losses.deviations.strata
    rows, sizes = len(labels), np.bincount(labels)
    if as_printed or sizes.max() <= 1.1 * sizes.min():
        root = paper.covariance(losses.deviations)
    else:  # Eq. 5 would let a small fold speak for as many rows as a large one.
        root = losses.deviations.times((np.sqrt(sizes / (sizes - 1)) / rows)[labels])
    return Design(losses.means, root, rows - len(sizes))


def weights(losses: Centred, shares: Floats) -> Design:
    """Independent rows, each with its share of the estimate: the sandwich, corrected for leverage (HC2)."""
    return _sandwich(losses, *_weighted(losses, shares))


def groups(losses: Centred, shares: Floats | None, labels: Codes) -> Design:
    """Independent groups of rows: the same, of each group's sum."""
    root, shares = _weighted(losses, shares)
    return _sandwich(losses, CovarianceRoot.of(root.sums(labels), root.magnitudes), np.bincount(labels, shares))


def times(losses: Centred, shares: Floats | None, labels: Codes) -> Design:
    """Rows in time order: the long-run covariance from the slowest cosines, and the skewness from blocks."""
    sums, magnitudes = _weighted(losses, shares)[0].sums(labels), losses.deviations.magnitudes
    cosines, slowest = serial.cosine_rows(sums)
    terms = len(cosines)
    slow = Slow(np.hypot.reduce(cosines[:slowest]) * np.sqrt(terms / slowest), slowest) if slowest < terms else None
    blocks = CovarianceRoot.of(serial.block_sums(sums, terms), magnitudes)
    return Design(losses.means, CovarianceRoot.of(cosines, magnitudes), terms, blocks, slow)


def refits(fitted: Design, risks: Floats, perturbation: str, rows: int, magnitudes: Floats) -> Design:
    """The spread of the risks of refits on perturbed data (Kissel and Lei, section 6)."""
    count = len(risks)
    if perturbation == "deleted":
        matrix, dof = (rows - 1) * (risks - risks.mean(axis=0)) / np.sqrt(rows * (count - 1)), count - 1
    elif perturbation == "replaced":
        matrix, dof = np.sqrt(rows / (2 * count)) * (fitted.risks - risks), count
    else:  # eq. 14
        matrix, dof = np.sqrt(rows / count) * (risks[::2] - risks[1::2]), count // 2
    root = CovarianceRoot.of(matrix, np.maximum(magnitudes, np.abs(risks).max(axis=0)) * np.sqrt(rows))
    return Design(fitted.risks, root, dof, skew_root=fitted.root)


def _weighted(losses: Centred, shares: Floats | None) -> tuple[CovarianceRoot, Floats]:
    strata = losses.deviations.strata
    shares = np.full(len(strata), 1 / len(strata)) if shares is None else shares
    if len(sizes := np.bincount(strata)) > 1:  # Each fixed stratum's own mean was taken out.
        shares = shares * np.sqrt(sizes / np.maximum(sizes - 1, 1))[strata]
    return losses.deviations.times(shares), shares


def _sandwich(losses: Centred, root: CovarianceRoot, shares: Floats | Codes) -> Design:
    leverage, strata = shares / shares.sum(), len(losses.deviations.centres)
    return Design(losses.means, root.times(1 / np.sqrt(1 - leverage)), max(1, 1 / float(leverage @ leverage) - strata))
