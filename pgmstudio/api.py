"""The Python interface, used as ``import pgmstudio as pgm``. Imports no Qt."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar, cast

from pgmstudio.engine import formats
from pgmstudio.engine.analysis.conversion import decomposition, moralise, to_bayesian, triangulate
from pgmstudio.engine.analysis.pictures import picture
from pgmstudio.engine.connectivity.glasso import condition, precision_matrix
from pgmstudio.engine.connectivity.graphs import Connectivity
from pgmstudio.engine.connectivity.inferring import edge_curves
from pgmstudio.engine.core.bundled import SAMPLES
from pgmstudio.engine.core.errors import (
    Cancelled,
    FileError,
    StudioError,
    StudioWarning,
    TooLargeError,
    UnknownNameError,
)
from pgmstudio.engine.core.files import PathLike
from pgmstudio.engine.core.monitor import UNWATCHED, Monitor
from pgmstudio.engine.data import reader
from pgmstudio.engine.data.options import ImportOptions
from pgmstudio.engine.data.ordering import SequenceOptions
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.data.writer import write_table
from pgmstudio.engine.inference.answer import Answer, Explanations, ImpossibleEvidenceError, Joint
from pgmstudio.engine.inference.compiled import CompiledModel
from pgmstudio.engine.learning import parameters, prediction, structure, validation
from pgmstudio.engine.learning.banks import Banked
from pgmstudio.engine.learning.classifying import classifier, telling
from pgmstudio.engine.learning.classifying.cases import CaseReader, Verdict
from pgmstudio.engine.learning.classifying.options import ClassifyOptions, EvaluateOptions
from pgmstudio.engine.learning.fitted import Fitted
from pgmstudio.engine.learning.learned import Learned
from pgmstudio.engine.learning.mixtures import clustering, recommending
from pgmstudio.engine.learning.mixtures.suggesting import Adviser, Suggestion
from pgmstudio.engine.learning.search.options import LearnOptions
from pgmstudio.engine.model import edits, templates
from pgmstudio.engine.model.chains import CycleError
from pgmstudio.engine.model.cpds import (
    DeterministicCPD,
    GaussianCPD,
    NoisyMaxCPD,
    SoftmaxCPD,
    TableCPD,
    TreeCPD,
)
from pgmstudio.engine.model.cpds.tree import Split
from pgmstudio.engine.model.equivalence import Difference, model_difference
from pgmstudio.engine.model.evidence import Do, Evidence, Likelihood, Not
from pgmstudio.engine.model.network import (
    BayesianNetwork,
    ChainGraph,
    DynamicNetwork,
    InfluenceDiagram,
    MarkovNetwork,
    Network,
)
from pgmstudio.engine.model.standalone import Model, problems
from pgmstudio.engine.model.templates import segmentation
from pgmstudio.engine.model.variable import Variable, continuous_variable, interval_variable
from pgmstudio.engine.relational import collective as linked
from pgmstudio.engine.relational import edits as relations
from pgmstudio.engine.relational import searching
from pgmstudio.engine.relational.fitting import FittedRelations, RelationalOptions
from pgmstudio.engine.relational.genes import biclusters
from pgmstudio.engine.relational.genes.modules import ModuleNetwork, ModuleOptions, learn_modules
from pgmstudio.engine.relational.genes.promoters import (
    PromoterModel,
    PromoterOptions,
    learn_promoters,
)
from pgmstudio.engine.relational.model import RelationalModel
from pgmstudio.engine.relational.proposing import SchemaOptions
from pgmstudio.engine.temporal import following
from pgmstudio.engine.temporal.dynamic import learning as dynamic
from pgmstudio.engine.temporal.dynamic.unrolling import unroll
from pgmstudio.engine.temporal.hidden import classifier as by_class
from pgmstudio.engine.temporal.hidden import fitting as hidden
from pgmstudio.engine.temporal.hidden.model import HiddenMarkovModel, hidden_markov
from pgmstudio.engine.temporal.linear import fitting as linear
from pgmstudio.engine.temporal.linear.model import StateSpaceModel, state_space
from pgmstudio.engine.temporal.sequences import from_values
from pgmstudio.engine.temporal.tracks import Track
from pgmstudio.methods import analysis, networks, relational

__all__ = [
    "SAMPLES",
    "Adviser",
    "Answer",
    "BayesianNetwork",
    "Cancelled",
    "CaseReader",
    "ChainGraph",
    "CompiledModel",
    "Connectivity",
    "CycleError",
    "DeterministicCPD",
    "Do",
    "DynamicNetwork",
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
    "UnknownNameError",
    "Variable",
    "analysis",
    "bicluster",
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
    "picture",
    "precision_matrix",
    "predict",
    "problems",
    "rank_by_surprise",
    "read_evidence",
    "read_table",
    "recommend",
    "relations",
    "sample",
    "save",
    "schema",
    "score",
    "segmentation",
    "state_space",
    "suggest",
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

_Model = TypeVar("_Model", bound=Model)


def _warn(notes: Iterable[str]) -> None:
    for note in notes:
        warnings.warn(note, StudioWarning, stacklevel=3)


def load(path: PathLike) -> Any:
    """Read a network or a model of time. Repairs are reported as :class:`StudioWarning`."""
    opened = formats.open_model(path)
    _warn(opened.notes)
    return opened.model


def save(model: Model, path: PathLike, *, old_xmlbif: bool = False) -> None:
    """Write a model atomically, in the format of the extension, warning of what it cannot hold.

    Another tool's file that holds more than we can write back is never replaced.
    """
    formats.keep_original(path)
    prepared = formats.prepare(model, path, old_xmlbif)
    _warn(f"This format does not hold {loss}." for loss in prepared.losses)
    prepared.write()


def read_evidence(path: PathLike, model: Network) -> Evidence:
    """The findings in a UAI evidence file, by the model's names and labels."""
    return formats.open_evidence(path, model)


