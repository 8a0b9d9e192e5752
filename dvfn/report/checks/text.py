"""The text and the tables of `inspect`."""

import dataclasses

import pandas as pd

from dvfn.errors import format_list
from dvfn.records.checks import InspectRecord, RunSummary
from dvfn.report.layout import Section, format_count, format_number

TITLE = "Checks of the input"
_SECONDS_PER_UNIT = {"days": 86400, "h": 3600, "min": 60}


def describe_finding(record: InspectRecord) -> str:
    """Return whether the input can be analysed."""
    if record.problems:
        problems = format_count(len(record.problems), "problem")
        if record.n_clips is not None:
            return f"The clips cannot be analysed yet: they have {problems}."
        return f"The study cannot be decoded yet: it has {problems}."
    if record.n_clips is not None:
        speakers = format_count(len(record.subjects), "speaker")
        return f"The clips can be analysed: {format_count(record.n_clips, 'clip')} of {speakers}."
    return (
        f"The {'simulated study' if record.simulated else 'study'} can be decoded: "
        f"{format_count(len(record.subjects), 'listener')} and "
        f"{format_count(sum(record.trials.values()), 'trial')}."
    )


def build_tables(record: InspectRecord) -> dict[str, pd.DataFrame]:
    """Return the tables by the stems of their files."""
    if record.n_clips is not None:
        return {"clips": record.predictions}
    return {"events": record.predictions, "run_checks": _build_run_table(record.runs)}


def list_sections(record: InspectRecord) -> list[Section]:
    """Return the listeners or speakers, the trials or clips, the costs and the problems."""
    sections = [
        _describe_subjects(record),
        _describe_trials(record),
        _describe_motion(record),
        _describe_costs(record),
        Section("Problems", record.problems or ["None found."]),
    ]
    if record.n_clips is None:
        sections.append(Section("Figures", [], figures=("masks", "response", "timeline")))
    return [section for section in sections if section]


def _build_run_table(runs: list[RunSummary]) -> pd.DataFrame:
    rows = [dataclasses.asdict(run) for run in runs]
    motions = [row.pop("motion") or {} for row in rows]
    return pd.DataFrame([row | motion for row, motion in zip(rows, motions, strict=True)])


def _describe_subjects(record: InspectRecord) -> Section | None:
    if not record.runs:
        title = "Listeners" if record.n_clips is None else "Speakers"
        return Section(title, [format_list(record.subjects, 100)]) if record.subjects else None
    runs_by_subject: dict[str, list[RunSummary]] = {}
    for run in record.runs:
        runs_by_subject.setdefault(run.subject, []).append(run)
    rows = {
        subject: _describe_listener(runs, record.latencies.get(subject))
        for subject, runs in runs_by_subject.items()
    }
    counts = f"{format_count(len(rows), 'listener')}, {format_count(len(record.runs), 'run')}."
    return Section("Listeners", [counts], pd.DataFrame(rows).T)


def _describe_listener(runs: list[RunSummary], latency: float | None) -> dict[str, str]:
    return {
        "runs": format_list((run.run for run in runs), 6),
        "volumes": str(sum(run.volumes for run in runs)),
        "TR": "; ".join(sorted({f"{run.tr:g} s from {run.tr_origin}" for run in runs})),
        "trials": str(sum(run.trials for run in runs)),
        "mask voxels": format_number(runs[0].voxels, "d"),
        "with data": format_number(runs[0].coverage, ".0%"),
        "latency (s)": format_number(latency, "g"),
    }


def _describe_trials(record: InspectRecord) -> Section | None:
    if not record.trials:
        return None
    if record.n_clips is not None:
        return Section("Clips", [], pd.DataFrame({"clips": record.trials}))
    count = sum(record.trials.values())
    lines = [
        f"{count} trials of {record.n_stimuli} stimuli."
        if count != record.n_stimuli
        else f"{count} trials."
    ]
    return Section("Trials", lines, pd.DataFrame({"trials": record.trials}))


def _describe_motion(record: InspectRecord) -> Section | None:
    rows = {
        f"sub-{run.subject}, run {run.run}": {
            "mean (mm)": format_number(run.motion.mean_displacement, ".2f"),
            "maximum (mm)": format_number(run.motion.max_displacement, ".2f"),
            "censored volumes": str(run.motion.censored_volumes),
            "outlier volumes": str(run.motion.outlier_volumes),
        }
        for run in record.runs
        if run.motion and (run.motion.mean_displacement is not None or run.motion.outlier_volumes)
    }
    lines = ["The framewise displacement of each run, and the volumes that are excluded."]
    return Section("Motion", lines, pd.DataFrame(rows).T) if rows else None


def _describe_costs(record: InspectRecord) -> Section | None:
    if not record.costs:
        return None
    lines = [f"Folds: {record.n_folds}, {record.scheme}.", "The costs are rough estimates."]
    rows = {
        cost.methods: {
            "time": _format_duration(cost.seconds),
            "memory": f"{cost.memory / 1e9:.1f} GB",
        }
        for cost in record.costs
    }
    return Section("Cost of decoding", lines, pd.DataFrame(rows).T)


def _format_duration(seconds: float) -> str:
    for unit, unit_seconds in _SECONDS_PER_UNIT.items():
        if seconds >= 2 * unit_seconds:
            return f"{seconds / unit_seconds:.0f} {unit}"
    return f"{seconds:.0f} s"
