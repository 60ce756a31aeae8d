"""What keeps a draft from being a finished model."""

from dataclasses import dataclass

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.model.network import InfluenceDiagram, Network
from pgmstudio.engine.model.potentials import Potential, potential_title


@dataclass(frozen=True)
class Problem:
    variable: str
    text: str
    row: int
    #: The variables of the potential at fault, if that is not the table of ``variable``.
    potential: tuple[str, ...] = ()
    #: It is in the variable's table for the later steps of a dynamic network.
    later: bool = False

    @property
    def subject(self) -> str:
        if self.later:
            return f"{self.variable}, later steps"
        return potential_title(self.potential) if self.potential else self.variable

    def __str__(self) -> str:
        return f"{self.subject}: {self.text}"


def node_problem(model: Network, name: str) -> Problem | None:
    fault = model.nodes[name].cpd.fault(model.parent_variables(name))
    return Problem(name, fault.text, fault.row) if fault else None


def potential_problem(model: Network, potential: Potential) -> Problem | None:
    if potential.table.is_positive:
        return None
    given, joined = (list(map(model.variable, n)) for n in (potential.given, potential.variables))
    fault, larger = potential.table.fault(given, joined[:-1]), len(joined) > 1
    if fault is None:
        return None
    return Problem(joined[0].name, fault.text, fault.row, potential.variables * larger)


def problems(model: Network) -> list[Problem]:
    """One problem for each CPD or potential that cannot be used."""
    of_nodes = (node_problem(model, name) for name in model.nodes)
    of_potentials = (potential_problem(model, p) for p in model.potentials.values())
    faults = (
        (n, own.table.fault(model.transition_parents(n))) for n, own in model.transitions.items()
    )
    later = (Problem(name, fault.text, fault.row, later=True) for name, fault in faults if fault)
    return list(filter(None, (*of_nodes, *of_potentials, *later)))


def require_sound(model: Network, use: str) -> None:
    """``use`` completes "A draft cannot"."""
    for problem in problems(model):
        raise StudioError(f"A draft cannot {use}. {problem}.")


def require_one_step(model: object, use: str) -> None:
    if not isinstance(model, Network) or model.transitions:
        advice = " Unroll it first." * isinstance(model, Network)
        raise StudioError(
            f"A {getattr(model, 'title', type(model).__name__)} cannot {use}.{advice}"
        )


def require_static(model: object, use: str) -> None:
    """Refuse whatever is not one distribution: a model of time, or one with decisions."""
    require_one_step(model, use)
    if isinstance(model, InfluenceDiagram):
        raise StudioError(f"A {model.title} cannot {use}.")


def require_finished(model: Network, use: str) -> None:
    """Refuse a draft, and a model of time."""
    require_static(model, use)
    require_sound(model, use)
