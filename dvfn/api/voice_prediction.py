"""`predict`, for a voice model."""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from msgspec import structs

from dvfn.api import tagging
from dvfn.api.tagging import Clips, Weights
from dvfn.errors import InputError, format_list
from dvfn.records.voice import VoicePredictRecord
from dvfn.settings import DataSettings, Settings
from dvfn.stats.targets import ClassTarget, NumericTarget, Target
from dvfn.voice.analyses import prediction, selection, time_course
from dvfn.voice.analyses.model import VoiceModel, append_input_columns, hash_rows
from dvfn.voice.analyses.sample import SPEAKER_COLUMN, Sample
from dvfn.voice.clips import Features
from dvfn.voice.io import manifest, networks
from dvfn.voice.io.manifest import Manifest


class ModelOutput(NamedTuple):
    """A model's output for new clips.

    Attributes:
        clips: The clips, with the scores of `VoiceModel.compute_scores` as their values.
        out_of_domain: None if the model cannot tell.
        in_training: None if the model cannot tell.
        courses: The time course of each long recording.
    """

    clips: Features
    out_of_domain: np.ndarray | None
    in_training: np.ndarray | None
    courses: list[pd.DataFrame]


def predict(
    model: VoiceModel, clips: Clips, settings: Settings, weights: Weights
) -> VoicePredictRecord:
    """Apply `model` to new clips, and score it on those that have a label.

    Args:
        model: Its data settings replace those that `settings` leaves at their defaults.
        clips: What `separate` takes, or one recording.
        settings: For reading the clips, and for the permutation test.
        weights: The location of the network, if it has moved since training.
    """
    with contextlib.ExitStack() as stack:
        opened, settings = _open_clips(model, clips, settings, stack)
        if isinstance(opened, Features):
            output = _predict_table(model, opened)
        else:
            output = _predict_audio(model, opened, settings, weights)
    scored, scores, unit = output.clips, None, ""
    target = _read_target(model, scored, settings)
    if target is not None:
        sample = _select_scored_clips(output, target)
        training_count = None if output.in_training is None else int(output.in_training.sum())
        scores, unit = prediction.score_clips(sample, training_count, settings)
    network_text = networks.describe_network(model.network)
    return VoicePredictRecord(
        classes=model.classes,
        n_clips=len(scored.values),
        window=model.window,
        target=model.target,
        n_out_of_domain=None if output.out_of_domain is None else int(output.out_of_domain.sum()),
        scores=scores,
        notes=[*scored.notes, *_iterate_notes(model, output, target)],
        unused_inputs=list(scored.unused_inputs),
        methods_text=prediction.write_methods(
            model, len(scored.values), network_text, scores, unit
        ),
        predictions=_tabulate_predictions(model, output, target),
        time_course=pd.concat(output.courses, ignore_index=True)
        if output.courses
        else pd.DataFrame(),
    )


def _open_clips(
    model: VoiceModel, clips: Clips, settings: Settings, stack: contextlib.ExitStack
) -> tuple[Manifest | Features, Settings]:
    """Read `clips` as the training table was read, except for the columns that they lack."""
    defaults = DataSettings()
    stored = {
        name: value
        for name, value in model.data_settings.items()
        if getattr(settings.data, name) == getattr(defaults, name) != value
    }
    while True:
        merged = structs.replace(settings, data=structs.replace(settings.data, **stored))
        try:
            return stack.enter_context(manifest.open_clips(clips, merged, labelled=False)), merged
        except InputError as error:
            if not (missing := [name for name in stored if f"data.{name}" in str(error)]):
                raise
            del stored[missing[0]]


def _predict_table(model: VoiceModel, features: Features) -> ModelOutput:
    values = tagging.select_model_columns(features, model.features, model.front_end)
    selected = dataclasses.replace(features, names=model.features, values=values)
    fingerprints = None if features.fingerprints is None else features.fingerprints.tolist()
    in_training = model.find_training_clips(fingerprints, hash_rows(selected))
    clips = dataclasses.replace(features, values=model.compute_scores(values))
    return ModelOutput(clips, model.find_outliers(values), in_training, [])


