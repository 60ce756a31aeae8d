"""What keeps a draft from being a finished model."""

from dataclasses import dataclass

from pgmstudio.engine.model.network import BayesianNetwork


@dataclass(frozen=True)
class Problem:
    variable: str
    text: str
    row: int

    def __str__(self) -> str:
        return f"{self.variable}: {self.text}"


def problems(model: BayesianNetwork) -> list[Problem]:
    """One problem for each variable whose CPD cannot be used."""
    faults = ((n, node.cpd.fault(model.parent_variables(n))) for n, node in model.nodes.items())
    return [Problem(name, fault.text, fault.row) for name, fault in faults if fault]
