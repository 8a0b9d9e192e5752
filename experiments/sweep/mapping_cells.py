"""The cells of `regions` and `searchlight`.

The 64 voxels of a study from `brain_studies` fill one end of a larger image, whose other voxels
hold smooth noise. With no effect, a study is positive if anything in it is significant. With an
effect, it is positive only if the code is also localized: `regions` must find that region and no
other, and `searchlight` must cover 80% of it, with nothing significant more than a radius away.
"""

import dataclasses
import functools

import numpy as np
from scipy import ndimage, signal

from dvfn.brain.analyses.mapping.regions import decode_study_regions
from dvfn.brain.analyses.mapping.searchlight import search_study
from dvfn.brain.data import timeseries
from dvfn.brain.data.responses import ScanData
from dvfn.brain.data.scans import Recording, Scans
from dvfn.brain.data.study import Study
from dvfn.records.inference import ALPHA, PermutationTest
from dvfn.records.mapping import find_significant_voxels
from dvfn.settings import Settings
from sweep.brain_studies import EFFECT_AMPLITUDE, GRID_SHAPE, Traits, generate_study
from sweep.cell import Cell, Outcome

IMAGE_SHAPE = (10, *GRID_SHAPE[1:])
VOXEL_MM, RADIUS_MM = 3.0, 4.5  # spheres of 19 voxels
MIN_COVERAGE = 0.8
SLICES = np.indices(IMAGE_SHAPE)[0]
PLANTED = GRID_SHAPE[0] > SLICES
REGIONS = {"planted": PLANTED, "near": np.isin(SLICES, (4, 5))} | {
    f"slice_{index}": index == SLICES for index in range(6, IMAGE_SHAPE[0])
}
DESIGNS = {
    "random order": Traits(),
    "lengths differ by class": Traits(lengths=(1.5, 2.25, 3.0), length_sd=0.8, saturation=True),
    "blocks, fading": Traits(order="blocks", block_length=3, fading=0.5, runs=6),
    "repeated stimuli": Traits(class_trials=(9, 9, 9), repeats=True),
    "numeric target": Traits(numeric=True),
    "loudness differs by class, controlled": Traits(loudness=1.0),
}


def generate_image_study(traits: Traits, seed: int, effect: float) -> Study:
    """Return a study on `IMAGE_SHAPE` with class patterns of amplitude `effect` in `PLANTED`."""
    study = generate_study(traits, seed, (effect,) * traits.listeners)
    rng = np.random.default_rng([seed, 1])
    assert isinstance(study.data, ScanData)
    return dataclasses.replace(
        study, data=ScanData(tuple(_extend_scans(x, rng) for x in study.data.scans))
    )


def analyze_regions(traits: Traits, seed: int, has_effect: bool) -> Outcome:
    """Run `regions` on one study."""
    study = generate_image_study(traits, seed, EFFECT_AMPLITUDE * has_effect)
    selections = {name: [np.flatnonzero(mask)] * traits.listeners for name, mask in REGIONS.items()}
    record = decode_study_regions(study, selections, Settings(seed=seed), _get_covariates(traits))
    scores = {name: region.controlled or region for name, region in record.regions.items()}
    significant = [name for name, score in scores.items() if (score.p_adjusted or 1) <= ALPHA]
    return Outcome(
        positive=significant == ["planted"] if has_effect else bool(significant),
        untestable=_is_untestable((record.controlled or record).test),
        excess=getattr(scores["planted"], f"mean_{record.metric}") - record.chance,
    )


def analyze_searchlight(traits: Traits, seed: int, has_effect: bool) -> Outcome:
    """Run `searchlight` on one study."""
    study = generate_image_study(traits, seed, EFFECT_AMPLITUDE * has_effect)
    record = search_study(study, RADIUS_MM, Settings(seed=seed), _get_covariates(traits))
    prefix = "searchlight_controlled" if record.controlled else "searchlight"
    scores, p_values = (record.maps.get(f"{prefix}_{name}") for name in (record.metric, "p"))
    assert scores and scores.group
    significant = np.zeros(IMAGE_SHAPE, bool)
    if p_values and p_values.group:
        significant = find_significant_voxels(p_values.group)
    is_distant = ndimage.distance_transform_edt(~PLANTED, VOXEL_MM) > RADIUS_MM
    is_localized = significant[PLANTED].mean() >= MIN_COVERAGE and not significant[is_distant].any()
    return Outcome(
        positive=bool(is_localized if has_effect else significant.any()),
        untestable=_is_untestable((record.controlled or record).test),
        excess=float(scores.group.build_volumes()[PLANTED].mean()) - record.chance,
    )


def _extend_scans(scans: Scans, rng: np.random.Generator) -> Scans:
    def extend_run(run: Recording) -> Recording:
        noise = ndimage.gaussian_filter(
            rng.normal(size=(len(run.times), *IMAGE_SHAPE)), (0, 0.7, 0.7, 0.7)
        )
        noise = signal.lfilter([1], [1, -0.5], noise[:, ~PLANTED], axis=0)
        return run._replace(
            bold=np.hstack([run.bold, timeseries.clean_volumes(noise, run.nuisance)])
        )

    recordings = tuple(map(extend_run, scans.recordings))
    return dataclasses.replace(scans, recordings=recordings, mask=np.ones(IMAGE_SHAPE, bool))


def _get_covariates(traits: Traits) -> list[str]:
    return [] if traits.loudness is None else ["loudness"]


def _is_untestable(test: PermutationTest) -> bool:
    return test.limitation is not None


CELLS = [
    Cell(f"{command}: {name}", functools.partial(analyze, traits))
    for command, analyze in (("regions", analyze_regions), ("searchlight", analyze_searchlight))
    for name, traits in DESIGNS.items()
]
