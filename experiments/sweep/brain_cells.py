"""The brain half's cells: `evidence` by default, beside a plain scikit-learn analysis."""

import contextlib
import dataclasses
import functools
import io
from collections.abc import Callable

import numpy as np
from scipy import stats
from sklearn import discriminant_analysis, linear_model, model_selection

from dvfn.brain.analyses.decoding import decode_study
from dvfn.brain.analyses.evidence import cross_validate_evidence
from dvfn.brain.analyses.inference import compute_p_value
from dvfn.brain.analyses.significance import EVIDENCE_PERMUTATIONS
from dvfn.brain.data.folds import make_study_folds
from dvfn.brain.data.responses import PatternData, ScanData
from dvfn.brain.data.study import Study
from dvfn.records.brain import DecodeRecord
from dvfn.settings import FoldSettings, Settings

from .brain_studies import EFFECT_AMPLITUDE, Traits, estimate_trials, generate_study
from .cell import ALPHA, Cell, Outcome

# For null studies: the test is exact at 5% with any count that is one less than a multiple of 20.
# Its power is lower with so few, so a study with an effect gets the default.
PERMUTATIONS = 59
SETTINGS = Settings(permutations=PERMUTATIONS)
DESIGNS = {
    "4 runs, random order": Traits(),
    "1 run": Traits(runs=1, class_trials=(20, 20, 20)),
    "2 runs, one block per class": Traits(runs=2, order="blocks"),
    "2 runs, one estimate per class": Traits(runs=2, class_trials=(1, 1, 1, 1), estimates=True),
    "blocks, drift": Traits(order="blocks", drift=1.0),
    "blocks of the same clips": Traits(order="blocks", block_length=3, repeats=True),
    "one order of the same clips": Traits(order="same random", repeats=True),
    "one block order, fading": Traits(order="same blocks", fading=0.6),
    "random blocks, fading, saturation": Traits(order="blocks", fading=0.6, saturation=True),
    "lengths differ by class": Traits(lengths=(1.0, 2.0, 3.0), length_sd=0.2),
    "lengths overlap, saturation": Traits(lengths=(1.5, 2.0, 2.5), length_sd=0.7, saturation=True),
    "speakers follow class": Traits(speaker_bias=0.8),
    "unequal classes, missing trials": Traits(class_trials=(3, 5, 10), missing=0.15),
    "motion follows class": Traits(motion=2.0),
    "estimates, blocks, drift": Traits(order="blocks", drift=1.0, estimates=True),
    "numeric target, drift": Traits(numeric=True, drift=1.0),
}
CONTROLLED_DESIGNS = {
    "classes differ in loudness, controlled": Traits(loudness=1.0),
    "rating follows loudness, controlled": Traits(loudness=1.0, numeric=True),
}


def decode_evidence(study: Study, settings: Settings = SETTINGS) -> DecodeRecord:
    """Return the record of `evidence`, without progress messages."""
    with contextlib.redirect_stderr(io.StringIO()):
        return decode_study(study, settings, ["evidence"])


def create_study(traits: Traits, seed: int, has_effect: bool) -> Study:
    """Return a study with a strong effect in every listener, or in none."""
    return generate_study(traits, seed, (EFFECT_AMPLITUDE * has_effect,) * traits.listeners)


def analyze_design(
    traits: Traits, seed: int, has_effect: bool, settings: Settings = SETTINGS
) -> Outcome:
    """Test the fused score, with loudness controlled if the design has it."""
    covariates = () if traits.loudness is None else ("loudness",)
    study = create_study(traits, seed, has_effect)
    # The steps of `decode` that give its p-value, without its maps and tables.
    folds = make_study_folds(study, settings)
    study = dataclasses.replace(study, data=study.data.remove_shared_response(settings.data))
    with contextlib.redirect_stderr(io.StringIO()):
        count = EVIDENCE_PERMUTATIONS if has_effect else PERMUTATIONS
        output = cross_validate_evidence(study, folds, settings, count, covariates)
    statistics, plan = output.evaluation.null.overall, output.evaluation.plan
    p_value, chance = compute_p_value(statistics), 0 if traits.numeric else 1 / len(study.classes)
    positive = p_value is not None and p_value <= ALPHA
    return Outcome(positive, plan.limitation is not None, statistics[0] - chance)


