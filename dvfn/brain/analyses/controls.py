"""What else could explain a result: covariates, the stimuli's sound, and the responses."""

import contextlib
import dataclasses
from collections.abc import Sequence

import msgspec
import numpy as np

from dvfn.brain.analyses import evidence, inference
from dvfn.brain.analyses.evaluation import Evaluation
from dvfn.brain.data.covariates import encode_subject_covariates
from dvfn.brain.data.responses import PatternData
from dvfn.brain.data.runs import get_group_runs
from dvfn.brain.data.study import Study
from dvfn.brain.encoders.linear.group import LinearDecoder
from dvfn.errors import InputError, format_list
from dvfn.records.inference import ControlledScore, ResponseAgreement
from dvfn.settings import DataSettings, Settings
from dvfn.settings.data import DEFAULT_RESPONSE_COLUMN
from dvfn.stats import calibration, confusions
from dvfn.stats.calibration import Votes
from dvfn.stats.crossval import FoldOutput, cross_validate
from dvfn.stats.folds import Folds
from dvfn.stats.trials import TrialTable

SOUND_METHODS = ("sound", "brains", "both")
MANTEL_PERMUTATIONS = 9999
STIMULUS_SETTINGS = DataSettings(centre_runs=False)  # a clip is the same in any run


def control_covariates(
    study: Study, folds: Folds, covariates: Sequence[str], settings: Settings, count: int
) -> ControlledScore:
    """Return `evidence` without `covariates`, tested on `count` permutations, and theirs alone."""
    controlled = evidence.cross_validate_evidence(study, folds, settings, count, covariates)
    score = inference.score_evaluation(study, controlled.evaluation)
    regressors = PatternData(tuple(encode_subject_covariates(study, covariates)))
    alone = evidence.cross_validate_evidence(
        dataclasses.replace(study, data=regressors),
        folds,
        msgspec.structs.replace(settings, data=STIMULUS_SETTINGS),
        permutation_count=0,
    )
    baseline = inference.score_evaluation(study, alone.evaluation)
    return ControlledScore(
        covariates=list(covariates),
        uar=score.uar,
        r=score.r,
        ci95=score.ci95,
        p_value=score.p_value,
        covariate_only_uar=baseline.uar,
        covariate_only_r=baseline.r,
        test=inference.summarize_test(controlled.evaluation.plan),
    )


def predict_with_sound(
    study: Study, folds: Folds, brain_votes: Sequence[Votes]
) -> dict[str, np.ndarray]:
    """Return the classes (trials,) that `evidence` predicts from each of `SOUND_METHODS`."""
    assert study.sound is not None
    runs, train = get_group_runs(study).astype(str)[None], np.any(folds.train, axis=1)
    trials = TrialTable.from_columns({"run": runs, "stimulus": study.stimuli}, runs != "")
    audio = dataclasses.replace(
        study, subjects=("sound",), trials=trials, data=PatternData((study.sound,))
    )
    fits = LinearDecoder(audio, STIMULUS_SETTINGS).fit_folds(train[:, None], folds.test_trials)
    outputs = []
    for index, (fit, votes, test) in enumerate(
        zip(fits, brain_votes, folds.test_trials, strict=True)
    ):
        sound, brains = fit.votes.compute_total(), votes.compute_total()
        gains = calibration.fit_blend_weights(brains, sound, study.one_hot, train[index])
        totals = sound, brains, gains[0] * brains + gains[1] * sound
        for name, total in zip(SOUND_METHODS, totals, strict=True):
            outputs.append(FoldOutput(index, name, total[test].argmax(axis=1)))
    pooled = cross_validate(lambda _: outputs, folds)
    return {name: pooled[name] for name in SOUND_METHODS}


def find_response_column(study: Study, settings: DataSettings) -> str | None:
    """Return `settings.response_column`, or else `response` if that column names classes."""
    if settings.response_column:
        read_responses(study, settings.response_column)
        return settings.response_column
    with contextlib.suppress(InputError):
        read_responses(study, DEFAULT_RESPONSE_COLUMN)
        return DEFAULT_RESPONSE_COLUMN
    return None


def read_responses(study: Study, name: str) -> np.ndarray:
    """Return the class index (listeners, trials) of each response in the column `name`, or -1.

    Raises:
        InputError: If the target is numeric, or no response names a class.
    """
    cells = study.trials[study.find_column(name, "data.response_column")]
    indices = {label.casefold(): index for index, label in enumerate(study.classes)}
    responses = np.array([[indices.get(cell.casefold(), -1) for cell in row] for row in cells])
    if responses.max() < 0 or len(study.classes) < 2:
        raise InputError(
            f"data.response_column: no value of '{name}' is one of the classes "
            f"({format_list(study.classes)}). It must name the class that the listener chose."
        )
    return responses


def compare_responses(
    study: Study, evaluation: Evaluation, column: str, seed: int
) -> ResponseAgreement:
    """Return how alike the listeners' confusions in `column` and the decoder's are."""
    responses, class_count = read_responses(study, column), len(study.classes)
    truth = np.broadcast_to(evaluation.truth, responses.shape)
    counts = confusions.count_confusions(truth.ravel(), responses.ravel(), class_count)
    decoded = confusions.count_confusions(
        evaluation.truth.ravel(), evaluation.predictions.ravel(), class_count
    )
    rng, totals = np.random.default_rng(seed), counts.sum(axis=1)
    correlation, p_value = confusions.correlate_errors(counts, decoded, MANTEL_PERMUTATIONS, rng)
    return ResponseAgreement(
        column=column,
        n_responses=int(totals.sum()),
        uar=float((np.diag(counts)[totals > 0] / totals[totals > 0]).mean()),
        confusion=counts.tolist(),
        error_correlation=correlation,
        p_value=p_value,
    )
