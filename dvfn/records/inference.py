"""The tests of `decode`: which classes differ, in whom, and with what controlled for."""

import dataclasses

ALPHA = 0.05  # the significance level of every test but those that `voice.alpha` sets
Interval = tuple[float, float]


@dataclasses.dataclass(frozen=True, kw_only=True)
class PermutationTest:
    """How labels were permuted.

    Attributes:
        permutations: The size of the null distribution. It is 0 if no test was run.
        scheme: What was exchanged, as a noun phrase.
        smallest_p: The smallest p-value that the design and the permutations allow.
        limitation: A clause on why the design cannot test an effect, or has little power to.
        testable: Whether the design allows a p-value of 0.05.
    """

    permutations: int
    scheme: str
    smallest_p: float
    limitation: str | None
    testable: bool = True


@dataclasses.dataclass(frozen=True, kw_only=True)
class ClassPair:
    """Classes `a` and `b`, told apart by the scores of `evidence`. Chance is 0.5."""

    a: str
    b: str
    uar: float
    ci95: Interval
    p_value: float | None
    p_adjusted: float | None
    distinct: bool


@dataclasses.dataclass(frozen=True, kw_only=True)
class Population:
    """The listeners as a sample.

    Attributes:
        mean_uar: Of the listeners, each decoded alone. A numeric target has `mean_r` instead.
        mean_ci95: A t interval over listeners. One listener gives none.
        n_significant: Listeners with p of 0.05 or less. It is None without a test.
        prevalence: The most probable fraction of the population with an effect.
        prevalence_ci95: Its highest posterior density interval.
    """

    mean_uar: float | None = None
    mean_r: float | None = None
    mean_ci95: Interval | None
    n_significant: int | None
    prevalence: float | None
    prevalence_ci95: Interval | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class ControlledScore:
    """`evidence` with `covariates` removed in each fold. `ci95` is of `uar`, or else of `r`."""

    covariates: list[str]
    uar: float | None = None
    r: float | None = None
    ci95: Interval
    p_value: float | None
    covariate_only_uar: float | None = None
    covariate_only_r: float | None = None
    test: PermutationTest


@dataclasses.dataclass(frozen=True, kw_only=True)
class Direction:
    """`evidence` on the trials whose `column` is `test`, after training on the values `train`."""

    column: str
    train: list[str]
    test: str
    n_trials: int
    uar: float | None = None
    r: float | None = None
    ci95: Interval
    p_value: float | None


@dataclasses.dataclass(frozen=True, kw_only=True)
class ResponseAgreement:
    """The listeners' responses in `column`, against the predictions of `evidence`.

    Attributes:
        n_responses: Responses that name a class.
        uar: Of the listeners' responses.
        confusion: Their counts, with a row for each true class.
        error_correlation: Pearson's r between their error rates and the decoder's.
        p_value: Of Mantel's test, which needs four classes to reach 0.05.
    """

    column: str
    n_responses: int
    uar: float
    confusion: list[list[int]]
    error_correlation: float | None
    p_value: float | None