def analyze_pairs(seed: int, has_effect: bool) -> Outcome:
    """Test B against C where only A has a pattern, or with `has_effect` both pairs of A."""
    study = generate_study(Traits(estimates=True), seed)
    assert isinstance(study.data, PatternData)
    rng, is_first = np.random.default_rng(seed), (study.labels == 0)[:, None]
    patterns = [
        rows + is_first * rng.standard_normal(rows.shape[1:], np.float32) * rows.std() / 2
        for rows in study.data.patterns
    ]
    planted = Study(
        study.source, study.subjects, study.trials, study.target, PatternData(tuple(patterns))
    )
    first, second, other = decode_evidence(planted).pairs
    if has_effect:
        return Outcome(first.distinct and second.distinct)
    return Outcome(other.distinct, excess=other.uar - 0.5)


def analyze_prevalence(seed: int, has_effect: bool) -> Outcome:
    """Test for a prevalence above 0.5, with an effect in one listener of eight or in all."""
    effects = (EFFECT_AMPLITUDE,) * (8 if has_effect else 1)
    study = generate_study(Traits(listeners=8, estimates=True), seed, effects)
    population = decode_evidence(study).population
    assert population and population.prevalence_ci95
    return Outcome(population.prevalence_ci95[0] > 0.5)


def analyze_new_listeners(seed: int, has_effect: bool) -> Outcome:
    """Hold out listeners who each have a code of their own, and with `has_effect` a common one."""
    study = create_study(Traits(listeners=5, estimates=True), seed, has_effect=True)
    assert isinstance(study.data, PatternData)
    code = np.random.default_rng(seed).normal(size=(3, study.data.feature_counts[0]))[study.labels]
    patterns = [
        rows + np.float32(has_effect * code * rows.std() / 2) for rows in study.data.patterns
    ]
    planted = Study(
        study.source, study.subjects, study.trials, study.target, PatternData(tuple(patterns))
    )
    settings = Settings(permutations=PERMUTATIONS, folds=FoldSettings(hold_out="subject"))
    score = decode_evidence(planted, settings).methods["evidence"]
    assert score.uar is not None
    return Outcome(score.p_value is not None and score.p_value <= ALPHA, excess=score.uar - 1 / 3)


def analyze_with_sklearn(traits: Traits, seed: int, has_effect: bool) -> Outcome:
    """Sum the listeners' shrinkage LDA or ridge scores of least-squares estimates.

    Runs are held out, or fifths of the only run. The test is binomial, or Pearson's.
    """
    study = create_study(traits, seed, has_effect)
    data, truth = study.data, study.target.values
    runs = study.trials.get_trial_values("run")
    groups = runs if traits.runs > 1 else np.arange(len(runs)) * 5 // len(runs)
    totals = np.zeros((len(truth), len(study.classes)))
    for index, present in enumerate(study.present):
        if isinstance(data, ScanData):
            rows = estimate_trials(data.scans[index])
        else:
            assert isinstance(data, PatternData)
            rows = data.patterns[index]
        totals[present] += _predict_held_out(rows[present], truth[present], groups[present])
    if traits.numeric:
        return Outcome(stats.pearsonr(truth, totals[:, 0], alternative="greater").pvalue <= ALPHA)
    hit_count, chance = (
        int((totals.argmax(axis=1) == truth).sum()),
        np.bincount(truth).max() / len(truth),
    )
    return Outcome(stats.binom.sf(hit_count - 1, len(truth), chance) <= ALPHA)


def _predict_held_out(rows: np.ndarray, truth: np.ndarray, groups: np.ndarray) -> np.ndarray:
    predict = functools.partial(
        model_selection.cross_val_predict,
        X=rows,
        y=truth,
        groups=groups,
        cv=model_selection.LeaveOneGroupOut(),
    )
    if truth.dtype.kind == "f":
        return np.asarray(predict(linear_model.RidgeCV(np.logspace(0, 5, 6))))[:, None]
    if np.bincount(truth).min() <= 2:  # LDA needs two training trials of a class
        return np.asarray(predict(linear_model.RidgeClassifier(), method="decision_function"))
    lda = discriminant_analysis.LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")
    return np.asarray(predict(lda, method="decision_function"))


def _bind_traits(analyze: Callable[..., Outcome], traits: Traits) -> Callable[[int, bool], Outcome]:
    return functools.partial(analyze, traits)


CELLS = [
    *(
        Cell(
            f"brain: {name}",
            _bind_traits(analyze_design, traits),
            _bind_traits(analyze_with_sklearn, traits),
        )
        for name, traits in (DESIGNS | CONTROLLED_DESIGNS).items()
    ),
    Cell("brain: pair with no difference, beside a class with one", analyze_pairs),
    Cell("brain: prevalence above 0.5, one listener of 8 or all", analyze_prevalence),
    Cell("brain: new listeners, a code of their own or a common one", analyze_new_listeners),
]
