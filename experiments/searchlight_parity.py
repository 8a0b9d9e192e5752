"""Correlates dvfn's searchlight map of Haxby et al. (2001) with nilearn's.

python experiments/searchlight_parity.py --data DATA

Both get dvfn's single-trial estimates, leave one run out, and use the same spheres. nilearn is run
with its default linear SVC, and with shrinkage LDA, which is closer to dvfn's decoder.
"""

from pathlib import Path

import nibabel as nib
import numpy as np
from absl import app, flags, logging
from nilearn.decoding import SearchLight
from sklearn.covariance import OAS
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import LeaveOneGroupOut

import dvfn

DATA = flags.DEFINE_string("data", None, "The directory of public data sets.", required=True)
RADIUS = flags.DEFINE_float("radius", 8.0, "Of the spheres, in millimetres.")
ESTIMATORS = {
    "linear SVC": "svc",
    "shrinkage LDA": LinearDiscriminantAnalysis("lsqr", covariance_estimator=OAS()),
}


def compute_nilearn_scores(estimates: dvfn.EstimateResult, estimator: object) -> np.ndarray:
    """Return each voxel's accuracy, which equals the UAR since every run has each class once."""
    (brain_map,) = estimates.images.values()
    mask = nib.Nifti1Image(brain_map.mask.astype(np.uint8), brain_map.affine)
    searchlight = SearchLight(
        mask, radius=RADIUS.value, estimator=estimator, cv=LeaveOneGroupOut(), n_jobs=-1
    )
    labels, runs = estimates.trials.label.to_numpy(str), estimates.trials.run.to_numpy(str)
    searchlight.fit(nib.Nifti1Image(brain_map.build_volumes(), brain_map.affine), labels, runs)
    return searchlight.scores_[brain_map.mask]


def main(_: list[str]) -> None:
    logging.set_verbosity(logging.WARNING)
    study = dvfn.read_study(Path(DATA.value) / "haxby" / "runs.tsv")
    result = dvfn.run_searchlight(study, {"permutations": 0}, RADIUS.value)
    (brain_map,) = result.maps["searchlight_uar"].subjects.values()
    scores, estimates = brain_map.values[0], dvfn.estimate_trials(study)
    print(f"{len(scores)} spheres; folds: {result.scheme}\n")
    print("| Decoder | Mean UAR | Highest UAR | Correlation with dvfn's map |\n|---|---|---|---|")
    print(f"| dvfn | {scores.mean():.3f} | {scores.max():.3f} | |")
    for name, estimator in ESTIMATORS.items():
        peer = compute_nilearn_scores(estimates, estimator)
        correlation = np.corrcoef(scores, peer)[0, 1]
        print(f"| nilearn, {name} | {peer.mean():.3f} | {peer.max():.3f} | {correlation:.3f} |")


if __name__ == "__main__":
    app.run(main)
