"""The options of fitting a network's parameters."""

from typing import Annotated, Literal

from pgmstudio.engine.core.options import Options, Seed, option

SampleSize = Annotated[
    float, option("Equivalent sample size", "How many rows the prior is worth.", ge=0.001, le=1e9)
]


class FitOptions(Options, frozen=True, kw_only=True):
    """The estimator, its prior, and the limits of EM."""

    method: Annotated[
        Literal["bayes", "mle"],
        option(
            "Method",
            "bayes adds a prior, so nothing unseen gets probability 0; mle has only the counts.",
            main=True,
        ),
    ] = "bayes"
    prior: Annotated[
        Literal["bdeu", "k2", "model", "experience"],
        option(
            "Prior",
            "bdeu spreads the sample size evenly; k2 adds 1 to every count; model updates what is "
            "there; experience does so with the data rows behind each line as its weight.",
            main=True,
        ),
    ] = "bdeu"
    ess: SampleSize = 1.0
    algorithm: Annotated[
        Literal["auto", "closed-form", "ipf", "lbfgs", "pseudo-likelihood"],
        option(
            "Potentials by",
            "For undirected edges. auto is the closed form if there is one, else lbfgs, or "
            "pseudo-likelihood where exact inference is too large.",
        ),
    ] = "auto"
    penalty: Annotated[
        float,
        option(
            "L2 penalty",
            "The prior of lbfgs and pseudo-likelihood: 1 over the variance of a log weight.",
            ge=0,
            le=1e9,
        ),
    ] = 0.1
    blanks: Annotated[
        Literal["em", "available"],
        option("Blanks", "em uses every row; available counts each family where it is complete."),
    ] = "em"
    hidden: Annotated[
        Literal["model", "random"],
        option(
            "Hidden variables from",
            "model starts from the present tables, where they tell the states apart, and keeps "
            "their meaning; random disregards them.",
        ),
    ] = "model"
    restarts: Annotated[
        int,
        option("Starts", "How often EM starts afresh if it starts at random.", ge=1, le=1000),
    ] = 5
    iterations: Annotated[
        int, option("Iterations", "The most steps of EM or IPF.", ge=1, le=10**6)
    ] = 500
    tolerance: Annotated[
        float, option("Tolerance", "EM has converged when a step gains less per row.", ge=0, le=1)
    ] = 1e-7
    seed: Seed = 0

    @property
    def updates_model(self) -> bool:
        """Whether the prior is the model's present tables."""
        return self.prior in ("model", "experience")
