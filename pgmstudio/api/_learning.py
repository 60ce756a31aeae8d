"""Learning from a table, and using what was learned."""

from collections.abc import Callable
from typing import Any

from pgmstudio.api._functions import lists_options, python_function
from pgmstudio.engine.data.table import Table
from pgmstudio.engine.learning.classification.classifier import Classifier
from pgmstudio.engine.learning.classification.explain_case import ClassifiedCase
from pgmstudio.engine.learning.classification.feature_importance import FeatureImportance
from pgmstudio.engine.learning.cross_validation import Validation
from pgmstudio.engine.learning.mixtures.clustering import Clustering
from pgmstudio.engine.learning.prediction import Prediction
from pgmstudio.engine.learning.recommendation.suggestions import Suggestion
from pgmstudio.engine.learning.recommendation.training import Recommender
from pgmstudio.engine.learning.structure.given_graph import ArcChange
from pgmstudio.engine.learning.structure.learn import score_network
from pgmstudio.engine.learning.structure.options import LearnOptions
from pgmstudio.engine.learning.structure.result import Learned
from pgmstudio.engine.model.network import Network
from pgmstudio.methods.classification import CASE, CLASSIFY, FEATURES
from pgmstudio.methods.clustering import CLUSTER
from pgmstudio.methods.edited_graphs import REFIT, SUGGEST_ARCS, Refit
from pgmstudio.methods.parameters import FIT
from pgmstudio.methods.prediction import EVALUATE, IMPUTE, PREDICT, SURPRISE, VALIDATE
from pgmstudio.methods.recommendation import RECOMMEND, SUGGEST
from pgmstudio.methods.structure_learning import LEARN

refit: Callable[..., Refit] = python_function(REFIT)
suggest_arcs: Callable[..., list[ArcChange]] = python_function(SUGGEST_ARCS)
learn_structure: Callable[..., Learned] = python_function(LEARN)
#: It returns a model of the kind that it is given.
fit: Callable[..., Any] = python_function(FIT)
predict: Callable[..., Prediction] = python_function(PREDICT)
impute: Callable[..., Table] = python_function(IMPUTE)
rank_by_surprise: Callable[..., Table] = python_function(SURPRISE)
evaluate: Callable[..., Validation] = python_function(EVALUATE)
validate: Callable[..., Validation] = python_function(VALIDATE)
classify: Callable[..., Classifier] = python_function(CLASSIFY)
judge: Callable[..., ClassifiedCase] = python_function(CASE)
telling_features: Callable[..., list[FeatureImportance]] = python_function(FEATURES)
cluster: Callable[..., Clustering] = python_function(CLUSTER)
recommend: Callable[..., Recommender] = python_function(RECOMMEND)
suggest: Callable[..., list[Suggestion]] = python_function(SUGGEST)


@lists_options(LearnOptions)
def score(model: Network, table: Table, **options: Any) -> float | None:
    """Return the score of a network's arcs, as ``learn_structure`` counts it.

    It is ``None`` if the table has blanks.
    """
    return score_network(model, table, LearnOptions.checked(**options))
