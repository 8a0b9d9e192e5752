"""The finding, the sections and the tables of `searchlight`."""

from collections.abc import Sequence

import pandas as pd

from dvfn.errors import format_list
from dvfn.records.inference import ALPHA, PermutationTest
from dvfn.records.mapping import Cluster, SearchlightRecord
from dvfn.report.layout import Section, describe_p_value, format_count, format_p_value
from dvfn.report.mapping import phrases

TITLE = "Searchlight"
MAX_SHOWN_CLUSTERS = 20
MAX_SHOWN_LABELS = 3


def describe_finding(record: SearchlightRecord) -> str:
    """Return how many voxels carry information, and where the largest cluster is."""
    sentences = [_describe_verdict(record, record.clusters, record.peak_score, record.test)]
    if not record.has_group_map:
        sentences.append("The listeners share no voxel grid, so there is no group map.")
    if control := record.controlled:
        sentences += [
            f"Controlling for {format_list(control.covariates)}:",
            _describe_verdict(record, control.clusters, control.peak_score, control.test),
        ]
    return phrases.mark_simulated(" ".join(sentences), record.simulated)


def list_sections(record: SearchlightRecord) -> list[Section]:
    """Return the clusters with the maps, and those with covariates."""
    lines = phrases.describe_design(record)
    lines.append(
        f"Spheres have a radius of {record.radius_mm:g} mm, and up to {record.sphere_voxels} "
        "voxels. A significant voxel is the center of an informative sphere, so the information "
        "itself may lie up to one radius away."
    )
    sections = [
        _build_section("Clusters", lines, record, record.clusters, record.test, "searchlight")
    ]
    if control := record.controlled:
        lines = phrases.describe_control(record, control)
        sections.append(
            _build_section(
                "With covariates", lines, record, control.clusters, control.test, "controlled"
            )
        )
    return sections


def build_tables(record: SearchlightRecord) -> dict[str, pd.DataFrame]:
    """Return the tables of clusters. One with no cluster still has its columns."""
    tables = {"clusters": _build_cluster_table(record.clusters, record.metric)}
    if record.controlled:
        tables["clusters_controlled"] = _build_cluster_table(
            record.controlled.clusters, record.metric
        )
    return tables


def _build_cluster_table(clusters: Sequence[Cluster], metric: str) -> pd.DataFrame:
    columns = ["cluster", "map", "n_voxels", "volume_mm3", "x", "y", "z", f"peak_{metric}"]
    rows = [
        (
            *(number, cluster.map, cluster.n_voxels, cluster.volume_mm3, *cluster.peak_mm),
            *(cluster.peak_score, cluster.p_adjusted, cluster.peak_label),
            _format_labels(cluster, len(cluster.labels)) or None,
        )
        for number, cluster in enumerate(clusters, start=1)
    ]
    return pd.DataFrame(rows, columns=[*columns, "p_adjusted", "peak_label", "labels"])


def _format_labels(cluster: Cluster, max_count: int) -> str:
    shown = list(cluster.labels.items())[:max_count]
    return ", ".join(f"{label} {fraction:.0%}" for label, fraction in shown)


def _format_peak(cluster: Cluster) -> str:
    return ", ".join(str(round(coordinate)) for coordinate in cluster.peak_mm)


def _describe_verdict(
    record: SearchlightRecord, clusters: Sequence[Cluster], peak_score: float, test: PermutationTest
) -> str:
    metric, target = phrases.METRIC_NAMES[record.metric], phrases.describe_target(record)
    if record.has_group_map and len(record.n_voxels) > 1:
        metric = f"mean {metric} over listeners"
    highest = f"The highest {metric} was {peak_score:.2f} (chance {record.chance:.2f})."
    if reason := phrases.describe_missing_test(test):
        return f"{reason} {highest}"
    sentences = [f"No sphere showed information on {target} at a corrected p ≤ {ALPHA}.", highest]
    if clusters:
        largest = clusters[0]
        location = ", ".join(filter(None, [largest.peak_label, f"({_format_peak(largest)}) mm"]))
        p_value = describe_p_value(largest.p_adjusted, test.smallest_p)
        owner = "" if record.has_group_map else f" of {largest.map}"
        sentences = [
            f"{format_count(sum(each.n_voxels for each in clusters), 'sphere')} in "
            f"{format_count(len(clusters), 'cluster')} carried information on {target}, at a "
            f"corrected p ≤ {ALPHA}.",
            f"The largest cluster has {format_count(largest.n_voxels, 'voxel')} and peaks at "
            f"{location}{owner}, with a {metric} of {largest.peak_score:.2f} (chance "
            f"{record.chance:.2f}; corrected {p_value}).",
        ]
    return " ".join(filter(None, [*sentences, phrases.describe_limitation(test)]))


def _build_section(
    title: str,
    lines: list[str],
    record: SearchlightRecord,
    clusters: Sequence[Cluster],
    test: PermutationTest,
    figure_name: str,
) -> Section:
    rows = {
        number: {
            "map": cluster.map,
            "voxels": f"{cluster.n_voxels:,}",
            "peak (mm)": _format_peak(cluster),
            f"peak {phrases.METRIC_NAMES[record.metric]}": f"{cluster.peak_score:.3f}",
            "corrected p": format_p_value(cluster.p_adjusted, test.smallest_p),
            "AAL labels": _format_labels(cluster, MAX_SHOWN_LABELS) or "n/a",
        }
        for number, cluster in enumerate(clusters[:MAX_SHOWN_CLUSTERS], start=1)
    }
    if len(clusters) > len(rows):
        lines = [*lines, f"These are the largest {len(rows)} of {len(clusters)} clusters."]
    return Section(title, lines, pd.DataFrame.from_dict(rows, orient="index"), (f"{figure_name}*",))
