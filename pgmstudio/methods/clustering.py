"""Clustering the rows of a table."""

from dataclasses import asdict

from pgmstudio.engine.core.formatting import counted, number_text, percent
from pgmstudio.engine.learning.mixtures.cluster_profiles import Trait
from pgmstudio.engine.learning.mixtures.clustering import Clustering, ClusterOptions, cluster
from pgmstudio.methods.learning_curves import model_selection_blocks
from pgmstudio.methods.method import MenuEntry, Method, PythonFunction
from pgmstudio.methods.results import (
    Block,
    DataBlock,
    ModelBlock,
    NoteBlock,
    Result,
    TableBlock,
    warning_blocks,
)

_HEADLINE_TRAITS = 4
_CRITERIA = {"gaps": "the gaps between rows", "bic": "BIC", "held-out": "held-out log likelihood"}


def _describe_clusters(clustering: Clustering, options: ClusterOptions) -> Result:
    count = len(clustering.sizes)
    criterion = _CRITERIA[options.criterion]
    count_was_chosen = not options.clusters
    text = f"{counted(count, 'cluster')} of {counted(clustering.memberships.rows, 'row')}"
    text += f", chosen by {criterion}." if count_was_chosen else "."
    if count == 1 and count_was_chosen:
        text += (
            " The rows show no separate groups. To divide them anyway, give a number of clusters."
        )

    blocks: list[Block] = [
        ModelBlock(clustering.model, "clusters"),
        DataBlock(clustering.memberships),
        NoteBlock(text),
    ]
    if count > 1:
        blocks += [_overview_table(clustering), _trait_table(clustering)]
    score_title = f"{criterion[0].upper()}{criterion[1:]} (higher is better)"
    blocks += model_selection_blocks(clustering.scores, "Clusters", score_title)
    blocks += warning_blocks(clustering.notes)
    summary = {
        "clusters": count,
        "sizes": clustering.sizes,
        "traits": [[asdict(trait) for trait in traits] for traits in clustering.traits],
        "scores": clustering.scores,
        "log_likelihood": clustering.log_likelihood,
        "converged": clustering.converged,
        "seed": options.seed,
    }
    return Result(blocks, summary)


def _overview_table(clustering: Clustering) -> TableBlock:
    rows = []
    for i, traits in enumerate(clustering.traits):
        headline = "; ".join(str(trait) for trait in traits[:_HEADLINE_TRAITS])
        rows.append((str(i + 1), clustering.sizes[i], headline))
    return TableBlock("Clusters", ("Cluster", "Share", "What sets it apart"), rows, bars=(1,))


def _trait_table(clustering: Clustering) -> TableBlock:
    header = ("Cluster", "Trait", "In it", "In the others", "Bits")
    rows = []
    for number, traits in enumerate(clustering.traits, 1):
        for trait in sorted(traits, key=lambda trait: -trait.bits):
            inside = _trait_value_text(trait, trait.inside)
            outside = _trait_value_text(trait, trait.outside)
            rows.append((str(number), str(trait), inside, outside, trait.bits))
    return TableBlock("In detail", header, rows, bars=(4,))


def _trait_value_text(trait: Trait, value: float) -> str:
    """Return the share of a state as a percentage, and the mean of a number as it is."""
    return percent(value) if trait.state else number_text(value)


CLUSTER = Method(
    command="cluster",
    title="Cluster",
    verb="Cluster",
    summary="Find groups of similar rows, and say what sets each apart.",
    needs=("table",),
    options=ClusterOptions,
    compute=cluster,
    describe=_describe_clusters,
    output="model",
    side_table="memberships",
    can_stop=True,
    guided=True,
    menu=MenuEntry("Learn", "tasks", symbol="chart-bubble"),
    python=PythonFunction(
        returns="the mixture model, each row's memberships and each cluster's traits"
    ),
)
