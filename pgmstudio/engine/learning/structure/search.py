"""What all searches share: the state of one that is under way, and what it ends with."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.learning.em import Trace
from pgmstudio.engine.learning.structure.problem import Arc, Parents, Problem
from pgmstudio.engine.learning.structure.scorer import STATISTICS, WORK, Scorer

STOPPED_BY_USER = "it was told to stop, with the best graph so far"

#: (seconds, statistics computed, best score)
HistoryPoint = tuple[float, int, float]


@dataclass(frozen=True)
class SearchResult:
    """The best graph that a search found."""

    graph: Parents
    #: NaN for a graph that cannot be scored.
    score: float
    #: Completes the sentence "It ended because ...".
    stopped: str
    history: Sequence[HistoryPoint] = ()
    notes: Sequence[str] = ()
    #: Arcs whose direction the data do not show, even if the graph's equivalence class has it.
    unsupported: frozenset[Arc] = frozenset()
    #: The edges that colliders would direct both ways.
    conflicts: Sequence[Arc] = ()


@dataclass
class Search:
    """A search under way: its scorer, how its best score has grown, and its notes for the user."""

    problem: Problem
    scorer: Scorer
    monitor: Monitor
    history: list[HistoryPoint] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    _started: float = field(default_factory=time.perf_counter)

    @property
    def work(self) -> int:
        """The work so far, in about nanoseconds.

        Limits use this count and not the clock, so that results do not depend on the machine.
        """
        return int(self.scorer.counters[WORK])

    def report(self, score: float, activity: str) -> bool:
        """Record a score and show progress. Return False once the user has asked to stop."""
        if score > -np.inf:
            best = score
            if self.history:
                _, _, previous_best = self.history[-1]
                best = max(score, previous_best)
            seconds = time.perf_counter() - self._started
            self.history.append((seconds, int(self.scorer.counters[STATISTICS]), best))
            self.monitor.partial(self._trace)
            activity += f": score {best:,.0f}"
        self.monitor.progress(None, activity)
        return not self.monitor.stopping

    def report_activity(self, activity: str) -> bool:
        """Show progress that has no score. Return False once the user has asked to stop."""
        return self.report(-np.inf, activity)

    def _trace(self) -> Trace:
        return Trace("Score", (tuple(score for _, _, score in self.history),))
