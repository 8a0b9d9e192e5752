"""Runs the methods on a study, and assembles the record of `decode`."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np

from dvfn.brain import methods as method_registry
from dvfn.brain.analyses import (
    checks,
    controls,
    crossval,
    description,
    evidence,
    inference,
    listeners,
    maps,
    model,
    significance,
    training_records,
)
from dvfn.brain.analyses.crossval import CrossValidationOutput
from dvfn.brain.analyses.evaluation import Evaluation
from dvfn.brain.analyses.evidence import EvidenceOutput
from dvfn.brain.analyses.exchangeability import plan_permutations
from dvfn.brain.analyses.prediction_table import build_prediction_table
from dvfn.brain.data.folds import find_hold_out_column, make_study_folds
from dvfn.brain.data.responses import ScanData
from dvfn.brain.data.runs import get_group_runs, list_groupings
from dvfn.brain.data.study import Study
from dvfn.errors import InputError
from dvfn.records.brain import DecodeRecord, Difference
from dvfn.settings import Settings
from dvfn.stats import scores
from dvfn.stats.folds import Folds
from dvfn.stats.targets import NumericTarget

NO_NETWORKS = CrossValidationOutput({}, None, None, None, None, {})


def decode_study(
    study: Study,
    settings: Settings,
    methods: Sequence[str] | None,
    fit_model: bool = False,
    covariates: Sequence[str] = (),
) -> DecodeRecord:
    """Cross-validate and test the methods.

    Args:
        study: The data as it was read.
        settings: Of all stages.
        methods: Names, or None for all that the study allows.
        fit_model: Whether to add a model of all trials.
        covariates: Keys of `study.trials` to control for.
    """
    folds = make_study_folds(study, settings)
    restriction = _check_request(study, settings, fit_model)
    names, skipped = _select_methods(study, folds, methods, restriction, settings)
    significance.print_cost(names, settings)
    record = _describe_study(study, folds, skipped, settings)
    study = dataclasses.replace(study, data=study.data.remove_shared_response(settings.data))
    count, linear = significance.count_permutations(names, settings), None
    needs_linear = fit_model or study.sound is not None or settings.data.response_column
    if needs_linear or crossval.needs_evidence(study, names, settings):
        linear_count = count if "evidence" in names else 0
        scores_all = names != ["evidence"] or study.sound is not None
        linear = evidence.cross_validate_evidence(
            study, folds, settings, linear_count, scores_all=scores_all
        )
    record, output = _add_methods(
        record, study, folds, names, linear, restriction is None, settings
    )
    if linear:
        record = _add_evidence(record, study, linear.evaluation, settings)
    if covariates:
        control_count = significance.count_permutations(["evidence"], settings)
        controlled = controls.control_covariates(study, folds, covariates, settings, control_count)
        record = dataclasses.replace(record, controlled=controlled)
    record = _add_listeners(record, study, folds, linear, output, settings.seed)
    record = _add_final_fit(record, study, linear, output, fit_model, settings)
    return dataclasses.replace(
        record, methods_text=description.describe_decoding(study, record, settings)
    )


def _check_request(study: Study, settings: Settings, fit_model: bool) -> str | None:
    """Refuse what cannot be done, and return the reason if only `evidence` can run."""
    controls.find_response_column(study, settings.data)
    if evidence.fuses_listeners(study, settings.folds):
        is_numeric = isinstance(study.target, NumericTarget)
        return "it needs classes, and the target is numeric" if is_numeric else None
    cause = "their labels differ" if study.subject_targets else "they are held out"
    if fit_model:
        raise InputError(f"A saved model fuses the listeners, and {cause}. Omit --save_model.")
    return f"it fuses the listeners, and {cause}"


def _select_methods(
    study: Study,
    folds: Folds,
    requested: Sequence[str] | None,
    restriction: str | None,
    settings: Settings,
) -> tuple[list[str], dict[str, str]]:
    if restriction is None:
        return crossval.select_methods(study, folds, requested, settings)
    names = method_registry.check_names(requested)
    if "evidence" not in names:
        raise InputError(f"'{names[0]}' cannot run, as {restriction}. Use --methods=evidence.")
    return ["evidence"], {name: restriction for name in names if name != "evidence"}


def _describe_study(
    study: Study, folds: Folds, skipped: dict[str, str], settings: Settings
) -> DecodeRecord:
    """Return the record of what is known before anything is trained."""
    return DecodeRecord(
        n_subjects=len(study.subjects),
        n_stimuli=len(set(study.stimuli)),
        n_trials=len(study.labels),
        classes=list(study.classes),
        target_column=study.target.name if isinstance(study.target, NumericTarget) else None,
        fused=evidence.fuses_listeners(study, settings.folds),
        scheme=description.describe_folds(folds, settings.folds),
        n_folds=len(folds),
        open_to_bias=folds.open_to_bias,
        simulated=study.simulated,
        skipped=skipped,
        permutations=0,
        methods={},
        differences=[],
        with_sound={},
        subjects={},
        relations=[],
        curve=[],
        tau_sweep=[],
        tau=settings.fusion.tau,
        data=checks.summarize_listeners(study),
        views=checks.compute_views(study),
        unused_inputs=list(study.unused_inputs),
        notes=[*study.notes, *_list_design_notes(study, folds)],
    )


def _add_methods(
    record: DecodeRecord,
    study: Study,
    folds: Folds,
    names: list[str],
    linear: EvidenceOutput | None,
    fuses_classes: bool,
    settings: Settings,
) -> tuple[DecodeRecord, CrossValidationOutput]:
    """Return `record` with the scores of the methods that fuse classes, and their output."""
    if not fuses_classes:
        assert linear
        table = build_prediction_table(study, folds, {}, linear.evaluation)
        score = inference.score_evaluation(study, linear.evaluation)
        return dataclasses.replace(
            record, methods={"evidence": score}, predictions=table
        ), NO_NETWORKS
    context = crossval.create_context(study, folds.train, linear.fits if linear else [], settings)
    output = crossval.cross_validate_methods(context, folds, names)
    if linear and "evidence" in names:
        plan, nulls = linear.evaluation.plan, {"evidence": linear.evaluation.null.overall}
    else:
        count = significance.count_permutations(names, settings)
        plan, nulls = plan_permutations(study, count, settings.seed), {}
    nulls |= significance.compute_retrained_nulls(study, folds, output.predictions, plan, settings)
    with_sound = {}
    if study.sound is not None:
        with_sound = controls.predict_with_sound(study, folds, context.linear_votes)
    predictions = output.predictions | with_sound
    hits = {name: crossval.compute_hits(study, folds, rows) for name, rows in predictions.items()}
    p_values = {name: inference.compute_p_value(null) for name, null in nulls.items()}
    scored = {
        name: inference.score_classes(study, study.labels, rows, p_values.get(name))
        for name, rows in hits.items()
    }
    record = dataclasses.replace(
        record,
        methods={name: scored[name] for name in names},
        with_sound={name: scored[name] for name in with_sound},
        differences=_compare_methods(study, {name: hits[name] for name in names}),
        permutations=plan.count,
        test=inference.summarize_test(plan),
        null={name: null[1:].tolist() for name, null in nulls.items() if plan.count},
        predictions=build_prediction_table(study, folds, predictions, None),
    )
    return _add_training_records(record, study, output), output


def _add_training_records(
    record: DecodeRecord, study: Study, output: CrossValidationOutput
) -> DecodeRecord:
    return dataclasses.replace(
        record,
        tau_sweep=training_records.build_tau_sweep(study, output),
        cnn=training_records.build_cnn_contribution(study, output, list_groupings(study)),
        voting_weights=training_records.build_voting_weights(study, output),
        training=training_records.build_loss_curves(output),
        notes=[*record.notes, *training_records.list_training_notes(output)],
    )


def _add_evidence(
    record: DecodeRecord, study: Study, evaluation: Evaluation, settings: Settings
) -> DecodeRecord:
    if column := controls.find_response_column(study, settings.data):
        responses = controls.compare_responses(study, evaluation, column, settings.seed)
        record = dataclasses.replace(record, responses=responses)
    if "evidence" not in record.methods:
        return record
    column = find_hold_out_column(study, settings.folds) or ""
    subsets, plan = evidence.list_directions(study, settings.folds), evaluation.plan
    return dataclasses.replace(
        record,
        permutations=plan.count,
        test=inference.summarize_test(plan),
        null=record.null
        | ({"evidence": evaluation.null.overall[1:].tolist()} if plan.count else {}),
        pairs=inference.build_pairs(study, evaluation),
        directions=inference.build_directions(study, evaluation, column, subsets),
    )


def _add_listeners(
    record: DecodeRecord,
    study: Study,
    folds: Folds,
    linear: EvidenceOutput | None,
    output: CrossValidationOutput,
    seed: int,
) -> DecodeRecord:
    evaluation = linear.evaluation if linear and "evidence" in record.methods else None
    linear_scores = listeners.score_linear_listeners(
        study, evaluation, linear.fits if linear else []
    )
    subjects = {
        name: listeners.add_network_scores(study, folds, output, linear_scores[index], index)
        for index, name in enumerate(study.subjects)
    }
    votes = output.evidence_votes
    return dataclasses.replace(
        record,
        subjects=subjects,
        population=listeners.summarize_population(list(subjects.values())),
        relations=listeners.relate_traits(study.participants, subjects, seed),
        curve=[] if votes is None else listeners.compute_listener_curve(votes, study.labels, seed),
    )


def _add_final_fit(
    record: DecodeRecord,
    study: Study,
    linear: EvidenceOutput | None,
    output: CrossValidationOutput,
    fit_model: bool,
    settings: Settings,
) -> DecodeRecord:
    """Return `record` with the maps and the model, which come from a fit on all trials."""
    scans = study.data.scans if isinstance(study.data, ScanData) else ()
    has_maps, values = bool(scans) and "evidence" in record.methods, {}
    if linear and linear.decoder and (has_maps or fit_model):
        fit, models = linear.decoder.fit_all_trials()
        if has_maps:
            values["evidence"] = [patterns for _, patterns in models]
        if fit_model:
            fitted = model.fit_model(study, list(record.methods), fit, models, settings)
            record = dataclasses.replace(record, model=fitted)
    if output.saliency is not None:
        values["cnn"] = list(output.saliency[:, None])
    collected = {
        name: maps.collect_maps(study.subjects, scans, rows) for name, rows in values.items()
    }
    return dataclasses.replace(record, maps=collected)


def _compare_methods(study: Study, hits: dict[str, np.ndarray]) -> list[Difference]:
    groupings = list_groupings(study)
    return [
        Difference(a, b, *scores.compute_difference(study.labels, hits[a], hits[b], groupings))
        for a, b in itertools.combinations(reversed(hits), 2)
    ]


def _list_design_notes(study: Study, folds: Folds) -> list[str]:
    notes, runs = [], get_group_runs(study)
    has_one_class = all(len(set(study.target.values[runs == run])) == 1 for run in set(runs))
    if isinstance(study.data, ScanData) and has_one_class:
        notes.append(
            "Each run holds one class, so scaling each run removes most class differences."
        )
    counts = (study.present & ~folds.voting_mask).sum(axis=1)
    return notes + [
        f"Subject {name} had no vote on {count} trials: their training trials lacked a class."
        for name, count in zip(study.subjects, counts, strict=True)
        if count
    ]
