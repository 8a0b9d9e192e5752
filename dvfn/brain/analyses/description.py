"""The methods paragraph of `decode`. It is built from what was run."""

import importlib.metadata

import numpy as np

from dvfn.brain.analyses import crossval
from dvfn.brain.analyses.network_description import describe_methods
from dvfn.brain.data import series, timeseries
from dvfn.brain.data.folds import holds_out_subjects
from dvfn.brain.data.outliers import DEFAULT_MAX_DISPLACEMENT
from dvfn.brain.data.responses import ScanData
from dvfn.brain.data.runs import has_uniform_class_mix
from dvfn.brain.data.scans import SharedResponse
from dvfn.brain.data.study import Study
from dvfn.errors import format_list
from dvfn.records.brain import DecodeRecord
from dvfn.settings import DataSettings, FoldSettings, Settings
from dvfn.stats.folds import Folds


def describe_folds(folds: Folds, settings: FoldSettings) -> str:
    """Return the description of `folds`, with the listeners that are held out."""
    if holds_out_subjects(settings):
        return f"{folds.scheme}, crossed with up to {settings.count} groups of held-out listeners"
    return folds.scheme


def describe_decoding(study: Study, record: DecodeRecord, settings: Settings) -> str:
    """Return the paragraph for `record`. `study` has had its shared response removed."""
    names, sentences = list(record.methods), [_describe_sample(record)]
    if isinstance(study.data, ScanData):
        sentences += _describe_scans(study, study.data, settings.data)
    else:
        sentences += _describe_patterns(
            study, settings.data, not holds_out_subjects(settings.folds)
        )
    if holds_out_subjects(settings.folds):
        sentences.append(
            "Trial estimates were standardized within each listener, and a ridge regression with "
            "oracle approximating shrinkage (Chen et al., 2010) was fitted to the pooled trials "
            "of the other listeners. Scores pool each listener's own predictions."
        )
    elif crossval.needs_evidence(study, names, settings):
        sentences += _describe_evidence(study, record, settings.data)
    if record.fused and not record.target_column:
        sentences.append(describe_methods(study, names, settings))
    sentences += [*_describe_scores(record), *_describe_tests(record), *_describe_controls(record)]
    return " ".join(filter(None, [*sentences, f"The random seed was {settings.seed}."]))


def _describe_sample(record: DecodeRecord) -> str:
    target = f"{len(record.classes)} classes ({format_list(record.classes, 100)})"
    listeners = f"{record.n_subjects} listeners" if record.n_subjects > 1 else "1 listener"
    source = f"simulated data of {listeners}" if record.simulated else listeners
    # Without repetitions, the trials may have no stimulus ids at all.
    stimuli = f" of {record.n_stimuli} stimuli" if record.n_stimuli < record.n_trials else ""
    return (
        f"We decoded {record.target_column or target} from {record.n_trials} trials{stimuli} in "
        f"{source}, with dvfn {importlib.metadata.version('dvfn')}."
    )


def _describe_scans(study: Study, data: ScanData, settings: DataSettings) -> list[str]:
    smallest, largest = min(data.feature_counts), max(data.feature_counts)
    voxels = f"{smallest:,}" if smallest == largest else f"{smallest:,} to {largest:,}"
    confounds = "" if data.confounds == "none" else f" and of confounds ({data.confounds})"
    sentences = [
        f"We used {voxels} voxels a listener, within {data.region}. Each run was cleaned of a "
        f"polynomial drift{confounds}, and each voxel was scaled to unit variance."
    ]
    runs = [run for motion in study.reading.motion.values() for run in motion.values()]
    if count := sum(run.censored_volumes for run in runs):
        threshold = settings.max_framewise_displacement or DEFAULT_MAX_DISPLACEMENT
        sentences.append(
            f"{count:,} volumes with a framewise displacement above {threshold:g} mm were censored."
        )
    if count := study.reading.outlier_count:
        sentences.append(f"{count:,} volumes with outlying intensities were regressed out.")
    if fitted := [scans.shared_response for scans in data.scans if scans.shared_response]:
        sentences.append(describe_shared_response(fitted))
    return sentences


def describe_shared_response(fitted: list[SharedResponse]) -> str:
    """Return the sentence on the terms that the listeners' models had."""
    terms = ["trial length"] if any(each.uses_length for each in fitted) else []
    if degree := max(int(each.position_degree) for each in fitted):
        terms.append(f"position in the run (a polynomial of degree {degree})")
    dependence = f", with its dependence on {' and on '.join(terms)}," if terms else ""
    return (
        f"The response common to all trials{dependence} was modelled at {len(fitted[0].lags)} "
        "latencies without the labels, and removed from each voxel."
    )


