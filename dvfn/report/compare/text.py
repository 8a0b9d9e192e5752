"""The finding, the sections and the tables of `compare`."""

import pandas as pd

from dvfn.records.comparison import ComparedResult, CompareRecord
from dvfn.records.inference import ALPHA
from dvfn.report.layout import Section, describe_p_value, format_count, format_p_value

TITLE = "Comparison of two results"
METRIC_NAMES = {"uar": "UAR", "r": "r"}


def label_result(side: ComparedResult) -> str:
    """Return the name of a result, with its method if it has one."""
    return f"{side.name} ({side.method})" if side.method else side.name


def describe_finding(result: CompareRecord) -> str:
    """Return which result scored higher, or which differences remain possible."""
    first, second = label_result(result.a), label_result(result.b)
    if result.p_value > ALPHA:
        verdict = f"No difference was shown between {first} and {second}"
    else:
        verdict = f"{first} scored {'higher' if result.difference > 0 else 'lower'} than {second}"
    scope = format_count(result.n_items, result.item_unit)
    if result.cluster_unit != result.item_unit:
        plural = "stimuli" if result.cluster_unit == "stimulus" else None
        scope += f" of {format_count(result.n_clusters, result.cluster_unit, plural)}"
    sentences = [
        f"{verdict} on the same {scope}: {METRIC_NAMES[result.metric]} {result.a.score:.3f} "
        f"against {result.b.score:.3f}, a difference of {result.difference:+.3f} (95% CI "
        f"{_format_bounds(result)}; {describe_p_value(result.p_value)})."
    ]
    if result.p_value > ALPHA:
        sentences.append("That does not show that they are equally good.")
    if result.simulated:
        sentences.append("The data are simulated.")
    return " ".join(sentences)


def list_sections(result: CompareRecord) -> list[Section]:
    """Return the test, and the recall of each class."""
    columns = [label_result(result.a), label_result(result.b), "difference"]
    cells = [f"{result.a.score:.3f}", f"{result.b.score:.3f}", f"{result.difference:+.3f}"]
    cells += [_format_bounds(result), format_p_value(result.p_value)]
    test = pd.DataFrame([cells], [METRIC_NAMES[result.metric]], [*columns, "95% CI", "p"])
    sections = [Section("Difference", [], test, ("difference",))]
    if result.a.recall:
        recalls = _tabulate_scores(result.a.recall, result.b.recall).map("{:.3f}".format)
        lines = ["These describe the sample. They were not tested one by one."]
        sections.append(Section("Recall", lines, recalls.set_axis(columns, axis=1), ("recalls",)))
    return sections


def build_tables(result: CompareRecord) -> dict[str, pd.DataFrame]:
    """Return both predictions for each item, and both scores by class and by cluster."""
    recalls = _tabulate_scores(result.a.recall, result.b.recall)
    clusters = _tabulate_scores(result.a.clusters, result.b.clusters)
    return {
        "predictions": result.predictions,
        "recalls": recalls.reset_index(names="label"),
        "clusters": clusters.reset_index(names="cluster"),
    }


def _format_bounds(result: CompareRecord) -> str:
    return f"{result.ci95[0]:+.3f} to {result.ci95[1]:+.3f}"


def _tabulate_scores(first: dict[str, float], second: dict[str, float]) -> pd.DataFrame:
    table = pd.DataFrame({"a": first, "b": second})
    return table.assign(difference=table.a - table.b)
