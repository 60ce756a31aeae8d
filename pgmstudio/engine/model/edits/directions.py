"""Settling the directions that learning left undecided."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing
from pgmstudio.engine.model.cpdag import PDAG, to_cpdag
from pgmstudio.engine.model.cpds import GaussianCPD
from pgmstudio.engine.model.diagram import ArcMark
from pgmstudio.engine.model.edits.reversal import reverse_arc
from pgmstudio.engine.model.edits.structure import reorder_parents, with_nodes
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.node import Node
from pgmstudio.engine.model.undecided import Arc


def accept_arcs(model: Network) -> Network:
    """Take every undecided arc to point as it is drawn, so that any intervention is answered.

    A partial ancestral graph loses its marks, so its only hidden causes are its two-headed arcs.
    """
    if model.causality.marks:
        model = replace(model, causality=replace(model.causality, marks={}))
    return settle_arcs(model, model.diagram.undecided)


def settle_arcs(model: Network, arcs: Iterable[Arc]) -> Network:
    """Say which way some undecided arcs point, each as ``(cause, effect)``.

    An arc that is drawn the other way is turned round, with any undecided ones that must turn with
    it, and the joint distribution stays. Arcs whose direction follows are settled too.
    """
    stated = _checked_arcs(model, arcs)
    if not model.diagram.undecided:
        return model
    marks = model.diagram.arcs
    decided = [arc for arc, mark in marks.items() if mark.style != "undecided"]
    turned = _turned(model, decided, stated)
    # An arc that was undecided although the others imply it stays so: a bootstrap doubted it.
    before = _implied(turned.arcs, decided)
    after = _implied(turned.arcs, decided + stated)
    compelled = to_cpdag(turned.arcs, decided + stated)
    settled = {*decided, *stated}
    new_marks = {}
    for arc in turned.arcs:
        follows = after.is_arc(*arc) and compelled.is_arc(*arc) and not before.is_arc(*arc)
        mark = marks.get(arc) or marks[arc[1], arc[0]]
        # A strength is measured given the child's other parents.
        is_same_family = set(turned.parents[arc[1]]) == set(model.parents[arc[1]])
        new_marks[arc] = ArcMark(
            "" if follows or arc in settled else "undecided",
            mark.confidence,
            mark.effect if is_same_family else None,
        )
    return replace(turned, diagram=replace(model.diagram, arcs=new_marks))


def _checked_arcs(model: Network, arcs: Iterable[Arc]) -> list[Arc]:
    undecided = set(model.diagram.undecided)
    stated: list[Arc] = []
    for arc in arcs:
        if not isinstance(arc, tuple | list) or len(arc) != 2:
            raise StudioError('Give the arcs as a list of pairs, such as [("Cause", "Effect")].')
        cause, effect = (model.variable(name).name for name in arc)
        if (effect, cause) in stated:
            raise StudioError(f"The arc between {cause} and {effect} is given both ways round.")
        if cause not in model.parents[effect] and (effect, cause) not in undecided:
            if effect not in model.parents[cause]:
                raise StudioError(f"There is no arc between {cause} and {effect}.")
            raise _cannot_turn([(cause, effect)], f"{effect} → {cause} is decided already.")
        stated.append((cause, effect))
    return stated


def _implied(arcs: list[Arc], known: list[Arc]) -> PDAG[str]:
    """Return the directions that follow from the known ones, without any other collider."""
    pattern = PDAG(arcs)
    for arc in known:
        pattern.orient(*arc)
    pattern.apply_meek_rules()
    return pattern


def _turned(model: Network, decided: list[Arc], stated: list[Arc]) -> Network:
    """Return the equivalent network that has the stated arcs, and is otherwise much as drawn."""
    against = [(cause, effect) for cause, effect in stated if cause not in model.parents[effect]]
    if not against:
        return model
    pattern = to_cpdag(model.arcs, decided + stated)
    for parent, child in model.arcs:
        if pattern.is_undirected(parent, child):
            pattern.orient(parent, child)
            pattern.apply_meek_rules(pattern.adjacent[parent] | pattern.adjacent[child])
    wrong = [arc for arc in model.arcs if not pattern.is_arc(*arc)]
    # Equivalent graphs are joined by reversals of covered arcs, which add none (Chickering 1995).
    while covered := next((arc for arc in wrong if _is_covered(model, *arc)), None):
        wrong.remove(covered)
        try:
            is_gaussian = all(isinstance(model.nodes[end].cpd, GaussianCPD) for end in covered)
            model = (_reverse_gaussian if is_gaussian else reverse_arc)(model, *covered)
        except StudioError as error:
            raise _cannot_turn(against, str(error)) from None
    if wrong or not set(stated) <= set(model.arcs):
        reason = "With the other directions, that makes a cycle or changes the independences."
        raise _cannot_turn(against, reason)
    return model


def _is_covered(model: Network, parent: str, child: str) -> bool:
    return set(model.parents[child]) == {parent, *model.parents[parent]}


def _reverse_gaussian(model: Network, parent: str, child: str) -> Network:
    """Turn a covered arc between two regressions round by Bayes' rule."""
    tail = model.nodes[parent]
    head = reorder_parents(model, child, [*tail.parents, parent]).nodes[child]
    assert isinstance(tail.cpd, GaussianCPD) and isinstance(head.cpd, GaussianCPD)
    # The last axis holds the intercept, the slopes and the deviation.
    tail_line, tail_deviation = np.split(tail.cpd.values, [-1], axis=-1)
    head_line, slope, head_deviation = np.split(head.cpd.values, [-2, -1], axis=-1)
    line = head_line + slope * tail_line
    deviation = np.hypot(head_deviation, slope * tail_deviation)
    gain = slope * (tail_deviation / deviation) ** 2
    head_rows = np.concatenate([line, deviation], axis=-1)
    tail_rows = np.concatenate(
        [tail_line - gain * line, gain, tail_deviation * head_deviation / deviation], axis=-1
    )
    cards = tail.cpd.shape[:-1]
    return with_nodes(
        model,
        Node(head.variable, tail.parents, GaussianCPD(head_rows, cards)),
        Node(tail.variable, (*tail.parents, child), GaussianCPD(tail_rows, (*cards, 0))),
    )


def _cannot_turn(arcs: list[Arc], reason: str) -> StudioError:
    wanted = listing(f"{cause} → {effect}" for cause, effect in arcs)
    return StudioError(
        f"This network cannot have {wanted}. {reason} Learn it again with the default score, and "
        "require the arcs that you know."
    )
