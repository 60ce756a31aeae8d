"""The options of structure learning."""

from typing import Annotated, Literal

from pgmstudio.engine.core.options import Groups, Seed, option
from pgmstudio.engine.core.parallel import Scheduler
from pgmstudio.engine.learning.dataset.discretisation import BinningOptions
from pgmstudio.engine.learning.parameters.options import SampleSize

#: These scores keep numeric columns continuous. For the others they are binned.
GAUSSIAN_SCORES = ("gaussian-bic", "bge", "cg-bic")
#: These scores have no formula for a continuous variable.
DISCRETE_SCORES = ("bdeu", "k2")
#: As the name of the time or the group column, this says that there is none.
NO_KEY = "none"
#: The most parents by default. An additive form can afford more of them than a table can.
_MIXED_PARENTS = 14
_TABLE_PARENTS = 8

SearchMethod = Literal[
    "auto",
    "hill-climb",
    "tabu",
    "anneal",
    "order",
    "sparse-candidate",
    "chow-liu",
    "pc",
    "exact",
    "neighbourhood",
]


class LearnOptions(BinningOptions, frozen=True, kw_only=True):
    """The search, the score, the user's knowledge of the graph, and each method's settings."""

    method: Annotated[
        # A classifier can use any of the others, but fci gives no tables.
        Literal[SearchMethod, "fci"],
        option(
            "Method",
            "How graphs are searched. auto chooses by the table's shape. neighbourhood learns a "
            "Markov network. fci allows for hidden causes, and learns a graph without tables.",
            main=True,
        ),
    ] = "auto"
    score: Annotated[
        Literal["auto", "bic", "mdl", "aic", "bdeu", "k2", "gaussian-bic", "bge", "cg-bic"],
        option(
            "Score",
            "How fit is weighed against size. auto suits any table. With bic to k2 numbers are "
            "binned first, and with the last three they stay continuous in the network.",
            main=True,
        ),
    ] = "auto"
    bootstrap: Annotated[
        int,
        option(
            "Bootstrap samples",
            "Learn this many resamples, for confidence in each arc.",
            main=True,
            ge=0,
            le=100_000,
        ),
    ] = 0
    threshold: Annotated[
        float,
        option(
            "Threshold", "The confidence that an edge of the averaged network needs.", ge=0, le=1
        ),
    ] = 0.5
    max_parents: Annotated[
        int,
        option(
            "Most parents",
            "No variable gets more parents than this. It is 14 for the score auto, and "
            "otherwise 8.",
            automatic=True,
            ge=0,
            le=20,
        ),
    ] = -1
    intervention: Annotated[
        str,
        option(
            "Intervention column",
            "Names the variable set from outside in each row, or gives its column's number.",
            names="table",
        ),
    ] = ""
    time: Annotated[
        str,
        option(
            "Time column",
            "Orders the rows, so that shared trends make no arcs. Empty finds it by itself, and "
            "none says that there is none.",
            names="keys",
        ),
    ] = ""
    group: Annotated[
        str,
        option(
            "Group column",
            "Marks the rows of one subject, so that repeated measurements make no arcs. Empty "
            "finds it by itself, and none says that there is none.",
            names="keys",
        ),
    ] = ""
    require: Annotated[
        Groups, option("Required arcs", "An arc that must be there.", joiner="->")
    ] = ()
    forbid: Annotated[
        Groups, option("Forbidden arcs", "An arc that must not be there.", joiner="->")
    ] = ()
    tier: Annotated[
        Groups,
        option(
            "Tiers", "Variables, earliest tier first. No arc leads to an earlier tier.", joiner=","
        ),
    ] = ()
    start: Annotated[
        Groups, option("Starting arcs", "An arc to start the search from.", joiner="->")
    ] = ()
    restarts: Annotated[
        int,
        option(
            "Restarts",
            "Further runs from shaken graphs; the best is kept.",
            ge=0,
            le=10_000,
            when="auto hill-climb tabu anneal order",
        ),
    ] = 0
    tabu: Annotated[
        int,
        option(
            "Tabu list",
            "For how many steps a move may not be undone.",
            ge=1,
            le=10_000,
            when="tabu",
        ),
    ] = 30
    candidates: Annotated[
        int,
        option(
            "Candidates",
            "Possible parents for each variable.",
            ge=1,
            le=200,
            when="sparse-candidate",
        ),
    ] = 10
    measure: Annotated[
        Literal["discrepancy", "shielding", "score"],
        option(
            "Measure", "How candidates are chosen after the first round.", when="sparse-candidate"
        ),
    ] = "discrepancy"
    maximise: Annotated[
        Literal["greedy", "exact"],
        option(
            "Maximise", "How the graph within the candidates is found.", when="sparse-candidate"
        ),
    ] = "greedy"
    compare: Annotated[
        bool,
        option("Compare", "Also run plain hill climbing, and plot both.", when="sparse-candidate"),
    ] = False
    test: Annotated[
        Literal["auto", "g", "chi-square", "fisher-z"],
        option(
            "Test",
            "The test of independence. auto suits any table, g and chi-square bin the numbers, "
            "and fisher-z is for numbers alone.",
            when="pc",
        ),
    ] = "auto"
    alpha: Annotated[
        float,
        option(
            "Significance",
            "An edge goes when a p-value is above this. For pc it is 0.01, but the first test of "
            "each pair allows for the number of pairs. For fci it is 0.05.",
            automatic=True,
            ge=0,
            le=1,
            when="pc fci",
        ),
    ] = -1.0
    penalty: Annotated[
        float,
        option(
            "L1 penalty",
            "Larger gives fewer edges. 0 lets the extended BIC choose.",
            automatic=True,
            ge=0,
            le=10,
            when="neighbourhood",
        ),
    ] = 0.0
    agreement: Annotated[
        Literal["either", "both"],
        option(
            "Agreement",
            "Whether an edge needs either of its ends to choose it, or both.",
            when="neighbourhood",
        ),
    ] = "either"
    ess: SampleSize = 1.0
    scheduler: Scheduler = ""
    seed: Seed = 0

    @property
    def is_mixed(self) -> bool:
        """Whether the default score is used. Naming a binning or a test brings BIC in its place."""
        if self.method == "neighbourhood" or (self.method == "pc" and self.test != "auto"):
            return False
        return self.score == "auto" and self.binning == "auto"

    @property
    def uses_keys(self) -> bool:
        """Whether the search allows for a time and a group."""
        return self.is_mixed or self.method == "neighbourhood"

    @property
    def names_keys(self) -> bool:
        """Whether a time or a group column is named."""
        return any(name.casefold() not in ("", NO_KEY) for name in (self.time, self.group))

    @property
    def chosen_score(self) -> str:
        """The score, which is ``auto`` only if it :attr:`is_mixed`."""
        return "bic" if self.score == "auto" and not self.is_mixed else self.score

    @property
    def chosen_test(self) -> str:
        """The test for a table of counts, or ``fisher-z``."""
        return "g" if self.test == "auto" else self.test

    @property
    def parent_limit(self) -> int:
        """The most parents that a variable may have."""
        if self.max_parents >= 0:
            return self.max_parents
        return _MIXED_PARENTS if self.is_mixed else _TABLE_PARENTS

    @property
    def keeps_numbers(self) -> bool:
        """Whether numeric columns are continuous variables of the learned network."""
        return self.score in GAUSSIAN_SCORES or (self.method == "pc" and self.test == "fisher-z")
