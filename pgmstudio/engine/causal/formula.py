"""Formulas that give an effect from the distribution of the observed variables."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.formatting import listing

#: A formula's parts are shared, so its text can be exponentially longer than it. It is cut here.
MAX_TEXT_LENGTH = 2000


@dataclass(frozen=True)
class Conditional:
    """P(``names`` | ``given``) in the observed distribution."""

    names: tuple[str, ...]
    given: tuple[str, ...] = ()

    @cached_property
    def free(self) -> Set[str]:
        """The variables on whose values it depends."""
        return {*self.names, *self.given}


@dataclass(frozen=True, eq=False)
class Sum:
    """The sum of a product over the values of ``names``, which hide their namesakes outside."""

    names: tuple[str, ...]
    factors: tuple["Factor", ...]

    @cached_property
    def free(self) -> Set[str]:
        """The variables on whose values it depends."""
        return free_variables(self.factors).difference(self.names)


@dataclass(frozen=True, eq=False)
class Ratio:
    """One product divided by another."""

    above: tuple["Factor", ...]
    below: tuple["Factor", ...]

    @cached_property
    def free(self) -> Set[str]:
        """The variables on whose values it depends."""
        return free_variables((*self.above, *self.below))


Factor = Conditional | Sum | Ratio
Product = tuple[Factor, ...]


def free_variables(factors: Iterable[Factor]) -> set[str]:
    """Return the variables on whose values a product depends."""
    return set().union(*(factor.free for factor in factors))


def summed(names: Iterable[str], factors: Product) -> Product:
    """Return the sum of a product over some variables, with only what needs it under the sign."""
    left = []
    for name in names:
        fewer = _summed_to_one(name, factors)
        if fewer is None:
            left.append(name)
        else:
            factors = fewer
    if not left:
        return factors
    inside = tuple(factor for factor in factors if not factor.free.isdisjoint(left))
    outside = tuple(factor for factor in factors if factor.free.isdisjoint(left))
    if len(inside) == 1 and isinstance(inside[0], Sum):
        left += inside[0].names
        inside = inside[0].factors
    return (*outside, Sum(tuple(sorted(left)), inside))


def _summed_to_one(name: str, factors: Product) -> Product | None:
    """Return the product without P(name | ...), or ``None`` if the name occurs elsewhere too."""
    holders = [factor for factor in factors if name in factor.free]
    others = tuple(factor for factor in factors if name not in factor.free)
    only = holders[0] if len(holders) == 1 else None
    if isinstance(only, Conditional) and only.names == (name,):
        return others
    if isinstance(only, Sum) and (inner := _summed_to_one(name, only.factors)) is not None:
        return others + summed(only.names, inner)
    return None


def divided(above: Product, below: Product) -> Product:
    """Return the ratio of two products, without the factors that they share."""
    powers = Counter(above)
    powers.subtract(below)
    above = tuple(powers.elements())
    below = tuple((-powers).elements())
    return (Ratio(above, below),) if below else above


@dataclass(frozen=True)
class Formula:
    """P(``outcomes`` | do(``treatments``)) as a product. ``str`` gives it as text."""

    treatments: tuple[str, ...]
    outcomes: tuple[str, ...]
    factors: Product
    #: "no effect", "back door", "front door" or "general".
    kind: str = "general"
    #: The mediators that a direct effect also sets, and then averages over.
    held: tuple[str, ...] = ()
    #: Whether it leaves out the indirect paths without setting mediators, as a direct effect's
    #: adjustment does. Then it is not P(outcomes | do(treatments)).
    is_direct: bool = False

    @cached_property
    def variables(self) -> tuple[str, ...]:
        """The treatments, the outcomes, and then the other observed variables that it mentions."""

        @cache
        def mentioned(factor: Factor) -> Set[str]:
            if isinstance(factor, Conditional):
                return factor.free
            parts = factor.factors if isinstance(factor, Sum) else (*factor.above, *factor.below)
            return set().union(*map(mentioned, parts))

        ends = (*self.treatments, *self.outcomes)
        return (*ends, *sorted(set().union(*map(mentioned, self.factors)).difference(ends)))

    @cached_property
    def text(self) -> str:
        """The right-hand side. A variable that is summed over while it is in use gets a prime."""
        text = ""
        for piece in _pieces(self.factors, dict.fromkeys((*self.treatments, *self.outcomes), 0)):
            text += piece
            if len(text) > MAX_TEXT_LENGTH:
                return f"{text[:MAX_TEXT_LENGTH]} …"
        return text

    def __str__(self) -> str:
        if self.is_direct:
            ends = f"{', '.join(self.treatments)} on {', '.join(self.outcomes)}"
            if self.kind == "no effect":
                return f"There is no direct effect of {ends}."
            return f"Direct effect of {ends}: {self.text}"
        effect = f"P({', '.join(self.outcomes)} | do({', '.join((*self.treatments, *self.held))}))"
        if self.held:
            effect = f"Σ[{', '.join(self.held)}] P({', '.join(self.held)}) {effect}"
        return f"{effect} = {self.text}"

    def evaluate(self, joint: Floats, names: Sequence[str]) -> Floats:
        """Return P(outcomes | do(treatments)), with the axes (*treatments, *outcomes).

        ``joint`` has one axis for each of ``names``, and may hold counts. An entry is NaN if it
        needs a conditional whose condition never occurs.
        """
        if missing := [name for name in self.variables if name not in names]:
            raise StudioError(f"The formula needs {listing(missing)}.")
        axis = {name: position for position, name in enumerate(names)}

        def margin(kept: Iterable[str]) -> Floats:
            others = tuple(axis[name] for name in axis.keys() - kept)
            return np.asarray(joint.sum(others, keepdims=True), np.float64)

        def ratio(above: Floats, below: Floats) -> Floats:
            return above / np.where(below > 0, below, np.nan)

        def product(factors: Product) -> Floats:
            result = np.ones((1,) * joint.ndim)
            for values in map(value, factors):
                # What has no weight is not needed, so it may be undefined.
                result = np.where((result == 0) | (values == 0), 0.0, result * values)
            return result

        @cache
        def value(factor: Factor) -> Floats:
            if isinstance(factor, Conditional):
                return ratio(margin(factor.free), margin(factor.given))
            if isinstance(factor, Ratio):
                return ratio(product(factor.above), product(factor.below))
            axes = tuple(axis[name] for name in factor.names)
            return np.asarray(product(factor.factors).sum(axes, keepdims=True))

        ends = [axis[name] for name in (*self.treatments, *self.outcomes)]
        shape = [joint.shape[position] for position in ends]
        result = np.moveaxis(product(self.factors), ends, range(len(ends)))
        return np.broadcast_to(result.reshape(result.shape[: len(ends)]), shape).copy()


def _pieces(factors: Product, primes: Mapping[str, int]) -> Iterator[str]:
    """Yield the text of a product. ``primes`` has those of each variable that is in use."""

    def spelt(names: Iterable[str], primes: Mapping[str, int]) -> str:
        return ", ".join(name + "′" * primes[name] for name in names)

    if not factors:
        yield "1"
    # A sum reaches to the end of its product, so it needs no brackets if it comes last.
    ordered = sorted(factors, key=lambda factor: isinstance(factor, Sum))
    for position, factor in enumerate(ordered):
        yield " " if position else ""
        if isinstance(factor, Conditional):
            given = f" | {spelt(factor.given, primes)}" if factor.given else ""
            yield f"P({spelt(factor.names, primes)}{given})"
        elif isinstance(factor, Ratio):
            yield "(" if len(ordered) == 1 else "(("
            yield from _pieces(factor.above, primes)
            yield ") / ("
            yield from _pieces(factor.below, primes)
            yield ")" if len(ordered) == 1 else "))"
        else:
            inner = {**primes, **{name: primes.get(name, -1) + 1 for name in factor.names}}
            is_last = position == len(ordered) - 1
            yield f"{'' if is_last else '('}Σ[{spelt(factor.names, inner)}] "
            yield from _pieces(factor.factors, inner)
            yield "" if is_last else ")"


def back_door_formula(x: tuple[str, ...], y: tuple[str, ...], z: tuple[str, ...]) -> Formula:
    """Return the formula that adjusts for ``z``."""
    outcome = Conditional(y, (*x, *z))
    return Formula(x, y, (Sum(z, (outcome, Conditional(z))) if z else outcome,), "back door")


def front_door_formula(x: tuple[str, ...], y: tuple[str, ...], z: tuple[str, ...]) -> Formula:
    """Return the formula that follows the effect through the front-door set ``z``."""
    onward = Sum(x, (Conditional(y, (*x, *z)), Conditional(x)))
    return Formula(x, y, (Sum(z, (Conditional(z, x), onward)),), "front door")
