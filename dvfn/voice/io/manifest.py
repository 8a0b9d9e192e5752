"""Opens clips in any form: as a `Manifest` of audio that is yet to be read, or as `Features`."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from dvfn.errors import InputError, format_list
from dvfn.records.base import UnusedInput
from dvfn.settings import Settings
from dvfn.settings.data import DEFAULT_RESPONSE_COLUMN
from dvfn.tables.table import Table, format_cell, normalize_name
from dvfn.tables.table_reader import convert_to_table
from dvfn.trial_filter import evaluate_filter, parse_filter
from dvfn.voice.clips import IDENTITY_COLUMNS, MEASURED_COLUMNS, Features
from dvfn.voice.io import clip_columns, clip_tables, feature_columns, in_memory, segments
from dvfn.voice.io.audio import ClipSource, has_audio_suffix
from dvfn.voice.io.checks import ClipMeasurement
from dvfn.voice.io.clip_columns import ClipColumns, describe_unused_column
from dvfn.voice.io.clip_tables import ClipTable
from dvfn.voice.io.feature_columns import FeatureSelection
from dvfn.voice.io.tag_tables import impute_measures, restore_identity

MAX_CLIPS = 50_000
# How many features make a table of features, and not a manifest with a few numeric columns.
MIN_FEATURES_BESIDE_AUDIO, MIN_FEATURES_BESIDE_NAMES = 20, 3


@dataclasses.dataclass(frozen=True)
class Manifest:
    """Clips whose audio is yet to be read.

    Attributes:
        source: Where they are listed, for messages.
        clips: As `Features.clips`.
        sources: Where the audio of each clip is.
        notes: What the reader noticed.
        unused_inputs: The files, rows and columns that were not used, with the reasons.
        measurements: One for each clip once the audio has been checked, and none before.
    """

    source: str
    clips: pd.DataFrame
    sources: list[ClipSource]
    notes: tuple[str, ...] = ()
    unused_inputs: tuple[UnusedInput, ...] = ()
    measurements: Sequence[ClipMeasurement] = ()

    @property
    def seconds(self) -> np.ndarray:
        """The length of each checked clip, including silence."""
        return np.array([measurement.seconds for measurement in self.measurements], float)

    def select_clips(self, indices: np.ndarray) -> Self:
        """Return the manifest of the clips at `indices`, which may be a boolean mask."""
        rows = np.arange(len(self.sources))[indices]
        return dataclasses.replace(
            self,
            clips=self.clips.iloc[rows].reset_index(drop=True),
            sources=[self.sources[row] for row in rows],
            measurements=[self.measurements[row] for row in rows] if self.measurements else (),
        )


@contextlib.contextmanager
def open_clips(
    clips: object, settings: Settings, labelled: bool, prefer_audio: bool = False
) -> Iterator[Manifest | Features]:
    """Yield clips in any form. Audio that is in memory can be read only within the block.

    Args:
        clips: A path, `Features`, or a table in memory.
        settings: They name columns and select rows.
        labelled: Whether each clip needs a label.
        prefer_audio: Whether a table that names existing audio is a manifest, whatever numeric
            columns it has.
    """
    if isinstance(clips, Features):
        yield _describe_features(clips, settings, labelled)
    elif isinstance(clips, str | os.PathLike):
        table = clip_tables.read_clip_table(Path(clips), settings, labelled)
        yield _interpret_table(table, str(clips), [], settings, labelled, prefer_audio)
    else:
        with in_memory.open_table(clips) as (cells, features):
            table = clip_tables.expand_annotations(ClipTable(cells), settings.voice.tier)
            yield _interpret_table(table, "the clips", features, settings, labelled, prefer_audio)


def _describe_features(features: Features, settings: Settings, labelled: bool) -> Features:
    """Apply `settings` to features in memory, as to the table that they would be saved as."""
    frame = features.table()
    table = ClipTable(convert_to_table(frame, Path(features.source), []))
    names = [normalize_name(name) for name in features.names]
    described = _interpret_table(table, features.source, names, settings, labelled, False)
    assert isinstance(described, Features)
    files = [entry for entry in features.unused_inputs if not entry.name.startswith("column ")]
    unused_inputs = (*files, *described.unused_inputs)
    return dataclasses.replace(described, notes=features.notes, unused_inputs=unused_inputs)


def _interpret_table(
    clip_table: ClipTable,
    source: str,
    known_features: list[str],
    settings: Settings,
    labelled: bool,
    prefer_audio: bool,
) -> Manifest | Features:
    table, excluded_rows = _filter_rows(clip_table.table, settings.data.trial_filter)
    if not known_features:
        headers = feature_columns.find_network_columns(list(table.headers.values()))
        known_features = [normalize_name(header) for header in headers]
    others = _remove_names(list(table.cells), [*known_features, *IDENTITY_COLUMNS])
    columns = clip_columns.resolve_columns(table, others, settings, labelled)
    times = segments.find_time_columns(table, others)
    spare = _remove_names(others, [*columns.names, *times.values()])
    selection = _select_features(table, known_features, spare, columns, settings)
    is_audio = not known_features and _is_manifest(
        table, columns, selection, settings, prefer_audio
    )
    if is_audio:
        selection = FeatureSelection([], {})
    kept = _remove_names(others, selection.names)
    clips = clip_columns.describe_clips(table, columns, kept, labelled)
    notes = (*clip_table.notes, *clip_columns.describe_inferred_roles(table, columns))
    unused_columns = _list_unused_columns(table, spare, selection, settings)
    unused = (*clip_table.unused_inputs, *excluded_rows, *unused_columns)
    if not is_audio:
        return _build_features(table, source, clips, selection, notes, unused)
    bounds = segments.parse_segments(table, times)
    sources = _list_sources(table, columns.roles["path"], bounds, source, clip_table.is_generated)
    if times:
        clips = clips.assign(
            **{name: [*map(format_cell, bounds[name].round(6))] for name in bounds}
        )
    return Manifest(source, clips, sources, notes, unused)


def _remove_names(names: list[str], removed: list[str]) -> list[str]:
    removed_names = set(removed)
    return [name for name in names if name not in removed_names]


def _filter_rows(table: Table, expression: str) -> tuple[Table, list[UnusedInput]]:
    is_kept = evaluate_filter(expression, table.cells, table.path)
    if not is_kept.any():
        raise InputError(
            f"{table.path}: no row satisfies '{expression}'. Correct data.trial_filter."
        )
    if is_kept.sum() > MAX_CLIPS:
        raise InputError(
            f"{table.path} has {is_kept.sum():,} clips, over the limit of {MAX_CLIPS:,}."
        )
    if is_kept.all():
        return table, []
    name = "1 row" if (count := (~is_kept).sum()) == 1 else f"{count} rows"
    excluded = UnusedInput(name, f"not selected by data.trial_filter={expression}")
    return table.select_rows(is_kept), [excluded]


def _select_features(
    table: Table, known: list[str], spare: list[str], columns: ClipColumns, settings: Settings
) -> FeatureSelection:
    patterns = settings.data.feature_columns
    if known:
        names = feature_columns.match_patterns(patterns, known + spare, table.path)[0]
        return FeatureSelection(names if patterns else known, {})
    roles = {name: column for name, column in columns.roles.items() if name in ("label", "speaker")}
    identifiers = pd.DataFrame({name: table.join_identifiers(roles[name]) for name in roles})
    return feature_columns.select_features(table, spare, identifiers, patterns)


def _is_manifest(
    table: Table,
    columns: ClipColumns,
    selection: FeatureSelection,
    settings: Settings,
    prefer_audio: bool,
) -> bool:
    if (path_column := columns.roles.get("path")) is None:
        return False
    has_audio = clip_columns.has_existing_files(table, path_column)
    if has_audio and prefer_audio:
        return True
    if settings.data.feature_columns:
        return False
    names_audio = any(has_audio_suffix(Path(cell)) for cell in table.get_text(path_column))
    is_measured = all(name in table for name in MEASURED_COLUMNS)  # as `dvfn measure` writes it
    if has_audio and names_audio and not is_measured:
        return len(selection.names) < MIN_FEATURES_BESIDE_AUDIO
    return len(selection.names) < (MIN_FEATURES_BESIDE_NAMES if names_audio else 1)


def _list_unused_columns(
    table: Table, spare: list[str], selection: FeatureSelection, settings: Settings
) -> list[UnusedInput]:
    filtered = [condition.column for condition in parse_filter(settings.data.trial_filter)]
    unused = []
    responses = [] if settings.data.response_column else [DEFAULT_RESPONSE_COLUMN]
    for name in _remove_names(spare, [*selection.names, *filtered, *responses, *MEASURED_COLUMNS]):
        reason = "is carried along, but has no role in the analysis"
        if name in selection.exclusions:
            reason = f"{selection.exclusions[name]}; data.feature_columns can make it a feature"
        unused.append(describe_unused_column(table.headers[name], reason))
    return unused


def _build_features(
    table: Table,
    source: str,
    clips: pd.DataFrame,
    selection: FeatureSelection,
    notes: tuple[str, ...],
    unused_inputs: tuple[UnusedInput, ...],
) -> Features:
    if not selection.names:
        excluded = [f"'{name}' {reason}" for name, reason in sorted(selection.exclusions.items())]
        raise InputError(
            f"{table.path} has no column of audio files and no features "
            f"({format_list(excluded) or 'no column is numeric'}). Name them with "
            f"--config.data.path_column or {feature_columns.FLAG}."
        )
    names = [table.headers[name] for name in selection.names]
    examples = format_list(names, 12 if len(names) < 100 else 3)
    note = f"Features are {len(names)} columns of the table: {examples}."
    table, imputation_notes = impute_measures(table, selection.names)
    values, notes = table.parse_matrix(selection.names), (*notes, note, *imputation_notes)
    features = Features(source, clips, names, values, notes=notes, unused_inputs=unused_inputs)
    return restore_identity(features, table)


def _list_sources(
    table: Table, column: str, bounds: pd.DataFrame, source: str, is_generated: bool
) -> list[ClipSource]:
    sources: list[ClipSource] = []
    first_lines: dict[tuple, int] = {}
    paths = table.parse_paths(column, required=True)
    for (line, path), start, end in zip(paths.items(), bounds.start, bounds.end, strict=True):
        assert path is not None
        location = source if is_generated else table.format_location(line)
        sources.append(ClipSource(path, location, start, None if np.isnan(end) else end))
        first_line = first_lines.setdefault((os.path.normpath(path), *sources[-1][2:]), line)
        if first_line != line and not is_generated:
            raise InputError(f"{location}: {path} is also in row {first_line}. List it once.")
    return sources
