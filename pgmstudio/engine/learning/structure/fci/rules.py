"""Zhang's (2008) rules for marking a PAG. His fifth to seventh are only for selection bias."""

from collections.abc import Callable, Iterable
from itertools import combinations

from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.learning.structure.problem import Arc
from pgmstudio.engine.model.causality import Mark
from pgmstudio.engine.model.graph import breadth_first

#: ``marks[a][b]`` is the mark at b of the link between a and b.
Marks = list[dict[int, Mark]]
#: Whether the second variable is a collider between the others, which have no link. It is ``None``
#: if the data do not say.
IsCollider = Callable[[int, int, int], bool | None]


def circles(size: int, links: Iterable[Arc]) -> Marks:
    """Return the links with a circle at every end."""
    marks: Marks = [{} for _ in range(size)]
    for a, b in sorted(links):
        marks[a][b] = "circle"
        marks[b][a] = "circle"
    return marks


def links_of(marks: Marks) -> list[Arc]:
    """Return each link once, with its lower end first."""
    return [(a, b) for a, around in enumerate(marks) for b in around if a < b]


def oriented(start: Marks, is_collider: IsCollider, monitor: Monitor) -> Marks:
    """Return the marks with all that follows from the colliders. Only circles are replaced."""
    rules = _Rules(start, is_collider)
    rules.mark_colliders()
    # The rules that search for paths wait until the cheap ones have nothing to add.
    stages = (rules.by_neighbours, rules.by_discriminating_path, rules.by_directed_paths)
    stage = 0
    while stage < len(stages):
        before = rules.changes
        for a, around in enumerate(rules.marks):
            monitor.check()
            for b in around:
                if rules.marks[b][a] == "circle":
                    stages[stage](a, b)
        stage = 0 if rules.changes > before else stage + 1
    return rules.marks


class _Rules:
    """Each rule tries to replace the circle at ``a`` of the link between ``a`` and ``b``."""

    def __init__(self, start: Marks, is_collider: IsCollider) -> None:
        self.marks = [dict(around) for around in start]
        self.changes = 0
        self._is_collider = is_collider
        #: For a step from one variable to another, where it goes on through an unshielded
        #: non-collider.
        self._onward: dict[Arc, list[int]] = {
            (a, b): [] for a, around in enumerate(start) for b in around
        }
        #: What :meth:`_descendants` has found since the last new arrowhead.
        self._reached: dict[Arc, set[int]] = {}

    def mark_colliders(self) -> None:
        """Rule 0: put arrowheads at the unshielded colliders."""
        for middle, around in enumerate(self.marks):
            for a, b in combinations(around, 2):
                verdict = None if b in self.marks[a] else self._is_collider(a, middle, b)
                if verdict:
                    self._point(a, middle)
                    self._point(b, middle)
                elif verdict is not None:
                    self._onward[a, middle].append(b)
                    self._onward[b, middle].append(a)

    def by_neighbours(self, a: int, b: int) -> None:
        """Rules 1, 2, 3 and 8."""
        marks = self.marks
        shared = [c for c in marks[a] if c in marks[b]]
        into_a = [c for c in shared if marks[c][a] == "arrow"]
        if any(marks[c][a] == "arrow" for c in self._onward[b, a]):
            self._direct(a, b)
        elif any(
            marks[b][c] == "arrow" and "tail" in (marks[c][b], marks[a][c]) for c in into_a
        ) or any(
            marks[c][b] == marks[d][b] == "circle" and d in self._onward[c, b]
            for c, d in combinations(into_a, 2)
        ):
            self._point(b, a)
        elif any(marks[c][a] == marks[b][c] == "tail" for c in shared):
            self._direct(a, b)

    def by_discriminating_path(self, a: int, b: int) -> None:
        """Rule 4: a path of colliders that are all parents of ``b`` leads to ``a``."""
        marks = self.marks

        def parents_facing(v: int) -> list[int]:
            return [c for c in marks[v] if marks[v][c] == "arrow" and marks[b].get(c) == "tail"]

        def earlier(v: int) -> list[int]:
            return [c for c in parents_facing(v) if marks[c][v] == "arrow"]

        for last in parents_facing(a):
            for collider in breadth_first(earlier, [last]):
                for first in marks[collider]:
                    if first == b or first in marks[b] or marks[first][collider] != "arrow":
                        continue
                    verdict = self._is_collider(first, a, b)
                    if verdict:
                        self._point(last, a)
                        self._point(b, a)
                        self._point(a, b)
                        return
                    if verdict is not None:
                        self._direct(a, b)
                        return

    def by_directed_paths(self, a: int, b: int) -> None:
        """Rules 9 and 10: an arrowhead at ``a`` would make it an ancestor of ``b`` all the same."""
        marks = self.marks
        if marks[a][b] != "arrow":
            return
        ends = {b, *(c for c in marks[b] if marks[b][c] == "tail")}
        steps = {c for c in marks[a] if marks[c][a] != "arrow"}
        paired = [c for c in steps if not steps.isdisjoint(self._onward[c, a])]
        leading = {c for c in paired if not ends.isdisjoint(self._descendants(a, c))}
        if any(leading.intersection(self._onward[c, a]) for c in leading):
            self._direct(a, b)

    def _descendants(self, a: int, b: int) -> set[int]:
        """Return what the uncovered, potentially directed paths that begin with this step reach."""
        marks = self.marks

        def onward(step: Arc) -> list[Arc]:
            last = step[1]
            return [(last, c) for c in self._onward[step] if marks[c][last] != "arrow"]

        if (a, b) not in self._reached:
            self._reached[a, b] = {last for _, last in breadth_first(onward, [(a, b)])}
        return self._reached[a, b]

    def _point(self, a: int, b: int) -> None:
        if self.marks[a][b] == "circle":
            self.marks[a][b] = "arrow"
            self.changes += 1
            self._reached.clear()

    def _direct(self, a: int, b: int) -> None:
        if self.marks[a][b] != "arrow":
            self._reached.clear()
        self.marks[b][a] = "tail"
        self.marks[a][b] = "arrow"
        self.changes += 1
