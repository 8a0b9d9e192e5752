"""The sections of `decode` on single listeners: their scores, their traits and their data."""

from collections.abc import Iterator

from dvfn.records.brain import DecodeRecord
from dvfn.records.inference import ALPHA, Population
from dvfn.report.brain import finding, metrics
from dvfn.report.brain.cells import (
    AUXILIARY_TEST_FLOOR,
    build_cell_table,
    format_optional_interval,
)
from dvfn.report.layout import Section, format_number, format_p_value


def iterate_score_sections(record: DecodeRecord) -> Iterator[Section]:
    """Yield the sections on the listeners' scores. One listener has none."""
    if record.n_subjects == 1:
        return
    if record.population:
        yield _build_population_section(record, record.population)
    if metrics.select_scored_subjects(record):
        yield _build_listener_section(record)
    if record.relations:
        yield _build_relation_section(record)


def iterate_data_sections(record: DecodeRecord) -> Iterator[Section]:
    """Yield the sections on the listeners' data, which the terminal omits."""
    yield _build_data_section(record)
    if any(data.motion for data in record.data.values()):
        yield _build_motion_section(record)


def _build_population_section(record: DecodeRecord, population: Population) -> Section:
    name = f"mean listener's {metrics.get_metric_name(record)}"
    rows = [_format_estimate(name, metrics.get_mean_metric(population), population.mean_ci95)]
    lines = ["The mean listener's interval is a t interval over listeners."]
    if population.prevalence is not None and metrics.get_test(record).smallest_p <= ALPHA:
        rows.append(
            _format_estimate("prevalence", population.prevalence, population.prevalence_ci95)
        )
        lines.append(
            f"Listeners with a p of {ALPHA} or less: {population.n_significant}. The "
            "prevalence is the most probable fraction of the population with an effect, with its "
            "highest posterior density interval (HPDI)."
        )
    return Section("Population", lines, build_cell_table(rows, ["estimate", "95% interval"]))


def _format_estimate(name: str, value: float, bounds: tuple[float, float] | None) -> list[str]:
    return [name, format_number(value), format_optional_interval(bounds)]


def _build_listener_section(record: DecodeRecord) -> Section:
    rows = [
        [
            name,
            format_number(metrics.get_metric(score)),
            format_optional_interval(score.ci95),
            format_p_value(score.p_value, metrics.get_test(record).smallest_p),
            format_number(score.contribution),
            format_number(score.lag, "g"),
        ]
        for name, score in metrics.select_scored_subjects(record).items()
    ]
    columns = [metrics.get_metric_name(record), "95% CI", "p", "share", "lag (s)"]
    table = build_cell_table(rows, columns)
    sentences = [f"{finding.select_headline_method(record)} on each listener's data alone."]
    if "p" in table:
        sentences.append("The p-values are not corrected over listeners.")
    if "share" in table:
        sentences.append("The share is that of the fusion weight.")
    figures = ("subjects", "contributions", "listeners")
    return Section("Listeners", [" ".join(sentences)], table, figures)


def _build_relation_section(record: DecodeRecord) -> Section:
    rows = [
        [
            f"{relation.column} / {relation.measure}",
            str(relation.n),
            f"{relation.statistic} {relation.value:.2f}",
            format_p_value(relation.p_value, AUXILIARY_TEST_FLOOR),
            format_p_value(relation.p_adjusted),
        ]
        for relation in record.relations
    ]
    table = build_cell_table(rows, ["n", "on ranks", "p", "p Holm"])
    return Section("Listeners' traits", ["Permutation tests, corrected over all rows."], table)


def _build_data_section(record: DecodeRecord) -> Section:
    rows = [
        [
            name,
            str(data.runs),
            format_number(data.volumes, ",d"),
            f"{data.features:,}",
            format_number(data.latency, "g"),
            *(str(data.trials.get(label, 0)) for label in record.classes),
        ]
        for name, data in record.data.items()
    ]
    counts = ["trials"] if record.target_column else record.classes
    table = build_cell_table(rows, ["runs", "volumes", "features", "latency (s)", *counts])
    lines = ["Each listener's data as it was decoded, with the trial counts."] if rows else []
    return Section("Data checks", lines, table, ("masks", "response"), printed=False)


def _build_motion_section(record: DecodeRecord) -> Section:
    rows = [
        [
            f"{name} / {run}",
            format_number(motion.mean_displacement, ".2f"),
            format_number(motion.max_displacement, ".2f"),
            str(motion.censored_volumes),
            str(motion.outlier_volumes),
        ]
        for name, data in record.data.items()
        for run, motion in data.motion.items()
    ]
    table = build_cell_table(rows, ["mean FD (mm)", "max FD (mm)", "censored", "outliers"])
    line = (
        "Each listener's runs: the framewise displacement (FD) where it is known, the volumes "
        "censored for it, and the volumes regressed out for their intensities."
    )
    return Section("Head motion", [line], table, printed=False)
