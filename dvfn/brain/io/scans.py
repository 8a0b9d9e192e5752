"""Builds a study of scans from its metadata, reading one run at a time on each core."""

import dataclasses
import itertools
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from dvfn import batch
from dvfn.brain.data.reading import ReadingSummary
from dvfn.brain.data.responses import ScanData
from dvfn.brain.data.scans import Recording, Scans
from dvfn.brain.data.study import Study
from dvfn.brain.io import regions, scan_checks, volumes
from dvfn.brain.io.metadata import StudyMetadata
from dvfn.brain.io.runs import Run, is_simulated
from dvfn.brain.io.trial_selection import build_targets
from dvfn.brain.io.trial_table import build_trial_table, spread_values
from dvfn.errors import InputError, format_list
from dvfn.records.checks import RunMotion
from dvfn.storage import cache

MAX_READER_THREADS = 8  # more would only wait for the disk


def build_outline(metadata: StudyMetadata) -> Study:
    """Return the study with no voxels, which suffices to build and check its folds."""
    trials, settings = metadata.trials, metadata.request.settings
    used_runs = metadata.list_used_runs()
    subjects = tuple(used_runs)
    row_indices = np.full((len(subjects), trials.trial.max() + 1), -1)
    row_indices[pd.Index(subjects).get_indexer(trials.subject), trials.trial] = range(len(trials))
    class_indices = spread_values(trials.class_index, row_indices, -1)
    values = spread_values(trials.value, row_indices, np.nan)
    target, subject_targets = build_targets(metadata.classes, class_indices, values, settings)
    scans = tuple(
        _build_empty_scans(metadata, subject, used_runs[subject], indices)
        for subject, indices in zip(subjects, row_indices, strict=True)
    )
    return Study(
        source=str(metadata.source),
        subjects=subjects,
        trials=build_trial_table(trials, metadata.cells, row_indices, subjects),
        target=target,
        subject_targets=subject_targets,
        data=ScanData(scans, _describe_region(metadata), _describe_confounds(metadata)),
        simulated=any(map(is_simulated, metadata.runs)),
    )


def read_volumes(
    outline: Study, metadata: StudyMetadata, reduce: Callable[[str, Scans], Scans] | None = None
) -> Study:
    """Return `outline` with its volumes. Failed checks are added to `metadata.log.problems`.

    Args:
        outline: As `build_outline` returns it.
        metadata: That of the outline.
        reduce: Maps a subject and their scans to the scans to keep, so that a caller that needs
            only a summary holds one listener's volumes at a time.
    """
    assert isinstance(outline.data, ScanData)
    reader, listeners = _ListenerReader(metadata), []
    with batch.limit_blas_threads():
        run_volumes = _iterate_run_volumes(metadata)
        for subject, empty_scans in zip(outline.subjects, outline.data.scans, strict=True):
            scans = reader.fill_scans(subject, empty_scans, run_volumes)
            listeners.append(reduce(subject, scans) if reduce else scans)
        next(run_volumes, None)  # ends the progress display
    cache.evict_arrays()
    data = dataclasses.replace(outline.data, scans=tuple(listeners))
    return dataclasses.replace(outline, data=data, reading=reader.finish_checks())


def select_regions(study: Study, metadata: StudyMetadata) -> dict[str, list[np.ndarray]]:
    """Return a boolean mask over each subject's voxels for each requested region, by name."""
    assert isinstance(study.data, ScanData)
    selections: dict[str, list[np.ndarray]] = {}
    for subject, scans in zip(study.subjects, study.data.scans, strict=True):
        voxel_indices = np.flatnonzero(scans.mask)
        for name, indices in (metadata.masks[subject].region_indices or {}).items():
            selections.setdefault(name, []).append(np.isin(voxel_indices, indices))
    return selections


