"""The frozen request that goes to the inference thread, and the frozen response."""

import time
from dataclasses import dataclass

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.inference.answer import Answer, ImpossibleEvidenceError
from pgmstudio.engine.inference.compiled import CompiledModel
from pgmstudio.engine.model.network import BayesianNetwork


@dataclass(frozen=True, eq=False)
class Request:
    model: BayesianNetwork

    def asks_the_same_as(self, other: "Request") -> bool:
        """Moving or colouring nodes changes the model but not the question."""
        mine, theirs = self.model, other.model
        return mine.nodes is theirs.nodes and mine.evidence == theirs.evidence


@dataclass(frozen=True, eq=False)
class Beliefs:
    request: Request
    answer: Answer | None = None
    #: Why there is no answer.
    error: str = ""
    #: The variables whose findings cannot hold together.
    conflict: tuple[str, ...] = ()
    seconds: float = 0.0
    #: False while more is on its way.
    final: bool = True


class Reasoner:
    """Holds one document's compiled model. Used by one worker at a time."""

    def __init__(self) -> None:
        self._compiled: CompiledModel | None = None

    def respond(self, request: Request, monitor: Monitor) -> Beliefs:
        started = time.perf_counter()
        try:
            compiled = self._compiled = self._compiled or CompiledModel(request.model)
            compiled.update(request.model)
            answer = compiled.query(request.model.evidence, monitor=monitor)
        except ImpossibleEvidenceError as error:
            return Beliefs(request, error=str(error), conflict=tuple(error.conflict))
        except StudioError as error:
            return Beliefs(request, error=str(error))
        return Beliefs(request, answer, seconds=time.perf_counter() - started)
