"""The records of `estimate`, `regions` and `searchlight`."""

import dataclasses
from typing import Literal

import numpy as np
import pandas as pd
from jaxtyping import Bool, Int

from dvfn.records.base import Record, make_non_json_field
from dvfn.records.brain import BrainMap, Maps
from dvfn.records.inference import ALPHA, PermutationTest


def find_significant_voxels(p_values: BrainMap) -> Bool[np.ndarray, "x y z"]:
    """Return the voxels of the mask whose corrected p-value is at most `ALPHA`."""
    return p_values.mask & (p_values.build_volumes()[..., 0] <= ALPHA)


def find_peak(brain_map: BrainMap, candidates: Int[np.ndarray, " voxels"] | None = None) -> int:
    """Return the index of the largest value among `candidates`. Of ties, it is the most central."""
    values = brain_map.values[0]
    candidates = np.arange(len(values)) if candidates is None else candidates
    ties = candidates[values[candidates] == values[candidates].max()]
    positions = np.argwhere(brain_map.mask)[ties]
    return int(ties[np.linalg.norm(positions - positions.mean(axis=0), axis=1).argmin()])


@dataclasses.dataclass(frozen=True, kw_only=True)
class Control:
    """The repetition of an analysis with covariates. Scores are those of the covariates alone."""

    covariates: list[str]
    test: PermutationTest
    covariate_only_uar: float | None = None
    covariate_only_r: float | None = None


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class MappingRecord(Record):
    """What `regions` and `searchlight` have in common.

    Attributes:
        metric: `r` for a numeric target, whose column is then the only one of `classes`.
        chance: The metric's value without information.
        lags: Each listener's haemodynamic lag in seconds.
        scheme: The description of the folds.
    """

    metric: Literal["uar", "r"]
    chance: float
    n_trials: int
    lags: dict[str, float]
    scheme: str
    test: PermutationTest
    simulated: bool


@dataclasses.dataclass(frozen=True, kw_only=True)
class RegionDecoding:
    """The scores of one region. `r` and `mean_r` replace the UARs for a numeric target.

    Attributes:
        uar: From the listeners' summed scores. `ci95` and the p-values belong to it.
        mean_uar: The mean of `subjects`.
        p_adjusted: Corrected over all regions.
        subjects: The score of each listener who has voxels in the region.
    """

    uar: float | None = None
    mean_uar: float | None = None
    r: float | None = None
    mean_r: float | None = None
    ci95: tuple[float, float]
    p_value: float | None
    p_adjusted: float | None
    subjects: dict[str, float]


@dataclasses.dataclass(frozen=True, kw_only=True)
class ControlledRegion(RegionDecoding):
    """The scores with `covariates` accounted for, and what those give alone."""

    covariates: list[str]
    covariate_only_uar: float | None = None
    covariate_only_r: float | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class RegionScore(RegionDecoding):
    """A region's scores. `n_voxels` is the median over the listeners who have any."""

    n_voxels: int
    controlled: ControlledRegion | None = None


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class RegionsRecord(MappingRecord):
    """The result of `regions`.

    Attributes:
        regions: In the order in which they were requested.
        is_fused: False if each listener has a target of their own. A region's score is then the
            mean over the listeners, with an interval over them.
    """

    regions: dict[str, RegionScore]
    is_fused: bool
    controlled: Control | None = None


@dataclasses.dataclass(frozen=True, kw_only=True)
class Cluster:
    """Touching sphere centers with a corrected p of at most `ALPHA`.

    Attributes:
        map: `group`, or `sub-ID` where the listeners share no grid.
        peak_mm: The coordinates of the highest score.
        peak_score: That UAR or r.
        p_adjusted: The smallest corrected p-value of its voxels.
        peak_label: The AAL label at the peak. It is None outside the atlas or MNI space.
        labels: The fraction of the cluster in each AAL label, from the largest.
    """

    map: str
    n_voxels: int
    volume_mm3: float
    peak_mm: tuple[float, float, float]
    peak_score: float
    p_adjusted: float
    peak_label: str | None
    labels: dict[str, float]


@dataclasses.dataclass(frozen=True, kw_only=True)
class ControlledSearchlight(Control):
    """The searchlight with covariates. The other fields are as in `SearchlightRecord`."""

    peak_score: float
    clusters: list[Cluster]


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class SearchlightRecord(MappingRecord):
    """The result of `searchlight`.

    Attributes:
        radius_mm: Of the spheres.
        sphere_voxels: The voxel count of the largest complete sphere.
        n_voxels: Each listener's number of spheres.
        has_group_map: Whether the listeners share a grid.
        peak_score: The highest UAR or r of the group's map, or else of any listener's.
        clusters: From the largest.
        maps: By the start of their files' names, such as `searchlight_uar` and `searchlight_p`.
    """

    radius_mm: float
    sphere_voxels: int
    n_voxels: dict[str, int]
    has_group_map: bool
    peak_score: float
    clusters: list[Cluster]
    controlled: ControlledSearchlight | None = None
    maps: dict[str, Maps] = make_non_json_field(dict)


@dataclasses.dataclass(frozen=True, kw_only=True)
class SubjectEstimates:
    """The size of one listener's estimates, and their haemodynamic lag in seconds."""

    n_trials: int
    n_voxels: int
    lag: float


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class EstimateRecord(Record):
    """The result of `estimate`.

    Attributes:
        shared_response_removed: Whether the response common to all trials was subtracted.
        patterns: The arrays of patterns.npz, which `decode` takes as they are.
        images: Each listener's estimates, with one volume for each of their rows of `trials`.
        trials: The listener, the volume's index and every column of the events.
    """

    n_trials: int
    subjects: dict[str, SubjectEstimates]
    shared_response_removed: bool
    simulated: bool
    patterns: dict[str, np.ndarray] = make_non_json_field(dict)
    images: dict[str, BrainMap] = make_non_json_field(dict)
    trials: pd.DataFrame = make_non_json_field(pd.DataFrame)
