"""Cross-validates the linear decoder: fused, for each listener's target, or on new listeners."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from dvfn.brain.analyses import new_listeners
from dvfn.brain.analyses.cohorts import Cohort, plan_cohorts
from dvfn.brain.analyses.evaluation import (
    Evaluation,
    evaluate_predictions,
    merge_evaluations,
    pool_predictions,
)
from dvfn.brain.data.covariates import encode_subject_covariates
from dvfn.brain.data.folds import find_hold_out_column, holds_out_subjects, require_every_class
from dvfn.brain.data.study import Study
from dvfn.brain.encoders.linear.group import LinearDecoder, LinearFit
from dvfn.errors import InputError
from dvfn.settings import FoldSettings, Settings
from dvfn.stats.folds import Folds

MAX_DIRECTIONS = 8  # values of the held-out column, above which they are not reported apart


@dataclasses.dataclass(frozen=True)
class EvidenceOutput:
    """The evaluation, with the decoder and each fold's fit if the listeners were fused."""

    evaluation: Evaluation
    decoder: LinearDecoder | None = None
    fits: Sequence[LinearFit] = ()


def fuses_listeners(study: Study, settings: FoldSettings) -> bool:
    """Return whether the listeners make one prediction of each trial together."""
    return not (study.subject_targets or holds_out_subjects(settings))


def list_directions(study: Study, settings: FoldSettings) -> dict[str, np.ndarray]:
    """Return a mask (trials,) for each value of the column `settings.hold_out`, if it has few."""
    column = find_hold_out_column(study, settings)
    values = study.trials.get_trial_values(column) if column else np.array([""])
    names = sorted(set(values.tolist()) - {""})
    return {name: values == name for name in names} if len(names) <= MAX_DIRECTIONS else {}


def cross_validate_evidence(
    study: Study,
    folds: Folds,
    settings: Settings,
    permutation_count: int,
    covariates: Sequence[str] = (),
    scores_all: bool = False,
) -> EvidenceOutput:
    """Cross-validate and test `evidence`, with the columns `covariates` removed in each fold.

    With `scores_all`, the votes cover every training trial, so that other methods can fit to them.
    """
    cohorts = plan_cohorts(study, permutation_count, settings.seed, covariates)
    design = np.zeros((*study.present.shape, 0), np.float32)
    if covariates:
        design = encode_subject_covariates(study, covariates)
    if holds_out_subjects(settings.folds):
        if study.subject_targets:
            raise InputError("folds.hold_out=subject needs the same labels for every listener.")
        plan = cohorts[0].plan
        return EvidenceOutput(new_listeners.evaluate_transfer(study, folds, plan, design, settings))
    if covariates:
        study = dataclasses.replace(study, data=study.data.add_covariates(design, settings.data))
    outputs = [_fit_cohort(study, folds, cohort, settings, scores_all) for cohort in cohorts]
    if not study.subject_targets:
        return outputs[0]
    return EvidenceOutput(merge_evaluations([output.evaluation for output in outputs]))


def _fit_cohort(
    study: Study, folds: Folds, cohort: Cohort, settings: Settings, scores_all: bool
) -> EvidenceOutput:
    subsets, indices = list_directions(study, settings.folds), cohort.subjects
    if study.subject_targets:
        study = _select_cohort(study, cohort)
        train = require_every_class(study, folds.train[:, indices])
        _check_training_sets(study, train)
        folds = Folds(train, np.broadcast_to(folds.test_trials[:, None], train.shape), folds.scheme)
    decoder = LinearDecoder(study, settings.data, settings.chunk_size, scores_all)
    usable = folds.train.any(axis=(1, 2))
    fits = decoder.fit_folds(
        folds.train[usable], folds.test_trials[usable], cohort.plan.labelings, "Evidence"
    )
    remaining = iter(fits)
    per_fold = [
        next(remaining).predictions if is_usable else fits[0].predictions.create_empty(test.sum())
        for is_usable, test in zip(usable, folds.test_trials, strict=True)
    ]
    predictions = pool_predictions(folds, per_fold)
    evaluation = evaluate_predictions(study.target.values, predictions, folds, cohort.plan, subsets)
    return EvidenceOutput(evaluation, decoder, fits)


def _select_cohort(study: Study, cohort: Cohort) -> Study:
    return dataclasses.replace(
        study,
        subjects=tuple(study.subjects[index] for index in cohort.subjects),
        trials=study.trials.select_subjects(np.array(cohort.subjects)),
        target=cohort.target,
        data=study.data.select_subjects(cohort.subjects),
        subject_targets=(),
    )


def _check_training_sets(study: Study, train: np.ndarray) -> None:
    if not train.any():
        name = study.subjects[0]
        raise InputError(
            f"{study.source}: no fold of sub-{name} has training trials of every class. Use "
            f"--config.data.exclude=sub-{name}, or fewer classes with --config.data.classes."
        )
