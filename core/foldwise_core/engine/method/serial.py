"""Rows in time order: the long-run covariance from the slowest cosines, and the skewness from blocks."""

import numpy as np

from foldwise_core.engine.numerics.parallel import in_strips
from foldwise_core.evidence import Floats

LAGS = (1, 2, 4, 8, 16)


def cosine_rows(sums: Floats) -> tuple[Floats, int]:
    """U for the sums at each time, and how many of its rows are slow enough for each model's own band.

    What the models share, such as calm and stormy spells, cancels in their differences but not in a band.
    """
    from scipy.fft import dct  # slow to import, and only time series need it

    some = sums.T[:: -(-sums.shape[1] // (64 if len(sums) < 4096 else 12))].copy()  # long series need fewer to judge by
    # Medians, so that one diverged model does not speak for all.
    middle = np.sort(some.T.copy())[:, (len(some) - 1) // 2 : len(some) // 2 + 1].mean(axis=1)
    terms = _terms(some - middle if len(some) > 1 else some)

    def slowest(columns: slice) -> Floats:
        return np.asarray(dct(sums[:, columns], axis=0)[1 : terms + 1] / np.sqrt(2 * terms))

    cosines = in_strips(slowest, sums.shape[1], len(sums), cost_of_one=300, least=8)
    return np.hstack(list(cosines)), min(terms, _terms(some))


def block_sums(sums: Floats, terms: int) -> Floats:
    """Sums over stretches long enough to be nearly independent: a run of large losses skews a mean as one row."""
    blocks = min(len(sums), 2 * terms)
    return np.add.reduceat(sums, np.arange(blocks) * len(sums) // blocks)


def _terms(series: Floats) -> int:
    """How many cosines to use: fewer, the more persistent the series (one in each row) are."""
    length, rho = series.shape[1], _persistence(series)
    return min(length - 1, int(max(4, min(0.4 * length ** (2 / 3), 0.12 * length * (1 - rho) / np.sqrt(rho)))))


def _persistence(series: Floats) -> float:
    """The rate at which the typical autocorrelation decays. Longer lags show a slow drift that noise hides."""
    series = series[np.ptp(series, axis=1) > 0]
    if not series.size:
        return 0.01
    series /= np.abs(series).max(axis=1, keepdims=True)
    series -= series.mean(axis=1, keepdims=True)
    series /= np.sqrt(np.vecdot(series, series) * len(series))[:, None]
    lags = np.array(LAGS)
    correlations = np.array([np.vecdot(series[:, lag:], series[:, :-lag]).sum() for lag in LAGS])
    # Series that vary independently are so many separate looks at each lag.
    looks = series.shape[1] / ((series @ series.T) ** 2).sum()
    # Drift shows at every shorter lag too, where a season or chance would not.
    clear = (lags == 1) | np.logical_and.accumulate(correlations > 2 / np.sqrt(looks))
    correlations = correlations.clip(0.01, 0.99)
    # Noise lowers every lag by one factor. Taking out half of the first lag's allows for that, and is exact without it.
    rates = (correlations / np.sqrt(np.maximum(correlations, correlations[0]))) ** (1 / (lags - 0.5))
    return float(rates[clear].max())
