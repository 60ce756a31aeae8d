"""Moving the bounds of interval states."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.model.cpds import TableCPD
from pgmstudio.engine.model.cpds.rows import normalised
from pgmstudio.engine.model.edits.structure import with_nodes
from pgmstudio.engine.model.edits.variables import set_states
from pgmstudio.engine.model.evidence import Do, Evidence
from pgmstudio.engine.model.network import BayesianNetwork, Node
from pgmstudio.engine.model.variable import Variable, interval_labels


def set_bounds(
    model: BayesianNetwork, name: str, bounds: Sequence[float], labels: Sequence[str] | None = None
) -> BayesianNetwork:
    """Tables are shared out by how the old and new intervals overlap.

    A finding stays only if its interval lies within a new one; otherwise it is retracted.
    """
    old, labels = model.variable(name), labels or interval_labels(bounds)
    if not old.bounds or old.bounds == tuple(bounds):
        by_position = [i if i < len(old.states) else None for i in range(len(labels))]
        return set_states(model, name, labels, by_position, bounds)
    new = Variable(name, tuple(labels), bounds=tuple(map(float, bounds)))
    overlap = _overlap(old.bounds, new.bounds)
    heirs = overlap.argmax(axis=1)
    origins = [
        int(o) if heirs[o] == n and overlap[o, n] else None
        for n, o in enumerate(overlap.argmax(axis=0))
    ]
    changed = set_states(model, name, labels, origins, bounds)
    nodes = []
    for member in (name, *model.children[name]):
        before, after = model.nodes[member], changed.nodes[member]
        if (
            isinstance(before.cpd, TableCPD)
            and not (before.cpd.values == before.cpd.values.flat[0]).all()
        ):
            if member == name:
                values = normalised(before.cpd.values @ np.nan_to_num(normalised(overlap)))
            else:
                axis = before.parents.index(name)
                mixed = np.tensordot(normalised(overlap.T), before.cpd.values, (1, axis))
                values = np.moveaxis(mixed, 0, axis)
            nodes.append(Node(after.variable, after.parents, TableCPD(values.round(15))))

    def follow(evidence: Evidence) -> Evidence:
        finding, kept = evidence.get(name), {n: f for n, f in evidence.items() if n != name}
        if isinstance(finding, str | Do):
            state = old.index(finding.state if isinstance(finding, Do) else finding)
            heir = int(heirs[state])
            if (
                new.bounds[heir] <= old.bounds[state]
                and old.bounds[state + 1] <= new.bounds[heir + 1]
            ):
                kept[name] = Do(labels[heir]) if isinstance(finding, Do) else labels[heir]
        return kept

    cases = {title: follow(case) for title, case in model.cases.items()}
    return replace(with_nodes(changed, *nodes), evidence=follow(model.evidence), cases=cases)


def _overlap(old: Sequence[float], new: Sequence[float]) -> Floats:
    """Shape (old intervals, new intervals). An open end reaches a little past every cut."""
    finite = np.unique([bound for bound in (*old, *new) if np.isfinite(bound)])
    step = float(np.diff(finite).mean()) if len(finite) > 1 else 1.0
    a, b = (np.clip(bounds, finite[0] - step, finite[-1] + step) for bounds in (old, new))
    lengths: Floats = np.minimum.outer(a[1:], b[1:]) - np.maximum.outer(a[:-1], b[:-1])
    return lengths.clip(0)
