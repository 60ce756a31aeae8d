"""Cutting into intervals the numbers that a normal distribution would misdescribe."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.model.cpds import GaussianCPD
from pgmstudio.engine.model.graph import ancestors
from pgmstudio.engine.relational import edits
from pgmstudio.engine.relational.families import Family, GroundFamilies
from pgmstudio.engine.relational.model import RelationalModel

#: A normal is unsuitable if it puts this share beyond the least or the greatest value.
_STRAY_SHARE = 0.06
_FEWEST_OBJECTS = 100
_OBJECTS_PER_CELL = 10
_FEWEST_INTERVALS = 3
_MOST_INTERVALS = 12


def with_skewed_numbers_cut(
    model: RelationalModel, kept: Collection[str], monitor: Monitor
) -> tuple[RelationalModel, list[str]]:
    """Return the fitted model with such attributes cut and their CPDs reset, and their names.

    Intervals cannot have continuous parents, so those are cut too.
    """
    parents: dict[str, list[str]] = {v.name: [] for v in model.variables if v.continuous}
    if not parents:
        return model, []
    fixed = {*kept, *filter(model.is_hidden, parents)}
    for chain, child in model.dependencies:
        source = chain.source(model.classes)
        if source in parents:
            parents[child].append(source)
            if child in kept:
                fixed.add(source)
    families = GroundFamilies(model, monitor).families
    intervals: dict[str, int] = {}
    for name in parents:
        cpd = model.template.nodes[name].cpd
        assert isinstance(cpd, GaussianCPD)
        above = ancestors(parents, [name])
        if fixed.isdisjoint(above) and _strays(families[name], cpd):
            for member in above:
                count = _interval_count(model, member, len(parents[member]))
                count = min(count, _interval_count(model, name, len(parents[name])))
                intervals[member] = min(count, intervals.get(member, count))

    changed = model
    for name, count in intervals.items():
        owner, column = model.owners[name]
        changed = edits.add_attribute(
            edits.ignore(changed, owner, column), owner, column, bins=count
        )
    for chain, child in model.dependencies:
        if child in intervals or chain.source(model.classes) in intervals:
            changed = edits.add_parent(changed, child, replace(chain, fallback=0.0))
    return replace(changed, classes=model.classes), [name for name in parents if name in intervals]


def _strays(family: Family, cpd: GaussianCPD) -> bool:
    """Return whether the fitted normals often give values beyond one end of all that were seen."""
    from scipy.special import ndtr

    if family.observed_count < _FEWEST_OBJECTS:
        return False
    numbers = family.numbers[family.objects[: family.observed_count]]
    rows = cpd.rows[family.positions[: family.observed_count]]
    means = (rows[:, :-1] * numbers[:, :-1]).sum(axis=1)
    below = ndtr((numbers[:, -1].min() - means) / rows[:, -1]).mean()
    above = ndtr((means - numbers[:, -1].max()) / rows[:, -1]).mean()
    return bool(max(below, above) > _STRAY_SHARE)


def _interval_count(model: RelationalModel, name: str, numeric_parents: int) -> int:
    """Return how many intervals an attribute and its numeric parents can each afford."""
    rows = np.prod([states for states in model.template.nodes[name].cpd.shape if states])
    cells = np.isfinite(model.values[name]).sum() / _OBJECTS_PER_CELL / rows
    return int(np.clip(cells ** (1 / (numeric_parents + 1)), _FEWEST_INTERVALS, _MOST_INTERVALS))
