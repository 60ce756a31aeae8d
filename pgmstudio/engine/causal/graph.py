"""The graph on which causal questions are asked, and the searches that they share."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from pgmstudio.engine.core.errors import StudioError, unknown_name
from pgmstudio.engine.model.causality import Ends, Pair
from pgmstudio.engine.model.graph import Links, chain_components
from pgmstudio.engine.model.network import Network
from pgmstudio.engine.model.problems import require_static
from pgmstudio.engine.model.variable import as_names

#: A link as it is drawn: from, to, and whether it has two heads. Then its ends are sorted.
Link = tuple[str, str, bool]

#: A search that only adds to an answer is repeated until it has passed about this many links.
_SPARE_WORK = 20_000
_MIN_TRIES = 12


@dataclass(frozen=True)
class CausalGraph:
    """Arcs that are read as causes, and what is hidden or unknown about them.

    ``CausalGraph({"Z": (), "T": ("Z",), "Y": ("Z", "T")})`` has only arcs. Every variable is a key.
    """

    parents: Links
    #: The two-headed arcs, each as a sorted pair.
    hidden_causes: Sequence[Pair] = ()
    unobserved: Set[str] = frozenset()
    #: The ends of the links of a partial ancestral graph, as in ``Causality``.
    marks: Mapping[Pair, Ends] = field(default_factory=dict)
    #: The arcs, as drawn, that may point the other way.
    undecided: Sequence[Pair] = ()

    @classmethod
    def of(cls, model: Network, unobserved: Iterable[str] = ()) -> Self:
        """Return a network's graph. These variables are unobserved, besides those marked so."""
        require_static(model, "be read for causes")
        if not model.is_directed:
            raise StudioError(
                f"A {model.title} cannot be read for causes, because an undirected edge does not "
                "say which of its ends is the cause."
            )
        causality = model.causality
        hidden = {model.variable(name).name for name in as_names(unobserved)}
        hidden.update(causality.named("unobserved"))
        # A part of a network keeps the diagram of the whole.
        undecided = sorted(set(model.diagram.undecided).intersection(model.arcs))
        return cls(
            model.parents,
            causality.hidden_causes,
            frozenset(hidden),
            causality.marks,
            () if causality.marks else undecided,
        )

    @property
    def is_ancestral(self) -> bool:
        """Whether it is a partial ancestral graph, in which even an arc may hide a common cause."""
        return bool(self.marks)

    @cached_property
    def children(self) -> Links:
        """The names of each variable's children."""
        children: dict[str, list[str]] = {name: [] for name in self.parents}
        for child, parents in self.parents.items():
            for parent in parents:
                children[parent].append(child)
        return children

    @cached_property
    def siblings(self) -> Links:
        """The names that two-headed arcs join to each variable."""
        siblings: dict[str, list[str]] = {name: [] for name in self.parents}
        for a, b in self.hidden_causes:
            siblings[a].append(b)
            siblings[b].append(a)
        return siblings

    @cached_property
    def undecided_set(self) -> Set[Pair]:
        """The undecided arcs, for looking up."""
        return frozenset(self.undecided)

    @cached_property
    def observed(self) -> Set[str]:
        """The variables that are not unobserved."""
        return self.parents.keys() - self.unobserved

    @cached_property
    def order(self) -> list[str]:
        """The names with every parent before its children."""
        return [component.members[0] for component in chain_components(self.parents, {})]

    @cached_property
    def spare_tries(self) -> int:
        """How many searches of the whole graph may go into something that is only good to have."""
        size = len(self.hidden_causes) + sum(len(above) + 1 for above in self.parents.values())
        return max(_MIN_TRIES, _SPARE_WORK // size)

    def checked(self, names: Iterable[str]) -> tuple[str, ...]:
        """Return the names, each once. Raises for one that is not in the graph."""
        names = as_names(names)
        for name in names:
            if not isinstance(name, str) or name not in self.parents:
                raise unknown_name("There is no variable", str(name), self.parents)
        return tuple(dict.fromkeys(names))

    def without_arcs(self, arcs: Iterable[Pair]) -> Self:
        """Return the graph without these arcs."""
        parents = dict(self.parents)
        for parent, child in arcs:
            parents[child] = [other for other in parents[child] if other != parent]
        return replace(self, parents=parents)

    def without_arcs_from(self, names: Iterable[str]) -> Self:
        """Return the graph in which these variables cause nothing."""
        return self.without_arcs((name, child) for name in names for child in self.children[name])

    def connected(
        self,
        starts: Iterable[str],
        given: Set[str],
        *,
        colliders: Set[str] | None = None,
        within: Set[str] | None = None,
    ) -> set[str]:
        """Return the starts and all that open paths lead to, with the given variables they meet.

        This is Bayes-Ball, a whole front at a time. A path passes a collider that is among the
        ``colliders``, by default the given ones, and stays ``within`` a set of ancestors.
        """
        colliders = given if colliders is None else colliders
        rising = set(starts)
        falling = set(rising)
        reached = set(rising)
        risen: set[str] = set()
        fallen: set[str] = set()
        while rising or falling:
            risen |= rising
            fallen |= falling
            by_tail = linked(self.parents, rising)
            by_head = linked(self.children, falling) | linked(self.siblings, rising)
            if within is not None:
                by_head &= within
            met = by_tail | by_head
            reached |= met
            rising = ((by_tail - given) | (by_head & colliders)) - risen
            falling = met - given - fallen
        return reached


def linked(links: Links, names: Iterable[str]) -> set[str]:
    """Return all that one link leads to from any of the names."""
    return set().union(*map(links.__getitem__, names))


def reach(links: Links, starts: Iterable[str], avoiding: Collection[str] = ()) -> set[str]:
    """Return the starts, and all that they lead to without entering what is to be avoided."""
    front = set(starts)
    reached = set(front)
    barred = set(avoiding)
    while front:
        front = linked(links, front) - reached - barred
        reached |= front
    return reached
