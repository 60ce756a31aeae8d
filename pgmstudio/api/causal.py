"""``pgm.causal``: what to adjust for, how large an effect is, and what would have been."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from pgmstudio.api._functions import declared_functions, find_function, python_function
from pgmstudio.api._warning import warn
from pgmstudio.engine.causal.counterfactuals.answer import Counterfactual
from pgmstudio.engine.causal.designs import NotIdentifiedError
from pgmstudio.engine.causal.effect import Effect
from pgmstudio.engine.causal.graph import CausalGraph
from pgmstudio.engine.causal.identification import Identification, minimal_sets
from pgmstudio.engine.model.network import Network, as_network
from pgmstudio.methods.adjustment import ADJUST
from pgmstudio.methods.counterfactuals import COUNTERFACTUAL
from pgmstudio.methods.effect import EFFECT

__all__ = [
    "Counterfactual",
    "Effect",
    "Identification",
    "NotIdentifiedError",
    "adjustment_sets",
    "counterfactual",
    "effect",
    "identify",
]

identify: Callable[..., Identification] = python_function(ADJUST)
effect: Callable[..., Effect] = python_function(EFFECT)
counterfactual: Callable[..., Counterfactual] = python_function(COUNTERFACTUAL)


def adjustment_sets(
    model: Network,
    treatment: str | Iterable[str],
    outcome: str | Iterable[str],
    unobserved: str | Iterable[str] = (),
    *,
    direct: bool = False,
    most: int = 1000,
) -> list[set[str]]:
    """Return the minimal adjustment sets: ``[]`` if there is none, ``[set()]`` if none is needed.

    They are for the total effect, or else the ``direct`` one, and the smallest comes first. Such
    sets can be exponentially many, so past ``most`` the list stops with a warning.
    """
    graph = CausalGraph.of(as_network(model, "adjustment_sets"), unobserved)
    sets, has_more = minimal_sets(graph, treatment, outcome, direct, most=most)
    if has_more:
        warn([f"There are more than {most:,} minimal sets. Raise most to get more."])
    return [set(names) for names in sets]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        return find_function(globals(), name)

    def __dir__() -> list[str]:
        return sorted({*__all__, *declared_functions(__name__)})
