"""The options of an estimate from a table."""

from typing import Annotated, Literal

from pgmstudio.engine.core.options import Options, Seed, option


class EstimateOptions(Options, frozen=True, kw_only=True):
    """How an effect is estimated from a table, and for whom."""

    method: Annotated[
        Literal["auto", "doubly-robust", "regression", "weighting", "front-door", "instrument"],
        option(
            "Method",
            "How the effect is estimated from a table. The default is doubly robust wherever "
            "adjusting is enough.",
        ),
    ] = "auto"
    population: Annotated[
        Literal["auto", "everyone", "treated", "untreated", "overlap"],
        option(
            "Population",
            "Whom the effect is averaged over. The default is everyone, unless the data support "
            "an answer for only some.",
        ),
    ] = "auto"
    by: Annotated[
        str,
        option(
            "Subgroups by",
            "Also estimates the effect for each label of this column, or each quarter of its "
            "numbers.",
            names="table",
            optional=True,
        ),
    ] = ""
    level: Annotated[
        float,
        option("Confidence level", "How often an interval holds the truth.", ge=0.5, le=0.999),
    ] = 0.95
    time: Annotated[
        str,
        option(
            "Time column",
            "Orders the rows, so that intervals allow for neighbours being alike. Empty finds it "
            "by itself, and none says that there is none.",
            names="keys",
        ),
    ] = ""
    group: Annotated[
        str,
        option(
            "Group column",
            "Marks the rows of one subject, so that intervals allow for repeated measurements. "
            "Empty finds it by itself, and none says that there is none.",
            names="keys",
        ),
    ] = ""
    seed: Seed = 0
