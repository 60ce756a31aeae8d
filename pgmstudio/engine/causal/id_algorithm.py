"""General identification: the ID algorithm (Tian and Pearl 2002; Shpitser and Pearl 2006).

A district is a group of observed variables that hidden causes join. Q[S] is the distribution of S
when all else is set. An effect is a sum over the Q of some districts, and each of those comes from
the observed distribution by turns of summing out and of splitting into districts.

The searches pass through unobserved variables. That gives the answers of the latent projection,
without its arc for every two children of a hidden cause.
"""

from collections import deque
from collections.abc import Iterator, Set
from dataclasses import dataclass

from pgmstudio.engine.causal.formula import (
    Conditional,
    Formula,
    Product,
    Sum,
    divided,
    free_variables,
    summed,
)
from pgmstudio.engine.causal.graph import CausalGraph, linked, reach
from pgmstudio.engine.model.graph import breadth_first

#: The work of writing a formula grows with the square of its variables, and its depth with them.
MAX_FORMULA_VARIABLES = 150
#: Up to here, the formula over all the variables is written too, in case it is the shorter one.
_FEW_VARIABLES = 20


@dataclass(frozen=True)
class Hedge:
    """Proof that no formula exists: a district with treatments, all of which leads to ``core``."""

    district: Set[str]
    core: Set[str]


class _Problem:
    """The effect of ``x`` on ``y``, when only the ``observed`` variables may be used."""

    def __init__(self, graph: CausalGraph, x: Set[str], y: Set[str], observed: Set[str]) -> None:
        self._graph = graph
        self._observed = reach(graph.parents, y) & observed
        self._y = y
        #: What still leads to the outcomes once the treatments are set.
        self._active = self._ancestors(y, self._observed - x)
        self._districts = list(self._split(self._observed))

    def _ancestors(self, names: Set[str], among: Set[str]) -> set[str]:
        return reach(self._graph.parents, names, self._observed - among) & among

    def _split(self, names: Set[str]) -> Iterator[set[str]]:
        """Yield the districts of the graph over these variables."""
        graph = self._graph
        members = reach(graph.parents, names, self._observed)
        hidden = members - names
        while members:
            front = {members.pop()}
            district = set(front)
            while front:
                above = linked(graph.parents, front) & hidden
                below = linked(graph.children, front & hidden)
                front = (above | below | linked(graph.siblings, front)) & members
                members -= front
                district |= front
            yield district - hidden

    def _narrowings(
        self, core: Set[str], district: Set[str]
    ) -> Iterator[tuple[Set[str], Set[str]]]:
        """Yield the core's ancestors in the district, then its district among those, and so on."""
        while district != core:
            ancestors = self._ancestors(core, district)
            if ancestors == district:
                return
            district = next(part for part in self._split(ancestors) if core <= part)
            yield ancestors, district

    def _cores(self) -> list[tuple[Set[str], Set[str]]]:
        """Return each district whose Q is needed, with the observed district that holds it."""
        district_of = {name: district for district in self._districts for name in district}
        cores = sorted(self._split(self._active), key=min)
        return [(core, district_of[min(core)]) for core in cores]

    def hedge(self) -> Hedge | None:
        """Return what stands in the way of a formula, if anything does."""
        for core, district in self._cores():
            last = district
            for _, last in self._narrowings(core, district):  # noqa: B007
                pass
            if last != core:
                return Hedge(last, core)
        return None

    def product(self) -> Product:
        """Return the effect. There must be no hedge."""
        order = [name for name in self._graph.order if name in self._observed]
        backwards = order[::-1]
        conditionals: dict[str, Conditional] = {}
        factors: Product = ()
        for core, district in self._cores():
            for name in district - conditionals.keys():
                conditionals[name] = self._conditional(name, set(order[: order.index(name)]))
            q: Product = tuple(conditionals[name] for name in backwards if name in district)
            for ancestors, smaller in self._narrowings(core, district):
                q = summed([name for name in backwards if name in district - ancestors], q)
                q = _part(q, [name for name in backwards if name in ancestors], smaller)
                district = smaller
            factors += q
        return summed([name for name in backwards if name in self._active - self._y], factors)

    def _conditional(self, name: str, earlier: Set[str]) -> Conditional:
        """Return P(name | earlier), without the variables that the others separate from it."""
        ancestors = reach(self._graph.parents, [name, *earlier])
        given = self._graph.connected([name], earlier, within=ancestors) & earlier
        return Conditional((name,), tuple(sorted(given)))


def _part(q: Product, backwards: list[str], district: Set[str]) -> Product:
    """Return Q of one district, from Q of these variables: the product of its conditionals."""
    above: Product = ()
    below: Product = ()
    is_inside = False
    # Along a run of the district's members, all margins but the first and the last cancel.
    for name in backwards:
        if name in district and not is_inside:
            above += q
        elif name not in district and is_inside:
            below += q
        is_inside = name in district
        q = summed([name], q)
    # The sum over all of them is 1, so a run that ends here needs no divisor.
    return divided(above, below)


def find_hedge(graph: CausalGraph, x: Set[str], y: Set[str]) -> Hedge | None:
    """Return why the effect of ``x`` on ``y`` has no formula, or ``None`` if it has one."""
    return _Problem(graph, x, y, graph.observed).hedge()


def general_formula(
    graph: CausalGraph, x: tuple[str, ...], y: tuple[str, ...], held: tuple[str, ...] = ()
) -> Formula | None:
    """Return a formula for an effect that has no hedge, or ``None`` if it would be too long.

    The variables that are ``held`` are set too, and then averaged over.
    """
    forced = {*x, *held}
    relevant = (reach(graph.parents, y) & graph.observed) | forced
    choices = [_needed_variables(graph, forced, set(y), relevant)]
    if len(relevant) <= _FEW_VARIABLES:
        choices.append(relevant)
    formulas = []
    for observed in choices:
        if len(observed) <= MAX_FORMULA_VARIABLES:
            factors = _Problem(graph, forced, set(y), observed).product()
            # The value is the same whatever the spare variables are, so any average will do.
            spare = tuple(sorted(free_variables(factors) - forced - set(y)))
            for names in filter(None, (spare, held)):
                factors = (Sum(names, (Conditional(names), *factors)),)
            formulas.append(Formula(x, y, factors, held=held))
    return min(formulas, key=lambda formula: len(formula.text), default=None)


def _needed_variables(graph: CausalGraph, x: Set[str], y: Set[str], observed: Set[str]) -> Set[str]:
    """Leave out groups of variables, the farthest first, for as long as a formula remains."""

    def neighbours(name: str) -> list[str]:
        return sorted([*graph.parents[name], *graph.children[name], *graph.siblings[name]])

    spare = observed - x - y
    waiting = deque([[name for name in breadth_first(neighbours, sorted(x | y)) if name in spare]])
    for _ in range(graph.spare_tries):
        if not waiting:
            break
        group = waiting.popleft()
        fewer = observed - set(group)
        if _Problem(graph, x, y, fewer).hedge() is None:
            observed = fewer
        elif len(group) > 1:
            near = max(1, len(group) // 4)
            waiting += [group[near:], group[:near]]
    return observed
