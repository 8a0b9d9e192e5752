"""The finding, the sections and the tables of `regions`."""

from collections.abc import Mapping

import pandas as pd

from dvfn.errors import format_list
from dvfn.records.inference import ALPHA, PermutationTest
from dvfn.records.mapping import RegionDecoding, RegionsRecord
from dvfn.report.layout import (
    Section,
    describe_p_value,
    format_count,
    format_interval,
    format_p_value,
)
from dvfn.report.mapping import phrases

TITLE = "Decoding by region"
MAX_PRINTED_REGIONS = 20


def get_score(decoding: RegionDecoding, metric: str) -> float:
    """Return the fused UAR or r."""
    return getattr(decoding, metric)


def get_controlled(record: RegionsRecord) -> dict[str, RegionDecoding]:
    """Return each region's scores with covariates, if there were any."""
    return {name: region.controlled for name, region in record.regions.items() if region.controlled}


def rank_regions(decodings: Mapping[str, RegionDecoding], metric: str) -> list[str]:
    """Return the names of the regions by corrected p-value, and then from the highest score."""
    return sorted(
        decodings,
        key=lambda name: (decodings[name].p_adjusted or 1, -get_score(decodings[name], metric)),
    )


def describe_finding(record: RegionsRecord) -> str:
    """Return which regions carry information, with the scores of the best one."""
    name = rank_regions(record.regions, record.metric)[0]
    sentences = [
        _describe_verdict(record, record.regions, record.test),
        _describe_region(record, name, record.regions[name]),
        phrases.describe_limitation(record.test),
    ]
    if control := record.controlled:
        sentences += [
            f"Controlling for {format_list(control.covariates)}:",
            _describe_verdict(record, get_controlled(record), control.test),
            phrases.describe_limitation(control.test),
        ]
    return phrases.mark_simulated(" ".join(filter(None, sentences)), record.simulated)


def list_sections(record: RegionsRecord) -> list[Section]:
    """Return the table of regions, and that with covariates."""
    lines = phrases.describe_design(record)
    if record.is_fused:
        lines.append(
            "'fused' sums all listeners' decision values, and is what the interval and the tests "
            "refer to. 'mean' is the score of the average listener."
        )
    else:
        lines.append("Each listener has a target of their own, so they are averaged, not fused.")
    table = _format_table(record, record.regions, record.test)
    sections = _split_section("Regions", lines, table, ("regions",))
    if control := record.controlled:
        table = _format_table(record, get_controlled(record), control.test)
        lines = phrases.describe_control(record, control)
        sections += _split_section("With covariates", lines, table, ("regions_controlled",))
    return sections


def build_tables(record: RegionsRecord) -> dict[str, pd.DataFrame]:
    """Return one row per region, and one per region and listener."""
    region_rows, subject_rows = [], []
    for name, region in record.regions.items():
        row = {"region": name, "n_voxels": region.n_voxels, "n_listeners": len(region.subjects)}
        row |= _list_cells(region, record.metric, "")
        if region.controlled:
            row |= _list_cells(region.controlled, record.metric, "controlled_")
        region_rows.append(row)
        subject_rows += [
            {"region": name, "subject": subject, record.metric: score}
            for subject, score in region.subjects.items()
        ]
    return {"regions": pd.DataFrame(region_rows), "subjects": pd.DataFrame(subject_rows)}


def _list_cells(decoding: RegionDecoding, metric: str, prefix: str) -> dict[str, float | None]:
    cells = {
        metric: get_score(decoding, metric),
        "ci95_low": decoding.ci95[0],
        "ci95_high": decoding.ci95[1],
        f"mean_{metric}": get_score(decoding, f"mean_{metric}"),
        "p_value": decoding.p_value,
        "p_adjusted": decoding.p_adjusted,
    }
    return {prefix + name: value for name, value in cells.items()}


def _describe_verdict(
    record: RegionsRecord, decodings: Mapping[str, RegionDecoding], test: PermutationTest
) -> str:
    if reason := phrases.describe_missing_test(test):
        return reason
    ranked = rank_regions(decodings, record.metric)
    names = [name for name in ranked if (decodings[name].p_adjusted or 1) <= ALPHA]
    target, family = phrases.describe_target(record), format_count(len(decodings), "region")
    if not names:
        return f"No region showed information on {target} (corrected over {family})."
    return (
        f"{len(names)} of {family} carried information on {target}, at a corrected p ≤ {ALPHA}: "
        f"{format_list(names, 8)}."
    )


def _describe_region(record: RegionsRecord, name: str, decoding: RegionDecoding) -> str:
    details = [f"95% interval {format_interval(decoding.ci95)}", f"chance {record.chance:.2f}"]
    if decoding.p_adjusted is not None:
        details.append(f"corrected {describe_p_value(decoding.p_adjusted, record.test.smallest_p)}")
    score = f"{phrases.METRIC_NAMES[record.metric]} = {get_score(decoding, record.metric):.2f}"
    subject = f"The best region, {name}, had" if len(record.regions) > 1 else "The region had"
    if len(decoding.subjects) == 1:
        return f"{subject} {score} ({'; '.join(details)})."
    if not record.is_fused:
        return f"{subject} {score} for the mean listener ({'; '.join(details)})."
    return (
        f"{subject} {score} for {len(decoding.subjects)} listeners fused ({'; '.join(details)}), "
        f"and {get_score(decoding, f'mean_{record.metric}'):.2f} for the mean listener."
    )


def _format_table(
    record: RegionsRecord, decodings: Mapping[str, RegionDecoding], test: PermutationTest
) -> pd.DataFrame:
    metric, rows = phrases.METRIC_NAMES[record.metric], {}
    for name in rank_regions(decodings, record.metric):
        decoding = decodings[name]
        rows[name] = {
            "voxels": f"{record.regions[name].n_voxels:,}",
            f"fused {metric}": f"{get_score(decoding, record.metric):.3f}",
            "95% interval": format_interval(decoding.ci95),
            f"mean {metric}": f"{get_score(decoding, f'mean_{record.metric}'):.3f}",
            "p": format_p_value(decoding.p_value, test.smallest_p),
            "corrected p": format_p_value(decoding.p_adjusted, test.smallest_p),
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    if record.is_fused:
        return table
    return table.drop(columns=f"mean {metric}").rename(
        columns={f"fused {metric}": f"mean {metric}"}
    )


def _split_section(
    title: str, lines: list[str], table: pd.DataFrame, figures: tuple[str, ...]
) -> list[Section]:
    """Return the first rows of `table` for the terminal, and the others for the page alone."""
    first, rest = table.iloc[:MAX_PRINTED_REGIONS], table.iloc[MAX_PRINTED_REGIONS:]
    if rest.empty:
        return [Section(title, lines, first, figures)]
    lines = [*lines, f"These are the first {len(first)}. regions.tsv has all {len(table)}."]
    return [
        Section(title, lines, first, figures),
        Section(f"{title}, continued", [], rest, printed=False),
    ]
