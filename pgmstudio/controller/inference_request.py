"""The frozen request that goes to the inference thread, and the frozen response."""

import time
from dataclasses import dataclass, replace
from functools import cached_property

from pgmstudio.engine.core.errors import StudioError
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.inference.answer import Answer, Explanations, ImpossibleEvidenceError
from pgmstudio.engine.inference.compiled import CompiledModel
from pgmstudio.engine.inference.map_queries import EXPLAINING_METHODS
from pgmstudio.engine.inference.options import QueryOptions
from pgmstudio.engine.layout import projection
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.network import BayesianNetwork, Network
from pgmstudio.engine.model.undecided import Doubts, UndecidedArcsError, find_doubts

NO_TABLES = "A graph without tables. Bars appear once you edit a table or fit the graph to data."


@dataclass(frozen=True, eq=False)
class Request:
    """What live inference is asked: a model with its evidence, and how to answer."""

    model: Network
    #: The budget in MB.
    memory: float
    #: Also find the most probable explanation.
    explain: bool = False

    @property
    def options(self) -> QueryOptions:
        """The model's own settings for inference, with the user's limit on memory."""
        return QueryOptions(**self.model.inference, memory=self.memory)

    @property
    def explaining_options(self) -> QueryOptions:
        """Samplers find no explanation, so the default method stands in for them."""
        can_explain = self.options.method in EXPLAINING_METHODS
        return self.options if can_explain else QueryOptions(memory=self.memory)

    @property
    def is_only_graph(self) -> bool:
        """Whether the model is a causal graph without tables, for which nothing is inferred."""
        return projection.is_only_graph(self.model)

    @cached_property
    def doubts(self) -> Doubts:
        """What undecided arcs and hidden causes leave open under the entered findings."""
        return find_doubts(self.model, self.model.evidence)

    def asks_the_same_as(self, other: "Request") -> bool:
        """Return whether both ask one question. Moving or colouring nodes does not change it."""
        return (
            self.model.shares_tables(other.model)
            and self.model.evidence == other.model.evidence
            and self.model.diagram.arcs == other.model.diagram.arcs
            and self.model.causality.hidden_causes == other.model.causality.hidden_causes
            and self.model.causality.marks == other.model.causality.marks
            and self.is_only_graph == other.is_only_graph
            and (self.options, self.explain) == (other.options, other.explain)
        )


@dataclass(frozen=True, eq=False)
class Beliefs:
    """The answer to a request, or the reason why there is none."""

    request: Request
    answer: Answer | None = None
    #: The answer without evidence.
    prior: Answer | None = None
    explanations: Explanations | None = None
    #: Why there is no answer, or no explanation.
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
        self._prior: Answer | None = None

    def respond(self, request: Request, monitor: Monitor) -> Beliefs:
        """Answer a request. The posteriors go to the monitor before the prior and explanation."""
        model = request.model
        started = time.perf_counter()
        beliefs = Beliefs(request)
        try:
            compiled = self._compiled = self._compiled or CompiledModel(model)
            if not model.shares_tables(compiled.model):
                self._prior = None
            compiled.update(model)
            answer = compiled.query(model.evidence, monitor=monitor, **request.options.values)
            if answer.exact and not model.evidence:
                self._prior = answer
            beliefs = Beliefs(request, answer, self._prior, seconds=time.perf_counter() - started)
            if self._prior is None or request.explain:
                monitor.partial(lambda: replace(beliefs, final=False), now=True)
            silent = monitor.silent()
            self._prior = self._prior or compiled.query(monitor=silent, memory=request.memory)
            beliefs = replace(beliefs, prior=self._prior)
            if request.explain and model.nodes:
                options = request.explaining_options.values
                explanations = compiled.explain(model.evidence, monitor=silent, **options)
                beliefs = replace(beliefs, explanations=explanations)
        except ImpossibleEvidenceError as error:
            return Beliefs(request, error=str(error), conflict=tuple(error.conflict))
        except UndecidedArcsError:
            # The bar above the canvas names the arcs, and has the buttons.
            missing = "explanation" if beliefs.answer else "answer"
            return replace(beliefs, error=f"There is no {missing} until the arcs are settled.")
        except StudioError as error:
            return replace(beliefs, error=str(error))
        return beliefs


def warm_up(monitor: Monitor) -> None:
    """Load the kernels, or compile them on a first run, before the user's first question."""
    model = edits.add_variable(BayesianNetwork(), "A")
    CompiledModel(model).query(monitor=monitor)
