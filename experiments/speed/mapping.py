"""The rows that compare `searchlight` and `regions` with nilearn.

dvfn runs as a whole command from a cold start. nilearn gets trial estimates that are already in
memory and runs no test. It is timed on a sample of the spheres or regions, on all cores.
"""

import functools
import timeit
import warnings
from pathlib import Path
from typing import NamedTuple

import joblib
import nibabel as nib
import numpy as np
import pandas as pd
from nilearn.decoding import Decoder, SearchLight
from sklearn.model_selection import LeaveOneGroupOut

import dvfn
from dvfn.brain.io import atlas
from speed import inputs
from speed.harness import DVFN_COMMAND, Contender, Row, Setup, Trial, prepare_command

RADIUS_MM = 6.0
SAMPLED_SPHERES = 1000
SAMPLED_REGION_STEP = 8
TESTED_LISTENERS = 2  # in the searchlight with its test, whose time is linear in their number


class Estimates(NamedTuple):
    """One listener's input to nilearn."""

    image: nib.Nifti1Image
    mask: np.ndarray
    labels: np.ndarray
    runs: np.ndarray

    def build_mask_image(self, voxels: np.ndarray) -> nib.Nifti1Image:
        return nib.Nifti1Image(voxels.astype(np.uint8), self.image.affine)


def build_searchlight_row(setup: Setup) -> Row:
    """dvfn runs 199 permutations, and nilearn none."""
    study = _write_first_listeners(inputs.simulate_study(setup.inputs, "paper"), TESTED_LISTENERS)
    work = f"Whole-brain `searchlight` with its test, {TESTED_LISTENERS} listeners at 3 mm, cold"
    return Row(work, _list_searchlight_contenders(study))


def build_untested_searchlight_row(setup: Setup) -> Row:
    """Neither side runs a test."""
    study = inputs.simulate_study(setup.inputs, "paper")
    contenders = _list_searchlight_contenders(study, "--config.permutations=0")
    return Row("Whole-brain `searchlight` with no test, the paper's size, cold", contenders)


def build_regions_row(setup: Setup) -> Row:
    """dvfn runs 1,000 permutations, and nilearn none."""
    study = inputs.simulate_study(setup.inputs, "paper")
    arguments = [*DVFN_COMMAND, "regions", study, "--regions=aal", "--out={}/out"]
    contenders = [
        Contender("dvfn", functools.partial(prepare_command, arguments=arguments)),
        Contender("nilearn `Decoder`, no test", functools.partial(_prepare_decoders, study=study)),
    ]
    return Row("All 116 AAL `regions` with their tests, the paper's size, cold", contenders)


def _list_searchlight_contenders(study: Path, *flags: str) -> list[Contender]:
    arguments = [
        *DVFN_COMMAND,
        "searchlight",
        study,
        f"--radius={RADIUS_MM}",
        "--out={}/out",
        *flags,
    ]
    return [
        Contender("dvfn", functools.partial(prepare_command, arguments=arguments)),
        Contender(
            "nilearn `SearchLight`, no test", functools.partial(_prepare_searchlight, study=study)
        ),
    ]


def _write_first_listeners(study: Path, count: int) -> Path:
    runs, path = pd.read_csv(study, sep="\t", dtype=str), study.with_name(f"runs-{count}.tsv")
    runs[runs.subject.isin(runs.subject.unique()[:count])].to_csv(path, sep="\t", index=False)
    return path


def _count_listeners(study: Path) -> int:
    return pd.read_csv(study, sep="\t").subject.nunique()


def _estimate_first_listener(study: Path) -> Estimates:
    result = dvfn.estimate_trials(_write_first_listeners(study, 1), {"data": {"mask": "brain"}})
    (brain_map,) = result.images.values()
    image = nib.Nifti1Image(brain_map.build_volumes(), brain_map.affine)
    return Estimates(
        image, brain_map.mask, result.trials.label.to_numpy(str), result.trials.run.to_numpy(str)
    )


def _prepare_searchlight(_: Setup, study: Path) -> Trial:
    """Time the sample less a fit of two spheres, so that the masking is not extrapolated."""
    estimates = _estimate_first_listener(study)
    voxels = np.random.default_rng(0).permutation(np.flatnonzero(estimates.mask))

    def time_spheres(count: int) -> float:
        centers = np.zeros(estimates.mask.shape, bool)
        centers.flat[voxels[:count]] = True
        masks = map(estimates.build_mask_image, (estimates.mask, centers))
        searchlight = SearchLight(*masks, radius=RADIUS_MM, cv=LeaveOneGroupOut(), n_jobs=-1)
        fit = functools.partial(searchlight.fit, estimates.image, estimates.labels, estimates.runs)
        return timeit.timeit(fit, number=1)

    def time_sample() -> float:
        overhead = time_spheres(2)
        return time_spheres(SAMPLED_SPHERES + 2) - overhead

    time_spheres(2)  # starts the workers
    share = SAMPLED_SPHERES / len(voxels) / _count_listeners(study)
    return Trial(time_sample, share, cold=True, self_timed=True)


def _prepare_decoders(_: Setup, study: Path) -> Trial:
    """Sample the regions evenly by size."""
    estimates = _estimate_first_listener(study)
    codes = atlas.resample_nearest(
        *atlas.load_atlas(), estimates.mask.shape, estimates.image.affine
    )
    by_size = pd.Series(codes[estimates.mask & (codes > 0)]).value_counts().index
    sample = by_size[SAMPLED_REGION_STEP // 2 :: SAMPLED_REGION_STEP]
    jobs = [joblib.delayed(_fit_decoder)(_crop_region(estimates, codes == code)) for code in sample]
    joblib.Parallel(-1)(jobs[-2:])  # starts the workers
    share = len(sample) / len(by_size) / _count_listeners(study)
    return Trial(lambda: joblib.Parallel(-1)(jobs), share, cold=True)


def _crop_region(estimates: Estimates, region: np.ndarray) -> Estimates:
    """Return the region's bounding box, which spares nilearn the masking of the whole image."""
    box = tuple(slice(axis.min(), axis.max() + 1) for axis in np.nonzero(region))
    return estimates._replace(
        image=estimates.image.slicer[box], mask=(estimates.mask & region)[box]
    )


def _fit_decoder(estimates: Estimates) -> float:
    warnings.simplefilter("ignore")
    decoder = Decoder(
        mask=estimates.build_mask_image(estimates.mask), cv=LeaveOneGroupOut(), standardize=False
    )
    decoder.fit(estimates.image, estimates.labels, estimates.runs)
    return float(np.mean(list(decoder.cv_scores_.values())))
