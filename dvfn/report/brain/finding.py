"""The opening sentences of the report of `decode`: the verdict, and what limits it."""

import enum
from collections.abc import Iterator

from dvfn.errors import format_list
from dvfn.records.brain import DecodeRecord, MethodScore
from dvfn.records.inference import ALPHA, ClassPair, ControlledScore, PermutationTest
from dvfn.report.brain import metrics
from dvfn.report.layout import describe_p_value, format_count, format_interval

HEADLINE_METHODS = ("evidence", "dvfn")
MAX_NAMED_PAIRS = 5


class Verdict(enum.Enum):
    """The outcome of a permutation test."""

    UNTESTABLE = enum.auto()
    NOT_RUN = enum.auto()
    TOO_FEW_PERMUTATIONS = enum.auto()
    SIGNIFICANT = enum.auto()
    LOW_POWER = enum.auto()
    NOT_SIGNIFICANT = enum.auto()


def select_headline_method(record: DecodeRecord) -> str:
    """Return `evidence` if it ran, else `dvfn`, else the last method. It is never the best one."""
    preferred = [name for name in HEADLINE_METHODS if name in record.methods]
    return preferred[0] if preferred else list(record.methods)[-1]


def classify_test(p_value: float | None, test: PermutationTest) -> Verdict:
    """Return what `p_value` shows, given the limits of `test`."""
    if not test.testable:
        return Verdict.UNTESTABLE
    if p_value is None:
        return Verdict.NOT_RUN
    if p_value <= ALPHA:
        return Verdict.SIGNIFICANT
    if test.smallest_p > ALPHA:
        return Verdict.TOO_FEW_PERMUTATIONS
    return Verdict.LOW_POWER if test.limitation else Verdict.NOT_SIGNIFICANT


def describe_finding(record: DecodeRecord) -> str:
    """Return the verdict on the headline method, then in whom, for which classes, and caveats."""
    method, test = select_headline_method(record), metrics.get_test(record)
    score = record.methods[method]
    verdict = classify_test(score.p_value, test)
    lead = _describe_verdict(record, score, verdict)
    sentences = [
        f"{lead}: {method} reached {_describe_score(record, score, test)}.",
        *_describe_limits(verdict, test),
        *_explain_interval(score, metrics.get_chance_level(record), verdict),
        _describe_source(record, method),
        *_describe_population(record, verdict),
        *_describe_pairs(record, verdict),
        *describe_control(record),
    ]
    if record.simulated:
        sentences.append("The data are simulated.")
    if record.open_to_bias:
        sentences.append("These folds are open to bias.")
    return " ".join(sentences)


def describe_control(record: DecodeRecord) -> Iterator[str]:
    """Yield the sentences on `record.controlled`, if there is one."""
    if not (controlled := record.controlled):
        return
    names = format_list(controlled.covariates, len(controlled.covariates))
    score = _describe_score(record, controlled, controlled.test)
    baseline = metrics.get_covariate_metric(controlled)
    suffix = "" if baseline is None else f"; the covariates alone reached {baseline:.3f}"
    yield f"With {names} controlled for, evidence reached {score}{suffix}."
    verdict = classify_test(controlled.p_value, controlled.test)
    yield _describe_controlled_verdict(verdict, controlled.test)
    yield from _explain_interval(controlled, metrics.get_chance_level(record), verdict)


def _describe_verdict(record: DecodeRecord, score: MethodScore, verdict: Verdict) -> str:
    subject = f"Decoding '{record.target_column}'" if record.target_column else "Decoding"
    match verdict:
        case Verdict.UNTESTABLE:
            return "No test was possible"
        case Verdict.SIGNIFICANT:
            return f"{subject} did better than chance"
        case Verdict.LOW_POWER:
            return "The result is inconclusive"
        case Verdict.NOT_SIGNIFICANT if record.target_column:
            return f"Nothing was found for '{record.target_column}'"
        case Verdict.NOT_SIGNIFICANT:
            return "Nothing was found"
    if score.ci95[0] > metrics.get_chance_level(record):
        return f"{subject} scored above chance"
    return f"{subject} did not score reliably above chance"


def _describe_score(
    record: DecodeRecord, score: MethodScore | ControlledScore, test: PermutationTest
) -> str:
    """Return 'a UAR of 0.400 (95% CI 0.30-0.50; chance 0.250; p = 0.01)', or the same for r."""
    chance = "0" if record.target_column else f"{metrics.get_chance_level(record):.3f}"
    details = [f"95% CI {format_interval(score.ci95)}", f"chance {chance}"]
    if score.p_value is not None:
        details.append(describe_p_value(score.p_value, test.smallest_p))
    prefix = "r =" if record.target_column else "a UAR of"
    description = f"{prefix} {metrics.get_metric(score):.3f} ({'; '.join(details)})"
    if isinstance(score, MethodScore) and score.r2 is not None:
        return f"{description} and R² = {score.r2:.3f}"
    return description


