"""The arrays that the propagation kernels work on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pgmstudio.engine.core.arrays import Flags, Floats, Ints

#: How a cluster removes its variable. SUM works on probabilities, the others on their logs.
SUM, LOG_SUM, LOG_MAX = range(3)

#: More variables with a choice of states than this never fit in one cluster.
MAX_DIMENSIONS = 48


class View(NamedTuple):
    """The factor graph under one question's conditions."""

    values: Floats  # logs unless the mode is SUM
    ranges: Floats  # see FactorGraph.ranges
    sizes: Ints  # (variables,) states left
    left: Ints  # those states, at the start of each variable's run
    weighted: Flags  # (variables,) has weights other than 0 and 1
    active: Flags
    upstream: Flags
    mode: Ints  # (variables,)


class Store(NamedTuple):
    """Messages, kept between questions. Arrays other than the pool are per cluster.

    A message covers only the states left. The pool holds the weights of all states, then their
    marginals, then each cluster's message up and message down.
    """

    pool: Floats
    up: Ints
    down: Ints
    entries: Ints  # of the message
    log_scale: Floats  # what was divided out of the message up
    ranges: Floats  # (clusters, 2) bounds on the logs of its positive entries
    barren: Flags  # its message up is all ones, and is not computed
    stale: Flags  # its message up is out of date
    believed: Flags  # its marginal and its children's messages down are up to date


class Scratch(NamedTuple):
    """One thread's description of the cluster in hand. An operand is a table that meets in it."""

    dimension: Ints  # the cluster's variables that have a choice of states
    counter: Ints
    axis_of: Ints  # (variables,) position in dimension
    in_table: Flags  # (operands,) read from the values rather than the pool
    by_state: Flags  # (operands,) indexed by state rather than by rank among the states left
    read: Ints  # (operands,) where it starts, or -1
    write: Ints
    offset: Ints
    span: Ints  # (operands,) its entries within one block
    dense: Flags  # (operands,) those entries lie side by side in the block's own order
    stride: Ints  # (operands, dimensions)
    maps: NDArray[np.uint32]  # for each operand, where each entry of the block lies in it
    product: Floats
