"""The sections of `decode` on which classes differ, and on what else could explain it."""

from collections.abc import Iterator

from dvfn.errors import format_list
from dvfn.records.brain import DecodeRecord
from dvfn.records.inference import ALPHA, ClassPair, ResponseAgreement
from dvfn.report.brain import finding, metrics
from dvfn.report.brain.cells import AUXILIARY_TEST_FLOOR, MISSING, build_cell_table
from dvfn.report.layout import (
    Section,
    describe_p_value,
    format_count,
    format_interval,
    format_number,
    format_p_value,
)

MAX_PRINTED_PAIRS = 15
MIN_MANTEL_CLASSES = 4


def iterate_sections(record: DecodeRecord) -> Iterator[Section]:
    """Yield the sections that `record` has the data for."""
    if record.pairs:
        yield _build_pair_section(record)
    yield _build_confusion_section(record)
    yield Section("Permutation test", list(_describe_test(record)), figures=("null",))
    if record.controlled:
        yield Section("Covariates", [" ".join(finding.describe_control(record))], printed=False)
    if record.directions:
        yield _build_direction_section(record)
    if record.responses:
        lines = list(_describe_responses(record.responses, len(record.classes)))
        yield Section("The listeners' responses", lines, figures=("response_confusion",))


def _build_pair_section(record: DecodeRecord) -> Section:
    floor = 1 / (record.permutations + 1)
    rows = [_format_pair_row(pair, floor) for pair in record.pairs]
    table = build_cell_table(rows, ["UAR", "95% CI", "p", "p corrected", "distinct"])
    lines = [f"evidence on the trials of two classes. Chance is {metrics.PAIR_CHANCE}."]
    if "distinct" in table:
        lines.append(
            "A pair is distinct if its UAR is above chance and its p, corrected over pairs by the "
            f"maximum statistic, is {ALPHA} or less. The intervals are not corrected, so "
            "one can disagree with the test."
        )
    return Section("Pairs of classes", lines, table, ("pairs",), len(rows) <= MAX_PRINTED_PAIRS)


def _format_pair_row(pair: ClassPair, floor: float) -> list[str]:
    verdict = "yes" if pair.distinct else "no"
    return [
        metrics.format_pair(pair),
        format_number(pair.uar),
        format_interval(pair.ci95),
        format_p_value(pair.p_value, floor),
        format_p_value(pair.p_adjusted, floor),
        MISSING if pair.p_adjusted is None else verdict,
    ]


def _build_confusion_section(record: DecodeRecord) -> Section:
    method = finding.select_headline_method(record)
    score = record.methods[method]
    rows = [
        [label, format_number(score.recall[label]), format_interval(interval)]
        for label, interval in score.recall_ci95.items()
    ]
    lines = [f"Each class's recall by {method}. recall.tsv has every method."] if rows else []
    table = build_cell_table(rows, ["recall", "95% CI"])
    return Section("Confusion matrices", lines, table, ("confusion",), printed=False)


def _describe_test(record: DecodeRecord) -> Iterator[str]:
    if not (test := record.test):
        return
    if test.permutations:
        yield (
            f"{format_count(test.permutations, 'permutation')} of {test.scheme}. "
            f"The smallest attainable p is {test.smallest_p:.3g}."
        )
    else:
        yield "No test was run." if test.testable else "No test was possible."
    if test.limitation:
        yield f"In this design, {test.limitation}."


def _build_direction_section(record: DecodeRecord) -> Section:
    rows = [
        [
            f"{format_list(direction.train, 3)} → {direction.test}",
            f"{direction.n_trials:,}",
            format_number(metrics.get_metric(direction)),
            format_interval(direction.ci95),
            format_p_value(direction.p_value, 1 / (record.permutations + 1)),
        ]
        for direction in record.directions
    ]
    table = build_cell_table(rows, ["trials", metrics.get_metric_name(record), "95% CI", "p"])
    line = (
        f"evidence on each value of '{record.directions[0].column}' (right of the arrow), after "
        "training on the others. The p-values are not corrected over the rows."
    )
    return Section("Each direction", [line], table)


def _describe_responses(responses: ResponseAgreement, class_count: int) -> Iterator[str]:
    yield (
        f"The {format_count(responses.n_responses, 'response')} in '{responses.column}' had a UAR "
        f"of {responses.uar:.3f}."
    )
    if responses.error_correlation is None:
        yield "Their errors have no correlation with those of evidence: too few error rates vary."
        return
    test = ""
    if responses.p_value is not None:
        test = f" (Mantel's test, {describe_p_value(responses.p_value, AUXILIARY_TEST_FLOOR)})"
    yield (
        "Their error rates correlated with those of evidence at "
        f"r = {responses.error_correlation:.3f}{test}."
    )
    if class_count < MIN_MANTEL_CLASSES:
        yield f"The test needs {MIN_MANTEL_CLASSES} classes to reach a p of {ALPHA}."