def _describe_limits(verdict: Verdict, test: PermutationTest) -> Iterator[str]:
    match verdict:
        case Verdict.UNTESTABLE:
            yield f"Here the design cannot test the effect: {_get_limitation(test)}."
            yield "A high score may have another cause, and a low score proves nothing."
            return
        case Verdict.LOW_POWER:
            yield f"Here the design can hardly test the effect: {test.limitation}."
            yield "The test was not significant, which proves nothing."
            return
        case Verdict.NOT_RUN:
            yield "This rests on the interval alone: no test was run."
        case Verdict.TOO_FEW_PERMUTATIONS:
            yield f"This rests on the interval alone: {_describe_permutation_count(test)}."
        case Verdict.NOT_SIGNIFICANT:
            yield "That does not show that there is no effect."
    if test.limitation and verdict is Verdict.SIGNIFICANT:
        yield f"The test allows for a limit of the design: {test.limitation}."
    elif test.limitation:
        yield f"The interval does not allow for a limit of the design: {test.limitation}."


def _get_limitation(test: PermutationTest) -> str:
    return test.limitation or f"the smallest attainable p is {test.smallest_p:.3g}"


def _describe_permutation_count(test: PermutationTest) -> str:
    return f"{format_count(test.permutations, 'permutation')} cannot show a p of {ALPHA}"


def _describe_controlled_verdict(verdict: Verdict, test: PermutationTest) -> str:
    return {
        Verdict.UNTESTABLE: (
            f"With this control the design cannot test the effect: {_get_limitation(test)}."
        ),
        Verdict.NOT_RUN: "The controlled score was not tested.",
        Verdict.TOO_FEW_PERMUTATIONS: f"In that test, {_describe_permutation_count(test)}.",
        Verdict.SIGNIFICANT: "The controlled score is significant.",
        Verdict.LOW_POWER: (
            "The controlled score is not significant, but the design can hardly test it: "
            f"{test.limitation}."
        ),
        Verdict.NOT_SIGNIFICANT: (
            "The controlled score is not significant, so no effect beyond the covariates is shown."
        ),
    }[verdict]


def _explain_interval(
    score: MethodScore | ControlledScore, chance: float, verdict: Verdict
) -> Iterator[str]:
    """Yield a sentence if the interval of `score` seems to contradict `verdict`."""
    lower, upper = score.ci95
    if verdict is Verdict.SIGNIFICANT and lower <= chance:
        relation = "is below chance" if upper < chance else "includes chance"
        yield (
            f"The interval {relation}, but the test decides: it compares the score with that of "
            "permuted labels in this design, while the interval is approximate."
        )
    elif verdict in (Verdict.NOT_SIGNIFICANT, Verdict.LOW_POWER) and lower > chance:
        yield (
            "The interval is above chance, but the test decides: permuted labels, which keep the "
            "structure of the design, scored as high too often."
        )


def _describe_source(record: DecodeRecord, method: str) -> str:
    if record.n_subjects == 1:
        return "The score is of 1 listener."
    listeners = format_count(record.n_subjects, "listener")
    if method == "individual" or not record.fused:
        return f"The score pools the separate predictions of {listeners}, who are not fused."
    return f"The score is of {listeners} fused."


def _describe_population(record: DecodeRecord, verdict: Verdict) -> Iterator[str]:
    population = record.population
    if not population or not population.mean_ci95:
        return
    subject = "The mean listener, decoded alone," if record.fused else "The mean listener"
    yield (
        f"{subject} reached {metrics.get_mean_metric(population):.3f} "
        f"(95% CI over listeners {format_interval(population.mean_ci95)})."
    )
    if not population.prevalence_ci95 or verdict is Verdict.TOO_FEW_PERMUTATIONS:
        return
    tested_count = sum(score.p_value is not None for score in record.subjects.values())
    yield (
        f"The effect was significant in {population.n_significant} of "
        f"{format_count(tested_count, 'listener')}, a population prevalence of "
        f"{population.prevalence:.2f} (95% HPDI {format_interval(population.prevalence_ci95)})."
    )
    if population.n_significant and verdict is not Verdict.SIGNIFICANT:
        yield "Those tests are not corrected over listeners: 5% pass by chance."


def _describe_pairs(record: DecodeRecord, verdict: Verdict) -> Iterator[str]:
    if len(record.classes) == 2:
        if verdict is Verdict.SIGNIFICANT:
            yield f"The classes told apart are {' and '.join(record.classes)}."
        return
    distinct = [pair for pair in record.pairs if pair.distinct]
    if distinct:
        yield _describe_distinct_pairs(distinct, record.pairs)
        if verdict is not Verdict.SIGNIFICANT:
            yield "A pair's test can find an effect that the test of all classes dilutes."
    elif record.pairs and verdict is Verdict.SIGNIFICANT:
        yield (
            "No single pair of classes was distinct after the correction over pairs, so it is "
            "not shown which classes differ."
        )


def _describe_distinct_pairs(distinct: list[ClassPair], pairs: list[ClassPair]) -> str:
    total = format_count(len(pairs), "pair")
    others = [pair for pair in pairs if not pair.distinct]
    if not others:
        return f"All {total} of classes were told apart."
    count = f"{len(distinct)} of {total} of classes could be told apart"
    shared = set.intersection(*({pair.a, pair.b} for pair in distinct))
    if len(shared) == 1:
        name = shared.pop()
        partners = [pair.b if pair.a == name else pair.a for pair in distinct]
        return f"{count}: only {name} from {format_list(partners)}."
    if len(distinct) <= max(len(others), MAX_NAMED_PAIRS):
        return f"{count}: {_format_pairs(distinct)}."
    return f"{count}: all but {_format_pairs(others)}."


def _format_pairs(pairs: list[ClassPair]) -> str:
    return format_list(map(metrics.format_pair, pairs), MAX_NAMED_PAIRS)