def _predict_audio(
    model: VoiceModel, clips: Manifest, settings: Settings, weights: Weights
) -> ModelOutput:
    extractor = _load_extractor(model, settings, weights)
    clips = tagging.check_audio(clips)
    is_long = clips.seconds > model.longest
    values = tagging.embed_manifest(clips.select_clips(~is_long), extractor).values
    short_scores, short_outliers = model.compute_scores(values), model.find_outliers(values)
    scores = np.zeros((len(is_long), short_scores.shape[1]), np.float32)
    scores[~is_long], outliers, courses = short_scores, np.zeros(len(is_long), bool), []
    for index in np.flatnonzero(is_long).tolist():
        windows, values = tagging.embed_windows(clips, index, extractor, model.window)
        course = time_course.score_windows(model, windows, values)
        scores[index], outliers[index] = course.mean_scores, course.is_outlier
        courses.append(course.table)
        course.table.insert(0, "path", clips.clips.path[index])
    scored = Features(
        clips.source, clips.clips, [], scores, notes=clips.notes, unused_inputs=clips.unused_inputs
    )
    in_training = model.find_training_clips([clip.fingerprint for clip in clips.measurements])
    if short_outliers is None:
        return ModelOutput(scored, None, in_training, courses)
    outliers[~is_long] = short_outliers
    return ModelOutput(scored, outliers, in_training, courses)


def _load_extractor(model: VoiceModel, settings: Settings, weights: Weights) -> tagging.Extractor:
    if model.network is None:
        raise InputError(
            "The model was fitted on your own features. Give a table of them, not audio."
        )
    default_source = model.source or (
        settings.voice.whisper if model.network == "whisper" else None
    )
    source = str(weights) if weights else default_source
    return tagging.load_extractor(model.network, source, model.features, model.front_end)


def _read_target(model: VoiceModel, features: Features, settings: Settings) -> Target | None:
    """Return the true classes or numbers, or None if the clips have none."""
    column = model.target or "label"
    if column not in features.clips or (features.clips[column] == "").all():
        return None
    if model.target:
        return NumericTarget(
            column, selection.read_numbers(features.clips, column, features.source)
        )
    labels = selection.match_labels(list(features.clips.label), model.classes, settings)
    return ClassTarget(tuple(model.classes), labels)


def _select_scored_clips(output: ModelOutput, target: Target) -> Sample:
    scores = output.clips.values
    is_scored = (target.labels >= 0) & np.isfinite(scores[:, 0])
    if output.in_training is not None:
        is_scored &= ~output.in_training
    trials = output.clips.trials.select_trials(is_scored)
    return Sample(target.select_trials(is_scored), trials, scores[is_scored])


def _tabulate_predictions(
    model: VoiceModel, output: ModelOutput, target: Target | None
) -> pd.DataFrame:
    clips = output.clips.clips
    table = clips.filter(["path", "label"])
    if isinstance(target, NumericTarget):
        table = table.assign(target=target.values)
    flags = {"out_of_domain": output.out_of_domain, "in_training": output.in_training}
    table = table.join(model.tabulate_scores(output.clips.values))
    table = table.assign(**{name: values for name, values in flags.items() if values is not None})
    return append_input_columns(table, clips.drop(columns="label", errors="ignore"))


def _iterate_notes(model: VoiceModel, output: ModelOutput, target: Target | None) -> Iterator[str]:
    clips = output.clips.clips
    if output.courses:
        yield (
            f"Each recording over {model.longest:.1f} s ({len(output.courses)} in all) was scored "
            f"in windows of {model.window:g} s. Its row is the mean of those that are not silent."
        )
    if model.domain is None:
        yield (
            "This model was saved by dvfn 0.2, so it cannot recognize its training clips or clips "
            "unlike them. Fit it again to get both."
        )
    if isinstance(target, ClassTarget):
        unknown = clips.label[(target.labels < 0) & (clips.label != "")]
        if len(unknown):
            yield (
                f"{len(unknown)} clips were not scored, as their labels are no class of the model: "
                f"{format_list(unknown.unique())}."
            )
    if target is None or SPEAKER_COLUMN not in clips or output.in_training is None:
        return
    if known := sorted(set(clips[SPEAKER_COLUMN][~output.in_training]) & set(model.speakers)):
        yield (
            f"The speakers {format_list(known)} have the ids of training speakers. If they are "
            "the same people, the score is optimistic for new speakers."
        )
