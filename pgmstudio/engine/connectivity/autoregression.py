"""Each channel's own autoregression, and products of lagged samples."""

import numpy as np

from pgmstudio.engine.core.arrays import Floats, Ints
from pgmstudio.engine.core.monitor import Monitor

#: Added to the diagonal, a sample: as if each value had this much noise of its own. It keeps
#: the fits finite when one channel is an exact function of others.
NOISE_FLOOR = 1e-10
_CHUNK = 4_000_000


def lagged_products(values: Floats, runs: Ints, order: int, monitor: Monitor) -> tuple[Floats, int]:
    """Centred sums of products of (lag 1, ..., lag ``order``, lag 0), and the number of rows."""
    rows, width = np.flatnonzero(runs >= order), values.shape[1] * (order + 1)
    products, sums = np.zeros((width, width)), np.zeros(width)
    lags = np.roll(np.arange(order + 1), -1)
    for part in np.array_split(rows, 1 + len(rows) * width // _CHUNK):
        monitor.check()
        block = values[part[:, None] - lags].reshape(len(part), width)
        products += block.T @ block
        sums += block.sum(axis=0)
    products -= np.outer(sums, sums / len(rows))
    products[np.diag_indices(width)] += NOISE_FLOOR * len(rows)
    return products, len(rows)


def own_squares(products: Floats, order: int) -> Floats:
    """Shape (channels, order + 1): the residual sum of squares at each order from 0."""
    channels = len(products) // (order + 1)
    own = np.arange(order + 1) * channels + np.arange(channels)[:, None]
    last = np.linalg.cholesky(products[own[:, :, None], own[:, None, :]])[:, -1]
    return np.asarray(np.cumsum(last[:, ::-1] ** 2, axis=1)[:, ::-1])


def own_filters(values: Floats, runs: Ints, most: int, monitor: Monitor) -> list[Floats]:
    """For each channel, (1, −a₁, −a₂, ...) of its autoregression, at the order that AIC likes."""
    filters = []
    for own in values.T:
        products, count = lagged_products(own[:, None], runs, most, monitor)
        scores = count * np.log(own_squares(products, most)[0]) + 2 * np.arange(most + 1)
        order = int(scores.argmin())
        filters.append(
            np.append(1, -np.linalg.solve(products[:order, :order], products[:order, -1]))
        )
    return filters


def innovations(values: Floats, runs: Ints, filters: list[Floats]) -> tuple[Floats, Ints]:
    """What each channel's past does not predict, 0 where it has too little; and the new runs."""
    residuals = [np.convolve(v, f)[: len(v)] for v, f in zip(values.T, filters, strict=True)]
    runs = (runs + 1 - max(map(len, filters))).clip(-1)
    return np.column_stack(residuals) * (runs >= 0)[:, None], runs


def bartlett_factors(centred: Floats, stretch: int) -> Floats:
    """For each pair: how many times autocorrelation multiplies the variance of their correlation,
    if they are independent. ``stretch`` is the longest unbroken one.
    """
    from scipy.fft import irfft, next_fast_len, rfft

    reach = min(stretch // 2, max(len(centred) // 10, 2), 500)
    size = next_fast_len(len(centred) + reach, real=True)
    own = irfft(np.abs(rfft(centred, size, axis=0)) ** 2, size, axis=0)[: reach + 1]
    own = own[1:] / own[0].clip(1e-300)
    return np.asarray((1 + 2 * own.T @ own).clip(1))
