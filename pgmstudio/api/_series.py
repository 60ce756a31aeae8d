"""Models of time, and networks from signals."""

from collections.abc import Iterable
from typing import Any

from pgmstudio.api._warning import warn
from pgmstudio.engine.connectivity.graphs import Connectivity
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.learning.fitted import Fitted
from pgmstudio.engine.model.standalone import Model
from pgmstudio.engine.temporal import following
from pgmstudio.engine.temporal.dynamic import learning as dynamic
from pgmstudio.engine.temporal.hidden import classifier as by_class
from pgmstudio.engine.temporal.hidden import fitting as hidden
from pgmstudio.engine.temporal.linear import fitting as linear
from pgmstudio.engine.temporal.sequences import from_values
from pgmstudio.engine.temporal.tracks import Track
from pgmstudio.methods import networks
from pgmstudio.methods.origins import recorded


def track(
    model: Model,
    data: following.Data | None = None,
    *,
    monitor: Monitor = UNWATCHED,
    **options: Any,
) -> Track:
    """Filter, smooth or predict sequences; without ``data``, the one saved with the model."""
    found = following.track(model, data, following.TrackOptions.checked(**options), monitor)
    warn(found.notes)
    return found


def learn_hmm(
    data: Table | Iterable[object], *, monitor: Monitor = UNWATCHED, **options: Any
) -> hidden.FittedHmm:
    """Fit a hidden Markov model to a table, or to one list of symbols or of floats."""
    table = data if isinstance(data, Table) else from_values({"Observed": list(data)}).table
    chosen = hidden.HmmOptions.checked(**options)
    return recorded(hidden.learn_hmm(table, chosen, monitor), "hmm", [table], chosen)


def learn_state_space(
    table: Table, *, monitor: Monitor = UNWATCHED, **options: Any
) -> linear.FittedStateSpace:
    """Fit a linear Gaussian system by EM."""
    chosen = linear.StateSpaceOptions.checked(**options)
    return recorded(
        linear.learn_state_space(table, chosen, monitor), "state-space", [table], chosen
    )


def learn_dynamic(table: Table, *, monitor: Monitor = UNWATCHED, **options: Any) -> Fitted:
    """Learn a dynamic network's arcs, within and between the steps, and its tables."""
    chosen = dynamic.DynamicOptions.checked(**options)
    return recorded(dynamic.learn_dynamic(table, chosen, monitor), "learn-dynamic", [table], chosen)


def classify_sequences(
    table: Table, target: str, *, monitor: Monitor = UNWATCHED, **options: Any
) -> by_class.TrainedSequences:
    """Train and cross-validate one Markov chain or HMM for each class."""
    chosen = by_class.SequenceClassOptions.checked(target=target, **options)
    return recorded(
        by_class.classify_sequences(table, chosen, monitor), "classify-sequences", [table], chosen
    )


def network(
    table: Table,
    *,
    groups: Table | None = None,
    coordinates: Table | None = None,
    monitor: Monitor = UNWATCHED,
    **options: Any,
) -> Connectivity:
    """A graph among the table's channels. Its ``notes`` say what was left out."""
    chosen = networks.NetworkOptions.checked(**options)
    return recorded(
        networks.infer_network(table, groups, coordinates, chosen, monitor),
        "network",
        [table, groups, coordinates],
        chosen,
    )


def view(
    found: Connectivity,
    groups: Table | None = None,
    coordinates: Table | None = None,
    **options: Any,
) -> Connectivity:
    """The same network at another ``frame``, ``q`` or ``threshold``, ``average`` or ``merged``."""
    chosen = networks.EdgeOptions.checked(**options)
    return networks.viewed(networks.annotated(found, groups, coordinates, chosen.group_by), chosen)
