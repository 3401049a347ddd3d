"""How far a Monte Carlo share can be trusted."""

import numpy as np
from numpy.typing import ArrayLike

from finitum.arrays import Floats
from finitum.context import importing


def clopper_pearson(hits: ArrayLike, trials: ArrayLike, miss: float) -> tuple[Floats, Floats]:
    """Limits that exclude a binomial probability with a chance of at most `miss`."""
    with importing():
        from scipy.special import betaincinv

    successes = np.asarray(hits, np.float64)
    failures = np.asarray(trials, np.float64) - successes
    low = betaincinv(np.where(successes > 0, successes, 1), failures + 1, miss / 2)
    high = betaincinv(successes + 1, np.where(failures > 0, failures, 1), 1 - miss / 2)
    return np.where(successes > 0, low, 0.0), np.where(failures > 0, high, 1.0)


def correlation_time(series: Floats) -> float:
    """The draws of a reversible chain that are worth one independent draw, and at least 1.

    This is Geyer's initial monotone sequence estimator.
    """
    series = series[np.isfinite(series)]
    if len(series) < 4 or series.min() == series.max():
        return 1.0
    length = 1 << (2 * len(series)).bit_length()
    spectrum = np.abs(np.fft.rfft(series - series.mean(), length)) ** 2
    covariances = np.fft.irfft(spectrum, length)[: len(series) // 2 * 2]
    pairs = np.minimum.accumulate(covariances.reshape(-1, 2).sum(axis=1))
    return max(1.0, float(2 * pairs[pairs > 0].sum() / covariances[0] - 1))
