"""Putting newly learned nodes, whose states may differ, in the place of a network's own."""

from collections.abc import Mapping
from dataclasses import replace

from pgmstudio.engine.model.edits.evidence import map_evidence
from pgmstudio.engine.model.evidence import Evidence
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.node import Node


def with_refitted_nodes(model: Network, nodes: Mapping[str, Node]) -> Network:
    """Return the network with these nodes. Titles and descriptions stay.

    A variable whose states have changed loses its findings, and what was said of those states.
    """
    refitted = dict(model.nodes)
    changed = set()
    for name, node in nodes.items():
        old = model.variable(name)
        new = node.variable
        if new.states == old.states and new.bounds == old.bounds:
            variable = replace(old, summaries=new.summaries)
        else:
            changed.add(name)
            variable = replace(
                new, title=old.title, description=old.description, properties=old.properties
            )
        refitted[name] = replace(node, variable=variable)

    def kept(findings: Evidence) -> Evidence:
        return {name: finding for name, finding in findings.items() if name not in changed}

    return replace(map_evidence(model, kept), nodes=refitted)
