"""The sentences that the reports of `regions` and `searchlight` share."""

from dvfn.errors import format_list
from dvfn.records.inference import ALPHA, PermutationTest
from dvfn.records.mapping import Control, MappingRecord
from dvfn.report.layout import format_count

METRIC_NAMES = {"uar": "UAR", "r": "r"}


def describe_target(record: MappingRecord) -> str:
    """Return a noun phrase for what was decoded."""
    if record.metric == "r":
        return record.classes[0]
    return f"class ({format_list(record.classes)})"


def mark_simulated(finding: str, simulated: bool) -> str:
    """Return `finding`, preceded by a warning if the data are simulated."""
    return f"Simulated data. {finding}" if simulated else finding


def describe_missing_test(test: PermutationTest) -> str | None:
    """Return why no result can be significant, or None if one can."""
    if test.permutations and test.smallest_p <= ALPHA:
        return None
    if test.permutations:
        return f"With {format_count(test.permutations, 'permutation')}, no p can reach {ALPHA}."
    if not test.testable:
        return f"This design cannot test the effect: {test.limitation}."
    return "No permutation test was run."


def describe_limitation(test: PermutationTest) -> str:
    """Return a sentence on why a test that was run has little power, or ''."""
    if test.limitation and not describe_missing_test(test):
        return f"The test has little power: {test.limitation}."
    return ""


def describe_design(record: MappingRecord) -> list[str]:
    """Return the lines on the trials, the folds and the test."""
    lines = [
        f"{format_count(len(record.lags), 'listener')}, {format_count(record.n_trials, 'trial')}. "
        f"Chance is {record.chance:.3f}. Folds: {record.scheme}."
    ]
    return lines + describe_permutations(record.test)


def describe_permutations(test: PermutationTest) -> list[str]:
    """Return the line on the permutations, if there were any."""
    count = format_count(test.permutations, "permutation")
    return [f"Test: {count} of {test.scheme}."] if test.permutations else []


def describe_control(record: MappingRecord, control: Control) -> list[str]:
    """Return the lines that open the section on covariates."""
    score = getattr(control, f"covariate_only_{record.metric}")
    return [
        f"Removed within each fold: {format_list(control.covariates, 30)}. The covariates alone "
        f"give {METRIC_NAMES[record.metric]} = {score:.3f}.",
        *describe_permutations(control.test),
    ]
