"""The methods paragraphs of `estimate`, `regions` and `searchlight`. They say only what was run."""

import importlib.metadata
from collections.abc import Collection

from dvfn.brain.analyses.description import describe_shared_response
from dvfn.brain.analyses.mapping.design import MappingDesign, get_scans
from dvfn.brain.data import estimates, series, shared_response, timeseries
from dvfn.brain.data.responses import ScanData
from dvfn.brain.data.study import Study
from dvfn.errors import format_list
from dvfn.records.inference import ALPHA
from dvfn.records.mapping import Control
from dvfn.settings import DataSettings


def describe_estimation(study: Study, settings: DataSettings) -> str:
    """Return the sentences on the data, their cleaning and the single-trial estimates."""
    origin = "simulated data of " if study.simulated else ""
    listeners = "1 listener" if len(study.subjects) == 1 else f"{len(study.subjects)} listeners"
    sentences = [
        f"We analysed {len(study.labels):,} trials in {origin}{listeners} with dvfn "
        f"{importlib.metadata.version('dvfn')}.",
        _describe_cleaning(study),
        _describe_removal(study, settings),
        "We estimated the response to each trial by ridge regression within its run, with one "
        "boxcar per trial convolved with SPM's haemodynamic response function.",
        _describe_binning(study),
        _describe_lags(study, settings),
    ]
    return " ".join(filter(None, sentences))


def describe_regions(design: MappingDesign, names: Collection[str], control: Control | None) -> str:
    """Return the paragraph of `regions`."""
    family = f"{len(names)} regions" if len(names) > 1 else ""
    sentences = [
        describe_estimation(design.study, design.settings.data),
        f"We analysed {family or 'one region'} ({format_list(names, 12)}).",
        _describe_decoder(design, "region"),
        _describe_fusion(design),
        _describe_test(design, "that score", family),
        _describe_control(control),
    ]
    return " ".join(filter(None, sentences))


def describe_searchlight(
    design: MappingDesign,
    radius: float,
    sphere_voxels: int,
    has_group_map: bool,
    control: Control | None,
) -> str:
    """Return the paragraph of `searchlight`."""
    sentences = [
        describe_estimation(design.study, design.settings.data),
        f"A searchlight (Kriegeskorte et al., 2006) of radius {radius:g} mm (up to {sphere_voxels} "
        "voxels) was centered on every voxel of the mask.",
        _describe_decoder(design, "sphere"),
    ]
    if has_group_map and len(design.study.subjects) > 1:
        sentences.append(
            "The group's map is the mean over the listeners who cover a voxel, without smoothing. "
            "Its test is of the null hypothesis that no listener carries information there."
        )
    family = "the voxels of each map" if has_group_map else "all voxels of all listeners"
    sentences.append(_describe_test(design, "each sphere's score", family))
    if design.plan.count:
        sentences.append(
            f"Clusters join voxels with a corrected p ≤ {ALPHA} that share a face or an edge."
        )
        if all(scans.in_mni_space for scans in get_scans(design.study, "searchlight")):
            sentences.append("Their labels are from the AAL atlas (Tzourio-Mazoyer et al., 2002).")
    return " ".join(filter(None, [*sentences, _describe_control(control)]))


def _format_range(values: Collection[float], format_spec: str) -> str:
    return " to ".join(format(value, format_spec) for value in sorted({min(values), max(values)}))


def _describe_cleaning(study: Study) -> str:
    assert isinstance(study.data, ScanData)
    confounds = (
        "" if study.data.confounds == "none" else f" and of confounds ({study.data.confounds})"
    )
    return (
        f"We used {_format_range(study.data.feature_counts, ',')} voxels per listener, within "
        f"{study.data.region}. Each run was cleaned of a polynomial drift{confounds}, and each "
        "voxel was scaled to unit variance."
    )


def _describe_removal(study: Study, settings: DataSettings) -> str:
    if not settings.shared_response:
        return ""
    lags = timeseries.list_candidate_lags(settings)
    return describe_shared_response(
        [shared_response.choose_terms(scans, lags) for scans in get_scans(study, "estimate")]
    )


def _describe_binning(study: Study) -> str:
    size = max(map(series.choose_bin_size, get_scans(study, "estimate")))
    return f"Up to {size} neighboring volumes were averaged for this." if size > 1 else ""


def _describe_lags(study: Study, settings: DataSettings) -> str:
    lags = _format_range(estimates.choose_lags(study, settings).values(), "g")
    if settings.lag is not None or not study.reading.latencies:
        return f"That function's mean delay was fixed at {lags} s."
    return (
        f"That function's mean delay ({lags} s) was estimated without labels from the response "
        f"to all trials, and shrunk toward {timeseries.CANONICAL_LAG:g} s."
    )


def _describe_decoder(design: MappingDesign, unit: str) -> str:
    classes = design.study.classes
    target = f"{len(classes)} classes ({format_list(classes, 100)})"
    metric = f"unweighted average recall (UAR; chance {design.chance:.3f})"
    if design.metric == "r":
        target, metric = classes[0], "correlation (r) with the target"
    refit = ""
    if design.settings.data.shared_response:
        refit = ", as was the shared response"
    return (
        f"For each listener and {unit}, a ridge regression with oracle approximating shrinkage "
        f"(Chen et al., 2010) decoded {target}. It was fitted on the training trials of each of "
        f"{len(design.folds)} folds ({design.folds.scheme}){refit}. We report the {metric} of the "
        "pooled predictions."
    )


def _describe_fusion(design: MappingDesign) -> str:
    if len(design.cohorts) > 1:
        return "A region's score is the mean over the listeners, with a 95% t interval over them."
    return (
        "A region's score comes from the sum of the listeners' decision values. Its 95% interval "
        "allows for dependence within blocks of trials and between folds."
    )


def _describe_test(design: MappingDesign, statistic: str, family: str) -> str:
    if not design.plan.count:
        return "No permutation test was run."
    correction, scope = "", "the same for all listeners"
    if len(design.cohorts) > 1:
        scope = "applied to each listener's own target"
    if family:
        correction = (
            f" The family-wise error over {family} was controlled by the maximum statistic "
            "(Nichols & Holmes, 2002), after subtracting each null distribution's mean."
        )
    return (
        f"To test {statistic}, the cross-validation was repeated on {design.plan.count:,} "
        f"permutations of {design.plan.description}, {scope}, and "
        f"p = (b + 1) / (B + 1).{correction} The random seed was {design.settings.seed}."
    )


def _describe_control(control: Control | None) -> str:
    if control is None:
        return ""
    test = (
        f", and tested with permutations of {control.test.scheme}"
        if control.test.permutations
        else ""
    )
    return (
        f"The analysis was repeated with {format_list(control.covariates, 30)} regressed out of "
        f"the estimates within each fold (Snoek et al., 2019){test}."
    )
