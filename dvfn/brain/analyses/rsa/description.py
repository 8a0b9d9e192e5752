"""The methods paragraph and the notes of `rsa`."""

from collections.abc import Sequence

import numpy as np

from dvfn.brain.analyses.rsa.models import Model
from dvfn.brain.data.responses import ScanData
from dvfn.brain.data.study import Study
from dvfn.errors import format_list
from dvfn.records.rsa import CLASS, RsaRecord
from dvfn.settings import FoldSettings, Settings


def describe_scheme(study: Study, settings: FoldSettings) -> str:
    """Return what each fold leaves out."""
    has_one_run = [len(set(runs) - {""}) == 1 for runs in study.runs]
    if not isinstance(study.data, ScanData) or not any(has_one_run):
        return "leave one run out"
    blocks = f"leave out one of {settings.blocks} blocks and the {settings.block_gap:g} s around it"
    return blocks if all(has_one_run) else f"leave one run out, or with a single run {blocks}"


def describe_methods(
    record: RsaRecord, study: Study, models: Sequence[Model], settings: Settings
) -> str:
    """Return the methods paragraph."""
    conditions = "classes" if record.condition_unit == CLASS else "stimuli"
    descriptions = "; ".join(model.description for model in models if not model.network)
    sentences = [
        *(["The data were simulated."] if record.simulated else []),
        _describe_estimates(study, settings),
        f"We computed squared Mahalanobis distances between {len(record.conditions)} {conditions} "
        f"within each listener (n = {len(record.subjects)}), cross-validated ({record.scheme}; "
        "Walther et al., 2016) and divided by the number of voxels. The noise covariance was "
        "estimated from each fold's training trials alone and shrunk toward its diagonal.",
        f"The models were: {descriptions}. Each was compared with each listener's distances by "
        "Pearson's r.",
        *_describe_partials(record),
        *_describe_tests(record),
    ]
    return " ".join(sentences)


def list_caveats(
    record: RsaRecord, study: Study, regions: Sequence[str], settings: Settings
) -> list[str]:
    """Return notes on what was left out, and on settings that do not apply."""
    notes = []
    if empty := [name for name in regions if name not in record.regions]:
        notes.append(f"Left out the regions with no voxel that varies: {format_list(empty)}.")
    incomplete = np.isnan(next(iter(record.distances.values()))).any(axis=(1, 2))
    if incomplete.any():
        names = format_list(np.array(record.subjects)[incomplete])
        notes.append(
            f"Some distances are missing for the listeners {names}, "
            "who do not have every condition in two runs. Each r uses the pairs that exist."
        )
    if settings.folds.hold_out or settings.folds.scheme != "run":
        notes.append(f"folds.hold_out and folds.scheme do not apply to rsa ({record.scheme}).")
    if isinstance(study.data, ScanData) and settings.data.shared_response:
        notes.append(
            "The response that all sounds share was removed. That includes part of any effect of "
            "their length, which weakens a model of duration."
        )
    return notes


def _describe_estimates(study: Study, settings: Settings) -> str:
    if not isinstance(study.data, ScanData):
        return "The analysis started from estimates of each trial's response."
    removal = (
        ", after removing the response that all sounds share"
        if settings.data.shared_response
        else ""
    )
    return (
        f"Each trial's response in {study.data.region} was estimated by ridge regression with one "
        f"regressor per trial{removal} (confounds: {study.data.confounds})."
    )


def _describe_partials(record: RsaRecord) -> list[str]:
    sentences = []
    if record.covariates:
        sentences.append(
            "The controlled similarity is the partial correlation given the distances that "
            f"{format_list(record.covariates, 100)} would produce."
        )
    if any(fit.unique for fit in record.models.values()):
        given = "the other models and the covariates" if record.covariates else "the other models"
        sentences.append(f"A model's unique part is its partial correlation given {given}.")
    if sentences:
        sentences.append(
            "For these, the values of the columns that were partialled out were also regressed "
            "out of the model, up to one term per two conditions."
        )
    if record.noise_ceiling:
        sentences.append(
            "The noise ceiling is the listeners' mean correlation with the group mean, without "
            "and with their own distances (Nili et al., 2014)."
        )
    return sentences


def _describe_tests(record: RsaRecord) -> list[str]:
    family = "models and regions" if record.regions else "models"
    sentences = []
    if len(record.subjects) > 1:
        sentences.append(
            f"Mean correlations were tested by one-sided t-tests over listeners, corrected over "
            f"{family} (Holm, 1979), and their 95% intervals are over listeners."
        )
    if record.permutations:
        whole_classes = " A model that is constant within classes was permuted by whole classes."
        sentences.append(
            f"Each model's fit to the group was compared with that of {record.permutations:,} "
            "permutations of its conditions, or of all where fewer exist, and corrected over "
            f"{family} by the maximum statistic."
            f"{'' if record.condition_unit == CLASS else whole_classes}"
        )
    if len(sentences) == 2:
        sentences.append("We report the larger of the two p-values.")
    return sentences