def write_evidence(evidence: Mapping[str, Any], path: PathLike, model: Network) -> None:
    """Write observed states as a UAI evidence file."""
    formats.save_evidence(model, model.checked_evidence(evidence), path)


def template(method: str = "ising", **options: Any) -> MarkovNetwork:
    """A ``grid``, ``ising`` or ``potts`` model."""
    return templates.from_template(templates.TemplateOptions.checked(method=method, **options))


def compile(model: Network) -> CompiledModel:
    """Prepare a model for any number of queries."""
    return CompiledModel(model)


def read_table(path: PathLike, *, monitor: Monitor = UNWATCHED, **options: Any) -> Table:
    """Read a table; its ``notes`` say what was passed over or merged."""
    return reader.read_table(path, ImportOptions.checked(**options), monitor)


def learn_structure(table: Table, *, monitor: Monitor = UNWATCHED, **options: Any) -> Learned:
    """Learn a graph and its tables; the result's ``notes`` say what was left out."""
    return structure.learn_structure(table, LearnOptions.checked(**options), monitor)


def fit(model: _Model, table: Table, *, monitor: Monitor = UNWATCHED, **options: Any) -> _Model:
    """The model with its tables learned from data, warning of what did not match."""
    chosen = following.AnyFitOptions.checked(**options)
    fitted: following.Refitted
    if isinstance(model, Network) and not model.transitions:
        chosen.refuse_sequences(model)
        fitted = parameters.fit_parameters(model, table, chosen, monitor)
    else:
        fitted = following.refit(model, table, chosen, monitor)
    _warn(fitted.notes)
    return cast(_Model, fitted.model)


def sample(model: Model, rows: int, *, monitor: Monitor = UNWATCHED, **options: Any) -> Table:
    """Independent rows drawn from a network, or sequences of this length from a model of time."""
    chosen = following.AnySampleOptions.checked(rows=rows, **options)
    return following.simulate(model, chosen, monitor)


def compare_cases(
    model: Network,
    cases: Iterable[str] | None = None,
    targets: Iterable[str] | None = None,
    **options: Any,
) -> dict[str, Answer]:
    """The answer under each saved case, by default all of them."""
    compiled, wanted = CompiledModel(model), None if targets is None else list(targets)
    names = model.cases if cases is None else cases
    return {name: compiled.query(model.case(name), wanted, **options) for name in names}


def predict(
    model: Model, table: Table, target: str = "", *, monitor: Monitor = UNWATCHED, **options: Any
) -> prediction.Prediction:
    """The target's posterior in every row or sequence, warning of labels that are not known."""
    chosen = SequenceOptions.checked(**options)
    predicted = following.predict_any(model, table, target, chosen, monitor)
    _warn(predicted.notes)
    return predicted


