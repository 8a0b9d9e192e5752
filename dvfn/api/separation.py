"""`separate`."""

import dataclasses

import numpy as np
import pandas as pd
from msgspec import structs

from dvfn.api import provenance
from dvfn.api.measurement import add_measures
from dvfn.api.tagging import Clips, Weights, read_labelled_features
from dvfn.config import ConfigLike, build_settings, load_config
from dvfn.results.separate import SeparateResult
from dvfn.settings import Settings
from dvfn.stats.covariates import parse_numbers
from dvfn.tables.columns import require_column
from dvfn.tables.table import normalize_name
from dvfn.voice.acoustics.measures import MEASURES
from dvfn.voice.analyses import description
from dvfn.voice.analyses.sample import SPEAKER_COLUMN, split_names
from dvfn.voice.analyses.separation import separate_features
from dvfn.voice.io import networks
from dvfn.voice.io.manifest import Manifest


def separate(
    clips: Clips, config: ConfigLike = None, weights: Weights = None, fit_model: bool = False
) -> SeparateResult:
    """Test which affects can be told apart, or decode the number `data.target_column`.

    Args:
        clips: What `tag` takes or returns, with a `label` and if possible a `speaker`. Or a table
            of features, in which a (clips, features) array may be the column `features`.
        config: A name, a file or a ConfigDict.
        weights: As for `tag`.
        fit_model: Whether to fit on all clips too, for `predict`.

    Returns:
        The scores and verdicts of all clips, and of each value of `voice.group_column`.
    """
    config = load_config(config)
    settings = build_settings(config)

    def measure_clips(audio: Manifest) -> Manifest:
        _resolve_columns(settings, [*audio.clips, *MEASURES], audio.source)  # fails early
        return add_measures(audio)

    features = read_labelled_features(clips, settings, weights, measure_clips)
    measures = _parse_measures(features.clips)
    features = dataclasses.replace(features, clips=features.clips.assign(**measures))
    settings = _resolve_columns(settings, list(features.clips), features.source)
    measure_names = [name for name in measures if name != settings.data.target_column]
    record = separate_features(features, measure_names, settings, fit_model)
    network_text = networks.describe_network(features.network)
    methods_text = description.write_methods(record, features, network_text, settings)
    result = SeparateResult.from_record(dataclasses.replace(record, methods_text=methods_text))
    flags = {"weights": weights, "save_model": fit_model}
    return provenance.attach_provenance(result, "separate", {"INPUT": clips}, config, **flags)


def _parse_measures(clips: pd.DataFrame) -> dict[str, np.ndarray]:
    """Return the acoustic measures among the columns, which are text if the user supplied them."""
    columns = {name: parse_numbers(clips[name].to_numpy()) for name in MEASURES if name in clips}
    return {name: values for name, values in columns.items() if values is not None}


def _resolve_columns(settings: Settings, columns: list[str], source: str) -> Settings:
    """Return `settings` with each column named as it is in `columns`.

    Raises:
        InputError: If a column does not exist.
    """
    data, voice, hold_out = settings.data, settings.voice, settings.folds.hold_out
    aliases = {normalize_name(data.speaker_column), "subject"} - set(columns)

    def resolve_names(text: str, field: str) -> str:
        names = [
            SPEAKER_COLUMN if normalize_name(name) in aliases else name
            for name in split_names(text)
        ]
        return ",".join(
            require_column(name, columns, f"--config.{field}", source) for name in names
        )

    data_fields = ("target_column", "covariates", "response_column")
    changes = {name: resolve_names(getattr(data, name), f"data.{name}") for name in data_fields}
    return structs.replace(
        settings,
        data=structs.replace(data, **changes),
        folds=structs.replace(
            settings.folds, hold_out=hold_out and resolve_names(hold_out, "folds.hold_out")
        ),
        voice=structs.replace(
            voice,
            group_column=normalize_name(voice.group_column),
            occasion_column=resolve_names(voice.occasion_column, "voice.occasion_column"),
        ),
    )
