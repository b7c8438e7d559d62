"""Rows in time order: the long-run covariance from the slowest cosines, and the skewness from blocks."""

import numpy as np

from foldwise_core.evidence import Floats

LAGS = (1, 2, 4, 8, 16)


def cosine_rows(sums: Floats) -> tuple[Floats, int]:
    """U for the sums at each time, and how many of its rows are slow enough for each model's own band.

    What the models share, such as calm and stormy spells, cancels in their differences but not in a band.
    """
    from scipy.fft import dct  # slow to import, and only time series need it

    some = sums[:, :: -(-sums.shape[1] // (64 if len(sums) < 4096 else 12))]  # long series need fewer to judge by
    # Medians, so that one diverged model does not speak for all.
    differences = some - np.median(some, axis=1, keepdims=True) if some.shape[1] > 1 else some
    terms = _terms(differences)
    return dct(sums, axis=0)[1 : terms + 1] / np.sqrt(2 * terms), min(terms, _terms(some))


def block_sums(sums: Floats, terms: int) -> Floats:
    """Sums over stretches long enough to be nearly independent: a run of large losses skews a mean as one row."""
    blocks = min(len(sums), 2 * terms)
    return np.add.reduceat(sums, np.arange(blocks) * len(sums) // blocks)


def _terms(series: Floats) -> int:
    """How many cosines to use: fewer, the more persistent the series are."""
    length, rho = len(series), _persistence(series)
    return min(length - 1, int(max(4, min(0.4 * length ** (2 / 3), 0.12 * length * (1 - rho) / np.sqrt(rho)))))


def _persistence(series: Floats) -> float:
    """The rate at which the typical autocorrelation decays. Longer lags show a slow drift that noise hides."""
    series = series[:, np.ptp(series, axis=0) > 0]
    if not series.size:
        return 0.01
    series = series / np.abs(series).max(axis=0)
    series -= series.mean(axis=0)
    series /= np.sqrt((series * series).sum(axis=0) * series.shape[1])
    lags = np.array(LAGS)
    correlations = np.array([np.einsum("ij,ij", series[lag:], series[:-lag]) for lag in LAGS])
    # Series that vary independently are so many separate looks at each lag.
    looks = len(series) / ((series.T @ series) ** 2).sum()
    # Drift shows at every shorter lag too, where a season or chance would not.
    clear = (lags == 1) | np.logical_and.accumulate(correlations > 2 / np.sqrt(looks))
    correlations = correlations.clip(0.01, 0.99)
    # Noise lowers every lag by one factor. Taking out half of the first lag's allows for that, and is exact without it.
    rates = (correlations / np.sqrt(np.maximum(correlations, correlations[0]))) ** (1 / (lags - 0.5))
    return float(rates[clear].max())