def impute(model: Network, table: Table, *, monitor: Monitor = UNWATCHED) -> Table:
    """The table with its blanks filled in."""
    filled = prediction.impute(model, table, monitor)
    _warn(filled.notes)
    return filled


def rank_by_surprise(model: Network, table: Table, *, monitor: Monitor = UNWATCHED) -> Table:
    """The rows, the least probable first."""
    ranked = prediction.rank_by_surprise(model, table, monitor)
    _warn(ranked.notes)
    return ranked


def evaluate(
    table: Table, target: str, *, monitor: Monitor = UNWATCHED, **options: Any
) -> validation.Validation:
    """Cross-validate :func:`classify`, with any search of :func:`learn_structure` too."""
    chosen = EvaluateOptions.checked(target=target, **options)
    return validation.evaluate(table, chosen, monitor)


def validate(
    model: Network,
    table: Table,
    target: str,
    *,
    monitor: Monitor = UNWATCHED,
    **options: Any,
) -> validation.Validation:
    """Cross-validate :func:`fit`."""
    chosen = validation.ValidateOptions.checked(target=target, **options)
    return validation.validate(model, table, chosen, monitor)


def score(model: Network, table: Table, **options: Any) -> float | None:
    """The score of a network's arcs, as :func:`learn_structure` counts it; ``None`` with blanks."""
    return structure.score_network(model, table, LearnOptions.checked(**options))


def compare_networks(model: Network, reference: Network) -> Difference:
    """The missing, extra and reversed arcs, and the structural Hamming distance."""
    return model_difference(model, reference)


def classify(
    table: Table, target: str, *, monitor: Monitor = UNWATCHED, **options: Any
) -> classifier.Classifier:
    """Train a classifier on all the rows; :func:`evaluate` tests it."""
    return classifier.classify(table, ClassifyOptions.checked(target=target, **options), monitor)


def judge(model: Network, case: Mapping[str, object], target: str = "") -> Verdict:
    """The class of one case of raw values, and why. :class:`CaseReader` serves many cases."""
    return CaseReader(model, target).judge(case)


def telling_features(
    model: Network, target: str = "", *, monitor: Monitor = UNWATCHED
) -> list[telling.Telling]:
    """The variables that say most about the target, in order."""
    return telling.telling_features(Banked.of(model), telling.target_of(model, target), monitor)


def cluster(table: Table, *, monitor: Monitor = UNWATCHED, **options: Any) -> clustering.Clustering:
    """Find latent classes among the rows."""
    return clustering.cluster(table, clustering.ClusterOptions.checked(**options), monitor)


def recommend(
    table: Table, items: Table | None = None, *, monitor: Monitor = UNWATCHED, **options: Any
) -> recommending.Recommender:
    """Train a recommender on who likes what. ``items`` has their titles and features."""
    chosen = recommending.RecommendOptions.checked(**options)
    return recommending.recommend(table, items, chosen, monitor)


def suggest(
    model: Network, likes: Iterable[str] = (), dislikes: Iterable[str] = (), top: int = 10
) -> list[Suggestion]:
    """Ranked items for one person. :class:`Adviser` serves many."""
    return Adviser(model).suggest(likes, dislikes, top)


def track(
    model: Model,
    data: following.Data | None = None,
    *,
    monitor: Monitor = UNWATCHED,
    **options: Any,
) -> Track:
    """Filter, smooth or predict sequences; without ``data``, the one saved with the model."""
    found = following.track(model, data, following.TrackOptions.checked(**options), monitor)
    _warn(found.notes)
    return found


def learn_hmm(
    data: Table | Iterable[object], *, monitor: Monitor = UNWATCHED, **options: Any
) -> hidden.FittedHmm:
    """Fit a hidden Markov model to a table, or to one list of symbols or of floats."""
    table = data if isinstance(data, Table) else from_values({"Observed": list(data)}).table
    return hidden.learn_hmm(table, hidden.HmmOptions.checked(**options), monitor)


def learn_state_space(
    table: Table, *, monitor: Monitor = UNWATCHED, **options: Any
) -> linear.FittedStateSpace:
    """Fit a linear Gaussian system by EM."""
    return linear.learn_state_space(table, linear.StateSpaceOptions.checked(**options), monitor)