def _describe_patterns(study: Study, settings: DataSettings, fits_listeners: bool) -> list[str]:
    sentences = ["The input was one pattern for each trial and listener."]
    if count := study.reading.outlier_count:
        sentences.append(f"{count:,} outlying patterns were excluded.")
    if settings.centre_runs and has_uniform_class_mix(study, study.present.any(axis=0)):
        sentences.append("Each run's mean pattern was removed.")
    elif settings.centre_runs and fits_listeners:
        sentences.append(
            "The runs differed in their mix of classes, so inner folds decided whether the linear "
            "models removed each run's mean pattern."
        )
    return sentences


def _describe_evidence(study: Study, record: DecodeRecord, settings: DataSettings) -> list[str]:
    target = "the target" if record.target_column else "class indicators"
    mapping, details = f"patterns, scaled by their unique noise, to {target}", []
    if isinstance(study.data, ScanData):
        mapping = (
            f"volumes to {target} convolved with SPM's haemodynamic response, and its predicted "
            "time courses were deconvolved into trial scores"
        )
        details.append(_describe_lags(record, timeseries.list_candidate_lags(settings)))
        if (bin_size := max(map(series.choose_bin_size, study.data.scans))) > 1:
            details.append(f"Up to {bin_size} neighbouring volumes were averaged for it.")
    if "evidence" in record.maps:
        details.append("Maps are its activation patterns (Haufe et al., 2014) on all trials.")
    if not record.fused:
        details.append("Each listener had their own labels, and scores pool their predictions.")
    return [
        "For each listener, a ridge regression with oracle approximating shrinkage "
        f"(Chen et al., 2010) mapped {mapping}. The scores were calibrated on inner folds.",
        *details,
    ]


def _describe_lags(record: DecodeRecord, candidates: tuple[float, ...]) -> str:
    if len(candidates) == 1:
        return f"The haemodynamic lag was fixed at {candidates[0]:g} s."
    lags = [score.lag for score in record.subjects.values() if score.lag is not None]
    chosen = f" (median {np.median(lags):g} s)" if lags else ""
    return (
        f"The haemodynamic lag was chosen for each listener from {candidates[0]:g} to "
        f"{candidates[-1]:g} s on the training trials{chosen}."
    )


def _describe_scores(record: DecodeRecord) -> list[str]:
    sentences = [
        f"Everything that learns from labels was fitted within each of {record.n_folds} folds "
        f"({record.scheme})."
    ]
    if record.open_to_bias:
        sentences.append(
            "Test trials shared their runs with training trials, which can bias the score."
        )
    if record.target_column:
        metric = (
            "R², and Pearson's r of the predictions less their training means, with 95% intervals"
        )
    else:
        metric = (
            f"the unweighted average recall (UAR; chance {1 / len(record.classes):.3f}) of the "
            "pooled predictions, with 95% Wilson intervals at the effective number of trials"
        )
    return [
        *sentences,
        f"We report {metric}, allowing for dependence within blocks and between folds.",
    ]


def _describe_tests(record: DecodeRecord) -> list[str]:
    if record.test is None or record.test.permutations == 0:
        is_untestable = record.test and not record.test.testable
        return (
            [f"No test was possible: {record.test.limitation}."]
            if record.test and is_untestable
            else []
        )
    sentences = [
        f"For {format_list(list(record.null))}, the whole cross-validation was repeated on "
        f"{record.permutations:,} permutations of {record.test.scheme}, and p = (b + 1) / (B + 1)."
    ]
    if len(record.pairs) > 1:
        sentences.append(
            "Pairs of classes were compared by their two scores, and corrected by the maximum "
            "statistic (Nichols & Holmes, 2002)."
        )
    if record.n_subjects > 1 and record.population and record.population.prevalence is not None:
        sentences.append(
            "The prevalence of the effect was estimated from the listeners' own tests "
            "(Ince et al., 2021)."
        )
    return sentences


def _describe_controls(record: DecodeRecord) -> list[str]:
    sentences = []
    if record.controlled:
        sentences.append(
            f"The analysis was repeated with {format_list(record.controlled.covariates, 100)} "
            "regressed out within each fold (Snoek et al., 2019), and with permutations that "
            "preserve their association with the target."
        )
    if record.responses and record.responses.p_value is not None:
        sentences.append("The decoder's errors were compared with the listeners' by Mantel's test.")
    return sentences
