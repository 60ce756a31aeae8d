"""Decomposable scores with a cache of the families seen."""

from collections.abc import Sequence

import numpy as np

from pgmstudio.engine.core.arrays import Floats
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.learning import counts
from pgmstudio.engine.learning.dataset import Dataset

_SCORES = {"bic": counts.BIC, "bdeu": counts.BDEU}
_CELLS_PER_CALL = 20_000_000


class FamilyScores:
    """Natural logs; higher is better. The data must be complete."""

    def __init__(self, data: Dataset, score: str, ess: float, monitor: Monitor) -> None:
        self._data, self._score, self._ess = data, _SCORES[score], ess
        self._monitor = monitor
        self._cache: dict[tuple[int, frozenset[int]], float] = {}

    @property
    def variables(self) -> int:
        return len(self._data.variables)

    def family_score(self, child: int, parents: frozenset[int]) -> float:
        key = (child, parents)
        if key not in self._cache:
            self._cache[key] = float(self._compute(child, parents, [-1])[0])
        return self._cache[key]

    def with_each(self, child: int, parents: frozenset[int], candidates: Sequence[int]) -> Floats:
        """The family's score with each candidate added in turn."""
        keys = [(child, parents | {candidate}) for candidate in candidates]
        new = [i for i, key in enumerate(keys) if key not in self._cache]
        scores = self._compute(child, parents, [candidates[i] for i in new])
        self._cache.update(zip((keys[i] for i in new), scores.tolist(), strict=True))
        return np.array([self._cache[key] for key in keys])

    def _compute(self, child: int, parents: frozenset[int], candidates: list[int]) -> Floats:
        data, scores = self._data, np.empty(len(candidates))
        step = 1 + _CELLS_PER_CALL // data.rows
        for first in range(0, len(candidates), step):
            self._monitor.check()
            counts.score_extensions(
                data.codes,
                data.weights,
                data.cards,
                child,
                np.array(sorted(parents), np.int64),
                np.array(candidates[first : first + step], np.int64),
                self._score,
                self._ess,
                scores[first : first + step],
            )
        return scores