def learn_dynamic(table: Table, *, monitor: Monitor = UNWATCHED, **options: Any) -> Fitted:
    """Learn a dynamic network's arcs, within and between the steps, and its tables."""
    return dynamic.learn_dynamic(table, dynamic.DynamicOptions.checked(**options), monitor)


def classify_sequences(
    table: Table, target: str, *, monitor: Monitor = UNWATCHED, **options: Any
) -> by_class.TrainedSequences:
    """Train and cross-validate one Markov chain or HMM for each class."""
    chosen = by_class.SequenceClassOptions.checked(target=target, **options)
    return by_class.classify_sequences(table, chosen, monitor)


def network(
    table: Table,
    *,
    groups: Table | None = None,
    coordinates: Table | None = None,
    monitor: Monitor = UNWATCHED,
    **options: Any,
) -> Connectivity:
    """A graph among the table's channels. Its ``notes`` say what was left out."""
    chosen = networks.NetworkOptions.checked(**options)
    return networks.infer_network(table, groups, coordinates, chosen, monitor)


def view(
    found: Connectivity,
    groups: Table | None = None,
    coordinates: Table | None = None,
    **options: Any,
) -> Connectivity:
    """The same network at another ``frame``, ``q`` or ``threshold``, ``average`` or ``merged``."""
    chosen = networks.EdgeOptions.checked(**options)
    return networks.viewed(networks.annotated(found, groups, coordinates, chosen.group_by), chosen)


def schema(*paths: PathLike, monitor: Monitor = UNWATCHED, **options: Any) -> RelationalModel:
    """A relational model without dependencies, from files, a folder or an SQLite database."""
    model, notes = relational.proposed(
        list(map(Path, paths)), SchemaOptions.checked(**options), monitor
    )
    _warn([*notes, *model.problems])
    return model


def learn_relational(
    model: RelationalModel, *paths: PathLike, monitor: Monitor = UNWATCHED, **options: Any
) -> FittedRelations:
    """Dependencies and shared CPDs, from the model's own tables or from others."""
    model = relational.on_tables(model, list(map(Path, paths)), monitor)
    return searching.learn(model, RelationalOptions.checked(**options), monitor)


def ground(
    model: RelationalModel, *paths: PathLike, monitor: Monitor = UNWATCHED, **options: Any
) -> BayesianNetwork:
    """The ordinary network over the objects. Its ``evidence`` holds the tables' values."""
    model = relational.on_tables(model, list(map(Path, paths)), monitor)
    found = relational.grounded(model, relational.GroundOptions.checked(**options), monitor)
    _warn(note for note in found.notes if "built into" in note)
    return found.network


def bicluster(
    levels: Table,
    genes: Table | None = None,
    arrays: Table | None = None,
    *,
    monitor: Monitor = UNWATCHED,
    **options: Any,
) -> biclusters.Biclusters:
    """Cluster genes and arrays together."""
    return biclusters.bicluster(
        levels, genes, arrays, biclusters.BiclusterOptions.checked(**options), monitor
    )


def motifs(
    levels: Table,
    promoters: Table,
    binding: Table | None = None,
    arrays: Table | None = None,
    *,
    monitor: Monitor = UNWATCHED,
    **options: Any,
) -> PromoterModel:
    """Promoter motifs that explain the levels, and the genes that each regulates."""
    return learn_promoters(
        levels, promoters, binding, arrays, PromoterOptions.checked(**options), monitor
    )


def modules(
    levels: Table,
    regulators: Table,
    genes: Table | None = None,
    promoters: Table | None = None,
    *,
    monitor: Monitor = UNWATCHED,
    **options: Any,
) -> ModuleNetwork:
    """Modules of genes, each with a regression tree over the candidate regulators."""
    return learn_modules(
        levels, regulators, genes, promoters, ModuleOptions.checked(**options), monitor
    )


def collective(
    items: Table, links: Table, target: str, *, monitor: Monitor = UNWATCHED, **options: Any
) -> linked.LinkedLabels:
    """The blank labels of linked items."""
    return linked.collective(
        items, links, linked.CollectiveOptions.checked(target=target, **options), monitor
    )
