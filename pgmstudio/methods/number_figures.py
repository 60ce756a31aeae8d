"""The figures by which a number is read: moments, percentiles, tails and the exceedance curve."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import scaled_digits
from pgmstudio.engine.core.numbers import format_number
from pgmstudio.engine.inference.answer import Answer
from pgmstudio.engine.inference.density import Density
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.node import Node
from pgmstudio.methods.results import Curve, CurveBlock, TableBlock

#: An exceedance curve ends at this probability.
_LEAST_EXCEEDANCE = 1e-5
_CURVE_POINTS = 101

_NEGLIGIBLE = 1e-13


@dataclass(frozen=True)
class Reading:
    """Which figures to give. Levels are percentages."""

    percentiles: Sequence[float] = (5, 50, 95)
    shortfalls: Sequence[float] = (95,)
    #: For each variable, the values x of P(X > x).
    thresholds: Mapping[str, Sequence[float]] = field(default_factory=dict)
    #: Whether to list the points of the exceedance curves.
    curves: bool = False

    def __post_init__(self) -> None:
        for level in (*self.percentiles, *self.shortfalls):
            if not 0 < level < 100:
                raise StudioError(f"A level is a percentage between 0 and 100, not {level:g}.")

    def labels(self, name: str) -> list[str]:
        """Return the names of a variable's :meth:`figures`."""
        return [
            "mean",
            "deviation",
            *(f"{format_number(level)}%" for level in self.percentiles),
            *(f"shortfall {format_number(level)}" for level in self.shortfalls),
            *(f"P(> {format_number(value)})" for value in self.thresholds.get(name, ())),
        ]

    def figures(self, node: Node, density: Density) -> dict[str, float]:
        """Return the figures by their labels."""
        name = node.variable.name
        values = [
            density.mean,
            density.deviation,
            *(density.quantile(level / 100) for level in self.percentiles),
            # The worst outcomes of a utility are its lowest.
            *(density.shortfall(level / 100, node.kind == "utility") for level in self.shortfalls),
            *(density.exceedance(value) for value in self.thresholds.get(name, ())),
        ]
        return dict(zip(self.labels(name), values, strict=True))

    def summary(self, node: Node, density: Density) -> dict[str, Any]:
        """Return the figures as ``--json`` gives them."""
        figures = self.figures(node, density)
        summary: dict[str, Any] = {"mean": density.mean, "deviation": density.deviation}
        for key, template, numbers in (
            ("percentiles", "{}%", self.percentiles),
            ("shortfalls", "shortfall {}", self.shortfalls),
            ("exceedances", "P(> {})", self.thresholds.get(node.variable.name, ())),
        ):
            summary[key] = {
                text: figures[template.format(text)] for text in map(format_number, numbers)
            }
        if self.curves:
            curve = exceedance_curve("", density)
            summary["curve"] = {"values": curve.x.tolist(), "exceedances": curve.y.tolist()}
        return summary


USUAL_READING = Reading()


def figure_text(number: float, digits: int, spread: float = 0.0) -> str:
    """Return a number in this many digits at the default precision, with k, M or G if large.

    What is negligible beside the ``spread`` of its distribution is a rounding error, and reads 0.
    """
    if abs(number) < _NEGLIGIBLE * spread:
        return "0"
    rounded = float(f"{number:.{scaled_digits(digits)}g}") + 0.0
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(rounded) < 1e12:
            return f"{rounded / size:.10g}{suffix}"
    return f"{rounded:,.10g}"


def is_numeric(node: Node) -> bool:
    """Return whether a node is continuous, or has states that stand for numbers."""
    return node.variable.continuous or bool(node.variable.state_numbers)


def density_of(node: Node, answer: Answer) -> Density | None:
    """Return the distribution of a numeric node, if the answer has one that fits it."""
    variable = node.variable
    if (
        variable.state_numbers
        and tuple(answer.posteriors.get(variable.name, ())) == variable.states
    ):
        return Density.of_states(variable, answer.posteriors[variable.name])
    return answer.densities.get(variable.name)


def densities_of(model: Network, answer: Answer) -> dict[str, Density]:
    """Return the distribution of each numeric variable in an answer."""
    densities = {name: density_of(node, answer) for name, node in model.nodes.items()}
    return {name: density for name, density in densities.items() if density}


def exceedance_curve(label: str, density: Density) -> Curve:
    """Return P(X > x) from near 1 down to the far tail, without the zeros that no log axis has."""
    low, high = density.quantile([0.001, 1 - _LEAST_EXCEEDANCE])
    # A point on each side of a jump keeps it upright.
    jumps = np.flatnonzero((density.deviations == 0) & (density.weights > 0))
    steps = density.means[jumps[np.argsort(-density.weights[jumps])[:_CURVE_POINTS]]]
    # The squares crowd the points towards the body of a long-tailed distribution.
    spaced = low + (high - low) * np.linspace(0, 1, _CURVE_POINTS) ** 2
    values = np.unique([*spaced, *steps, *np.nextafter(steps, -np.inf)])
    chances = density.exceedance(values)
    is_shown = chances >= _LEAST_EXCEEDANCE / 2
    return Curve(label, values[is_shown], chances[is_shown])


def exceedance_block(name: str, densities: Mapping[str, Density]) -> CurveBlock:
    """Return the plot of one variable's exceedance curves, given by their labels."""
    curves = [exceedance_curve(label, density) for label, density in densities.items()]
    return CurveBlock(f"Exceedance of {name}", name, "Chance of more", curves, log_y=True)


def curve_table(block: CurveBlock, caveat: str) -> TableBlock:
    """Return the points of a plot of exceedance curves."""
    rows = [
        [curve.label or block.x_title, x, y]
        for curve in block.curves
        for x, y in zip(curve.x.tolist(), curve.y.tolist(), strict=True)
    ]
    return TableBlock(block.title, ("Curve", "x", "P(> x)"), rows, caveat=caveat)
