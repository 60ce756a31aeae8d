"""An effect as estimated from a table, with what is needed to judge it."""

from dataclasses import dataclass

from pgmstudio.engine.causal.estimation.design import Design, Setting
from pgmstudio.engine.core.arrays import Floats

Interval = tuple[float, float]


@dataclass(frozen=True)
class Figure:
    """An estimated number. An end of its interval is infinite if the data do not bound it."""

    estimate: float
    standard_error: float
    interval: Interval


@dataclass(frozen=True, eq=False)
class Overlap:
    """How the chance of the first setting, rather than the second, is spread in the two arms."""

    #: The edges of the bins, shape (bins + 1,), and each arm's share in them, shape (2, bins).
    edges: Floats
    shares: Floats
    #: The cases in each arm, and how many equally weighted ones they are worth.
    cases: tuple[float, float]
    effective_cases: tuple[float, float]
    #: The share of all cases that have next to no chance of one of the settings.
    unsupported: float
    #: Whether the data cannot support an answer for everyone.
    is_poor: bool


@dataclass(frozen=True)
class Balance:
    """A covariate's standardised difference between the arms, or its correlation with a dose."""

    covariate: str
    before: float
    after: float


@dataclass(frozen=True)
class Strength:
    """The shares of the otherwise unexplained variance that a covariate accounts for."""

    covariate: str
    treatment: float
    outcome: float


@dataclass(frozen=True)
class Sensitivity:
    """How strong a hidden confounder must be to bring the estimate, or its interval, to 0."""

    #: VanderWeele and Ding's risk ratio with both the treatment and the outcome.
    e_value: float
    interval_e_value: float
    #: Cinelli and Hazlett's share of the unexplained variance of both.
    robustness: float
    interval_robustness: float
    #: The adjusted column whose omission could bias the estimate most.
    strongest: Strength | None


@dataclass(frozen=True, eq=False)
class DoseResponse:
    """The mean outcome if everyone had each dose, with its interval. Each has shape (doses,)."""

    doses: Floats
    means: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison:
    """The effect of one setting against another, or of one more unit if ``contrast`` is None."""

    contrast: tuple[Setting, Setting] | None
    difference: Figure
    #: The same difference or slope with nothing adjusted for.
    crude: float
    method: str
    #: Whom the effect is averaged over: as the option's value or "compliers", and in words.
    population_key: str = "everyone"
    population: str = "everyone"
    #: The mean outcome under each setting of the contrast, and as merely observed.
    means: tuple[float, ...] = ()
    crude_means: tuple[float, ...] = ()
    ratio: float | None = None
    ratio_interval: Interval | None = None
    overlap: Overlap | None = None
    balance: tuple[Balance, ...] = ()
    sensitivity: Sensitivity | None = None
    curve: DoseResponse | None = None
    #: The F statistic of the instruments. Below 10 they are weak.
    instrument_strength: float | None = None
    #: What was left out, or is doubtful.
    notes: tuple[str, ...] = ()

    @property
    def estimate(self) -> float:
        """The difference in the mean outcome."""
        return self.difference.estimate

    @property
    def standard_error(self) -> float:
        """The standard error of the estimate."""
        return self.difference.standard_error

    @property
    def interval(self) -> Interval:
        """The confidence interval of the estimate."""
        return self.difference.interval


@dataclass(frozen=True)
class Subgroup:
    """The effect among the rows with one label, or one range of numbers."""

    label: str
    rows: int
    effect: Comparison


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class TableEstimate(Comparison):
    """The main comparison, with the others that were made."""

    design: Design
    #: The outcome's label whose probability is the outcome, or "" for the mean of a number.
    state: str
    level: float
    rows: int
    #: For a treatment of many labels, every label against the reference.
    comparisons: tuple[Comparison, ...] = ()
    #: For an outcome of many labels, the effect on the probability of each.
    states: tuple[tuple[str, Comparison], ...] = ()
    by: str = ""
    subgroups: tuple[Subgroup, ...] = ()
    #: The p-value of Cochran's test that all subgroups have the same effect.
    subgroups_p_value: float | None = None

    @property
    def adjusted(self) -> list[str]:
        """The columns that were adjusted for."""
        return list(self.design.adjusted)

    def __repr__(self) -> str:
        low, high = self.interval
        return (
            f"<Effect of {self.design.treatment} on {self.design.outcome} for {self.population}: "
            f"{self.estimate:.4g} ({low:.4g} to {high:.4g})>"
        )
