"""What the models of time that are not networks have in common."""

from collections.abc import Sequence
from dataclasses import dataclass

from pgmstudio.engine.model.cpds.base import StateOrigins
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.standalone import Model, Standalone


@dataclass(frozen=True, eq=False, kw_only=True)
class TimeModel(Standalone):
    command = "track"


def origins_by_label(before: Sequence[str], after: Sequence[str]) -> StateOrigins:
    """By label; a new label in the place of one that has gone is that one renamed."""
    return [
        before.index(label)
        if label in before
        else at
        if before[at : at + 1] and before[at] not in after
        else None
        for at, label in enumerate(after)
    ]


def is_temporal(model: Model) -> bool:
    return bool(model.transitions) if isinstance(model, Network) else isinstance(model, TimeModel)
