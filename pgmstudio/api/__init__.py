"""The Python interface, used as ``import pgmstudio as pgm``. Imports no Qt.

The function of each method is made from its declaration in ``pgmstudio.methods``. The modules of
this package name those functions for readers and type checkers. One that they do not name is
found in the catalogue when it is first used.
"""

from typing import TYPE_CHECKING, Any

from pgmstudio.api import analysis, causal
from pgmstudio.api._connectivity import network, node_table, view
from pgmstudio.api._functions import declared_functions, find_function
from pgmstudio.api._genes import bicluster, modules, motifs
from pgmstudio.api._learning import (
    classify,
    cluster,
    evaluate,
    fit,
    impute,
    judge,
    learn_structure,
    predict,
    rank_by_surprise,
    recommend,
    refit,
    score,
    suggest,
    suggest_arcs,
    telling_features,
    validate,
)
from pgmstudio.api._models import (
    compare_cases,
    compare_networks,
    compile,
    decomposition,
    interpolate,
    load,
    moralise,
    read_evidence,
    read_table,
    sample,
    save,
    template,
    to_bayesian,
    triangulate,
    write_evidence,
    write_table,
)
from pgmstudio.api._relational import collective, ground, learn_relational, schema
from pgmstudio.api._temporal import (
    classify_sequences,
    learn_dynamic,
    learn_hmm,
    learn_state_space,
    track,
    unroll,
)
from pgmstudio.engine.analysis.grid_image import picture
from pgmstudio.engine.connectivity.estimate import edge_curves
from pgmstudio.engine.connectivity.glasso import condition, precision_matrix
from pgmstudio.engine.connectivity.model import Connectivity
from pgmstudio.engine.core.errors import (
    Cancelled,
    FileError,
    StudioError,
    StudioWarning,
    TooLargeError,
    UnknownNameError,
)
from pgmstudio.engine.core.monitor import Monitor
from pgmstudio.engine.core.resources import SAMPLES
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.inference.answer import (
    Answer,
    Density,
    Explanations,
    ImpossibleEvidenceError,
    Joint,
)
from pgmstudio.engine.inference.compiled import CompiledModel
from pgmstudio.engine.learning.classification.explain_case import CaseReader
from pgmstudio.engine.learning.recommendation.suggestions import Adviser
from pgmstudio.engine.model import edits
from pgmstudio.engine.model.cpds import (
    DeterministicCPD,
    EquationCPD,
    GaussianCPD,
    NoisyMaxCPD,
    OrdinalCPD,
    RankedCPD,
    SoftmaxCPD,
    TableCPD,
    TreeCPD,
)
from pgmstudio.engine.model.cpds.tree import Split
from pgmstudio.engine.model.edits.directions import accept_arcs, settle_arcs
from pgmstudio.engine.model.equations.syntax import EquationError
from pgmstudio.engine.model.evidence import Between, Do, Likelihood, Not
from pgmstudio.engine.model.graph import CycleError
from pgmstudio.engine.model.grids import segmentation
from pgmstudio.engine.model.network import (
    BayesianNetwork,
    ChainGraph,
    DynamicNetwork,
    InfluenceDiagram,
    MarkovNetwork,
    Network,
)
from pgmstudio.engine.model.problems import problems
from pgmstudio.engine.model.undecided import UndecidedArcsError
from pgmstudio.engine.model.variable import Variable, continuous_variable, interval_variable
from pgmstudio.engine.relational import edits as relations
from pgmstudio.engine.relational.model import RelationalModel
from pgmstudio.engine.temporal.hmm.model import HiddenMarkovModel, hidden_markov
from pgmstudio.engine.temporal.result import Track
from pgmstudio.engine.temporal.state_space.model import StateSpaceModel, state_space
from pgmstudio.methods.sources import keeping_sources

__all__ = [
    "SAMPLES",
    "Adviser",
    "Answer",
    "BayesianNetwork",
    "Between",
    "Cancelled",
    "CaseReader",
    "ChainGraph",
    "CompiledModel",
    "Connectivity",
    "CycleError",
    "Density",
    "DeterministicCPD",
    "Do",
    "DynamicNetwork",
    "EquationCPD",
    "EquationError",
    "Explanations",
    "FileError",
    "GaussianCPD",
    "HiddenMarkovModel",
    "ImpossibleEvidenceError",
    "InfluenceDiagram",
    "Joint",
    "Likelihood",
    "MarkovNetwork",
    "Monitor",
    "Network",
    "NoisyMaxCPD",
    "Not",
    "OrdinalCPD",
    "RankedCPD",
    "RelationalModel",
    "SoftmaxCPD",
    "Split",
    "StateSpaceModel",
    "StudioError",
    "StudioWarning",
    "Table",
    "TableCPD",
    "TooLargeError",
    "Track",
    "TreeCPD",
    "UndecidedArcsError",
    "UnknownNameError",
    "Variable",
    "accept_arcs",
    "analysis",
    "bicluster",
    "causal",
    "classify",
    "classify_sequences",
    "cluster",
    "collective",
    "compare_cases",
    "compare_networks",
    "compile",
    "condition",
    "continuous_variable",
    "decomposition",
    "edge_curves",
    "edits",
    "evaluate",
    "fit",
    "ground",
    "hidden_markov",
    "impute",
    "interpolate",
    "interval_variable",
    "judge",
    "learn_dynamic",
    "learn_hmm",
    "learn_relational",
    "learn_state_space",
    "learn_structure",
    "load",
    "modules",
    "moralise",
    "motifs",
    "network",
    "node_table",
    "picture",
    "precision_matrix",
    "predict",
    "problems",
    "rank_by_surprise",
    "read_evidence",
    "read_table",
    "recommend",
    "refit",
    "relations",
    "sample",
    "save",
    "schema",
    "score",
    "segmentation",
    "settle_arcs",
    "state_space",
    "suggest",
    "suggest_arcs",
    "telling_features",
    "template",
    "to_bayesian",
    "track",
    "triangulate",
    "unroll",
    "validate",
    "view",
    "write_evidence",
    "write_table",
]

if not TYPE_CHECKING:
    edits = keeping_sources(edits)
    relations = keeping_sources(relations)

    def __getattr__(name: str) -> Any:
        return find_function(globals(), name)

    def __dir__() -> list[str]:
        return sorted({*__all__, *declared_functions(__name__)})