class _ListenerReader:
    """Assembles one listener after another, and keeps what the checks of the group need."""

    def __init__(self, metadata: StudyMetadata) -> None:
        self._metadata, self._log = metadata, metadata.log
        self._settings = metadata.request.settings
        self._is_prediction = bool(metadata.request.model_spec)
        self._used_runs = metadata.list_used_runs()
        self._fingerprints: dict[Run, np.ndarray] = {}
        self._outlier_indices: dict[Run, list[int]] = {}
        self._latencies: dict[str, float] = {}

    def fill_scans(
        self, subject: str, scans: Scans, run_volumes: Iterator[volumes.RunVolumes]
    ) -> Scans:
        runs, recordings = [self._metadata.runs[i] for i in self._used_runs[subject]], []
        for run, result in zip(runs, itertools.islice(run_volumes, len(runs)), strict=True):
            recordings.append(result.recording)
            self._fingerprints[run] = result.fingerprint
            self._outlier_indices[run] = result.outlier_indices
        mask = self._drop_empty_voxels(recordings, scans.mask, runs[0])
        image = volumes.read_mean_volume(runs[0], self._settings)
        with self._log.problems.capture_errors():
            listener_mask, voxel_count = self._metadata.masks[subject], int(mask.sum())
            scan_checks.check_coverage(
                listener_mask, voxel_count, image, runs[0], self._settings, self._log
            )
        self._check_latency(subject, recordings, runs)
        return dataclasses.replace(scans, recordings=tuple(recordings), mask=mask, image=image)

    def finish_checks(self) -> ReadingSummary:
        if not self._is_prediction:
            runs, fingerprints = list(self._fingerprints), list(self._fingerprints.values())
            scan_checks.check_copies(runs, fingerprints, self._log)
        scan_checks.describe_latencies(self._latencies, self._settings, self._log)
        motion: dict[str, dict[str, RunMotion]] = {}
        for run, indices in self._outlier_indices.items():
            summary = dataclasses.replace(run.summarize_motion(), outlier_volumes=len(indices))
            motion.setdefault(run.source.subject, {})[run.source.name] = summary
        outlier_count = sum(map(len, self._outlier_indices.values()))
        if outlier_count:
            self._note_outliers(outlier_count)
        return ReadingSummary(self._settings, motion, self._latencies, outlier_count)

    def _note_outliers(self, outlier_count: int) -> None:
        descriptions = (
            f"{run.source}, volume {format_list(index + 1 for index in indices)}"
            for run, indices in self._outlier_indices.items()
            if indices
        )
        self._log.add_note(
            f"Regressed out {outlier_count} outlier volumes, whose values are far from the rest of "
            f"their run (data.outlier_threshold): {'; '.join(descriptions)}."
        )

    def _drop_empty_voxels(
        self, recordings: list[Recording], mask: np.ndarray, run: Run
    ) -> np.ndarray:
        """Restrict `recordings` in place to the voxels with data, and return their mask."""
        has_data = np.all([recording.bold.any(axis=0) for recording in recordings], axis=0)
        if not has_data.any():
            raise InputError(
                f"{run.source.location}: no voxel has data in every run. Check the mask's space."
            )
        if not has_data.all():
            self._log.add_note(
                f"Subject {run.source.subject}: left out {(~has_data).sum()} of {len(has_data)} "
                "mask voxels that are constant or not finite in a run."
            )
        if has_data.all() or self._is_prediction:  # a model needs all of its voxels
            return mask
        for index, recording in enumerate(recordings):
            recordings[index] = recording._replace(bold=recording.bold.compress(has_data, axis=1))
        covered = mask.copy()
        covered[mask] = has_data
        return covered

    def _check_latency(self, subject: str, recordings: list[Recording], runs: list[Run]) -> None:
        timelines = [self._metadata.timelines[index] for index in self._used_runs[subject]]
        estimate, error = scan_checks.measure_latency(recordings, timelines, runs, self._settings)
        if estimate:
            self._latencies[subject] = estimate.seconds
        if error and self._settings.check_timing:
            messages = self._log.notes if self._is_prediction else self._log.problems.messages
            messages.append(error)


def _iterate_run_volumes(metadata: StudyMetadata) -> Iterator[volumes.RunVolumes]:
    runs = [metadata.runs[i] for indices in metadata.list_used_runs().values() for i in indices]

    def read_run(run: Run) -> volumes.RunVolumes:
        mask = metadata.masks[run.source.subject].voxels
        return volumes.read_run(run, mask, metadata.request.settings)

    results = batch.map_in_threads(read_run, runs, min(batch.count_cores(), MAX_READER_THREADS))
    return iter(batch.track_progress(results, "Reading scans", len(runs)))


def _build_empty_scans(
    metadata: StudyMetadata, subject: str, run_indices: list[int], row_indices: np.ndarray
) -> Scans:
    runs, trials = [metadata.runs[index] for index in run_indices], metadata.trials

    def spread_column(name: str, fill_value: float) -> np.ndarray:
        return spread_values(trials[name], row_indices[None], fill_value)[0]

    return Scans(
        recordings=tuple(
            Recording(np.empty((len(run.times), 0)), run.times, run.build_nuisance())
            for run in runs
        ),
        mask=metadata.masks[subject].voxels,
        affine=runs[0].series.affine,
        runs=pd.Index(run_indices).get_indexer(spread_column("run_index", -1)),
        onsets=spread_column("onset", 0),
        durations=spread_column("duration", 0),
        in_mni_space=all(run.in_mni_space for run in runs),
    )


def _describe_region(metadata: StudyMetadata) -> str:
    return regions.describe_regions({r for mask in metadata.masks.values() for r in mask.regions})


def _describe_confounds(metadata: StudyMetadata) -> str:
    """Return the names of the regressors, with the number of runs that had them if not all did."""
    runs = [metadata.runs[i] for indices in metadata.list_used_runs().values() for i in indices]
    names = ", ".join(dict.fromkeys(name for run in runs for name in run.confounds.names))
    count = sum(bool(run.confounds.names) for run in runs)
    return f"{names}, in {count} of {len(runs)} runs" if 0 < count < len(runs) else names or "none"
