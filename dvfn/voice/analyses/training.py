"""Fits the model that can be saved: the classifier of the folds, on every clip."""

import numpy as np

from dvfn.settings import Settings
from dvfn.stats import projection
from dvfn.stats.targets import NumericTarget
from dvfn.voice.analyses import classifier, distress, domain
from dvfn.voice.analyses.design import plan_design
from dvfn.voice.analyses.model import VoiceModel, hash_rows
from dvfn.voice.analyses.sample import Sample
from dvfn.voice.clips import Features

DEFAULT_WINDOW = 2.0  # seconds, where the lengths of the clips are unknown
MIN_WINDOW, MAX_WINDOW = 0.5, 30.0
LONG_RECORDING_WINDOWS = 2.5
STORED_DATA_SETTINGS = (
    "label_column",
    "speaker_column",
    "path_column",
    "feature_columns",
    "classes",
    "target_column",
)


def fit_voice_model(sample: Sample, features: Features, settings: Settings) -> VoiceModel:
    """Fit on all clips of `sample`. `features` are those same clips, as they were read."""
    rows, design = np.arange(len(sample)), plan_design(sample, settings)
    scaler = projection.fit_projection(sample.inputs, np.ones(len(sample), bool))
    fit = classifier.fit_model(
        scaler.project_values(sample.inputs),
        sample.target,
        design.get_inner_folds(rows),
        design.uses_discriminant,
    )
    is_numeric = isinstance(sample.target, NumericTarget)
    sides = None if is_numeric else distress.assign_sides(sample.target.classes, settings.voice)
    window, longest = _choose_window(features.seconds)
    return VoiceModel(
        classes=list(sample.target.classes),
        features=features.names,
        network=features.network,
        source=features.weights,
        window=window,
        longest=longest,
        mean=scaler.mean,
        weights=scaler.expand_weights(fit.weights).astype(np.float32),
        bias=fit.bias,
        target=sample.target.classes[0] if is_numeric else None,
        distress_sides=None if sides is None else sides.tolist(),
        front_end=features.front_end,
        data_settings={name: getattr(settings.data, name) for name in STORED_DATA_SETTINGS},
        fingerprints=None if features.fingerprints is None else features.fingerprints.tolist(),
        row_hashes=hash_rows(features),
        domain=domain.fit_domain(sample.inputs, design.dependence.clusters),
        speakers=[] if sample.speakers is None else np.unique(sample.speakers).tolist(),
    )


def _choose_window(seconds: np.ndarray | None) -> tuple[float, float]:
    """Return the window of a time course, and the length above which a recording gets one."""
    if seconds is None:
        return DEFAULT_WINDOW, MAX_WINDOW  # any shorter clip may be like the training clips
    window = round(float(np.clip(np.median(seconds), MIN_WINDOW, MAX_WINDOW)), 2)
    return window, max(float(seconds.max()), LONG_RECORDING_WINDOWS * window)
