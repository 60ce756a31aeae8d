"""Choosing the order of a vector autoregression."""

import numpy as np

from pgmstudio.engine.connectivity.autoregression import lagged_products, own_squares
from pgmstudio.engine.connectivity.options import SignalOptions
from pgmstudio.engine.connectivity.recording import Recording
from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.monitor import Monitor

#: The most regressors that are looked at.
_MOST_SEARCHED = 2_000


def choose_order(
    recording: Recording, options: SignalOptions, notes: list[str], monitor: Monitor
) -> tuple[int, Floats]:
    """The criterion's order, raised while a single lag clearly remains unexplained.

    The criterion charges for a whole matrix at each lag, so with many channels it misses a few
    slow links and long memories; those would come back as false edges.
    """
    channels, runs = len(recording.names), recording.runs

    def highest(width: int) -> int:
        orders = range(1, min(options.max_order, max(_MOST_SEARCHED // channels, 1)) + 1)
        rows = [(runs >= order).sum() for order in orders]
        enough = (
            o
            for o, n in zip(orders, rows, strict=True)
            if n >= max(2 * width * (o + 1), rows[0] / 2)
        )
        return max(enough, default=0)

    most, scores = max(highest(2 if options.pairwise else channels), 1), np.zeros((0, 2))
    monitor.progress(None, "Choosing the order")
    products, count = lagged_products(recording.standardised, runs, most, monitor)
    if options.pairwise:
        order = _pairwise_order(products, most, count, options.criterion)
    else:
        factor = np.asarray(np.linalg.cholesky(products), np.float64)
        charge = np.log(count) if options.criterion == "bic" else 2.0
        rests = (factor[-channels:, lag * channels :] for lag in range(1, most + 1))
        fits = np.array([np.linalg.slogdet(rest @ rest.T / count)[1] for rest in rests])
        orders = np.arange(1, most + 1)
        scores = np.column_stack(
            [orders, fits + charge * (orders * channels + 1) * channels / count]
        )
        order, alone = int(scores[:, 1].argmin()) + 1, own_squares(products, most)
        while order < most and _falls_short(factor, alone, order, count):
            order += 1
    if order == most:
        cause = "the highest allowed" if order == options.max_order else "all that the data support"
        notes.append(f"The order is {cause}. If the signals remember longer, edges may be false.")
    return order, scores


def _pairwise_order(products: Floats, most: int, count: int, criterion: str) -> int:
    """The highest that any pair needs, after a charge for having looked at so many."""
    channels = len(products) // (most + 1)
    lags, order = np.arange(most) * channels, 1
    charges = 2 * (np.log(count) if criterion == "bic" else 2.0) * np.arange(most)
    charges[1:] += 4 * np.log(channels) * np.sqrt(np.arange(1, most))
    for target in range(channels):
        at = np.full((channels - 1, 2 * most + 1), most * channels + target)
        at[:, :-1:2], at[:, 1::2] = (
            lags + target,
            lags + np.delete(np.arange(channels), target)[:, None],
        )
        last = np.linalg.cholesky(products[at[:, :, None], at[:, None, :]])[:, -1] ** 2
        squares = np.cumsum(last[:, ::-1], axis=1)[:, ::-1][:, 2::2]
        order = max(order, int((count * np.log(squares) + charges).argmin(axis=1).max()) + 1)
    return order


def _falls_short(factor: Floats, alone: Floats, order: int, count: int) -> bool:
    channels = len(alone)
    rest = factor[order * channels :, order * channels :]
    later, residuals = rest[:-channels], rest[-channels:]
    squares = (residuals**2).sum(axis=1)
    shares = (later @ residuals.T) ** 2 / np.outer((later**2).sum(axis=1), squares)
    charge = np.log(count) + 2 * np.log(shares.size)
    if (count - order * channels) * shares.max() > charge:
        return True
    # Another channel may only stand in for this one's own longer past, by echoing it.
    own = (count * np.log(alone) + charge * np.arange(alone.shape[1])).argmin(axis=1)
    best = alone[np.arange(channels), own] / (count - own)
    as_good = count * np.log(best / (squares / (count - order * channels))) < charge
    return bool((as_good & (own > order)).any())
