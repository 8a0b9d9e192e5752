"""The results of `decode`, and of `predict` with a brain model."""

import dataclasses
from typing import Any

import numpy as np

from dvfn.records.base import Record, make_non_json_field
from dvfn.records.checks import ListenerData, ListenerView
from dvfn.records.inference import (
    ClassPair,
    ControlledScore,
    Direction,
    PermutationTest,
    Population,
    ResponseAgreement,
)
from dvfn.records.networks import CnnContribution
from dvfn.records.scores import PredictionScores


@dataclasses.dataclass(frozen=True)
class MethodScore:
    """One column of Table 2. A numeric target has no `uar` or `recall`, and `ci95` is of `r`."""

    uar: float | None
    recall: dict[str, float]
    ci95: tuple[float, float]
    p_value: float | None
    recall_ci95: dict[str, tuple[float, float]] = dataclasses.field(default_factory=dict)
    r: float | None = None
    r2: float | None = None
    r2_ci95: tuple[float, float] | None = None


@dataclasses.dataclass(frozen=True)
class Difference:
    """The UAR of method `a` less that of `b`, paired by trial."""

    a: str
    b: str
    difference: float
    ci95: tuple[float, float]


@dataclasses.dataclass(frozen=True)
class SubjectScore:
    """One listener. A figure is None if its method did not run."""

    uar: float | None  # from this listener alone: of evidence, or else of dvfn
    contribution: float | None  # their share of the fusion weight, in the same method
    dvfn_uar: float | None
    dvfn_contribution_before_mask: float | None
    dvfn_contribution: float | None
    individual_uar: float | None  # of this listener's own SVM
    lag: float | None  # seconds: the median over folds
    ci95: tuple[float, float] | None = None  # of `uar`, or else of `r`
    p_value: float | None = None  # of evidence, not corrected over listeners
    r: float | None = None  # for a numeric target


@dataclasses.dataclass(frozen=True)
class Relation:
    """A column of participants.tsv against the listeners' `uar` or `contribution`."""

    column: str
    measure: str
    n: int
    statistic: str
    value: float
    p_value: float
    p_adjusted: float


@dataclasses.dataclass(frozen=True)
class CurvePoint:
    """The UAR of `evidence` over random subsets of listeners: the mean, 10% and 90% points."""

    n_listeners: int
    uar: float
    low: float
    high: float


@dataclasses.dataclass(frozen=True)
class BrainMap:
    """Values (volumes, voxels) for the voxels of a boolean mask (x, y, z).

    Attributes:
        background: The mean functional image (x, y, z). It is drawn, but never saved.
        in_mni_space: Whether the MNI template and its atlas apply.
    """

    mask: np.ndarray
    affine: np.ndarray
    values: np.ndarray
    background: np.ndarray | None = None
    in_mni_space: bool = False

    def build_volumes(self) -> np.ndarray:
        """(x, y, z, volumes), zero outside the mask."""
        volumes = np.zeros((*self.mask.shape, len(self.values)), np.float32)
        volumes[self.mask] = self.values.T
        return volumes


@dataclasses.dataclass(frozen=True)
class Maps:
    """One kind of map. There is none for the group unless the listeners share a grid."""

    subjects: dict[str, BrainMap]
    group: BrainMap | None


@dataclasses.dataclass(frozen=True)
class SweepPoint:
    """One point of Figure 2."""

    tau: float
    uar: float
    masked: float  # the share of voting weights that are zero


@dataclasses.dataclass(frozen=True)
class VotingWeights:
    """The voting layer after the first pass and after the second, averaged over folds."""

    edges: list[float]  # of the bins of |w|
    before: list[float]  # the share of all weights in each bin; zeros are in none
    after: list[float]
    masked: dict[str, float]  # the share of each listener's weights that end as zero


@dataclasses.dataclass(frozen=True)
class LossCurve:
    """One kind of network: the training loss at some steps, as a mean over all that were fitted."""

    steps: list[float]
    loss: list[float]


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class DecodeRecord(Record):
    """From `decode`.

    Attributes:
        target_column: The numeric target, which is then the only one of `classes`.
        fused: False where each listener has predictions of their own, which the scores pool: with
            `folds.hold_out=subject`, or with labels that differ between listeners.
        test: None in a result of version 0.2.0.
    """

    n_subjects: int
    n_stimuli: int
    n_trials: int
    scheme: str
    n_folds: int
    open_to_bias: bool
    simulated: bool
    permutations: int
    methods: dict[str, MethodScore]
    skipped: dict[str, str]
    differences: list[Difference]
    with_sound: dict[str, MethodScore]  # `sound`, `brains` and `both`, if the audio was given
    subjects: dict[str, SubjectScore]
    relations: list[Relation]
    curve: list[CurvePoint]
    tau: float
    tau_sweep: list[SweepPoint]
    null: dict[str, list[float]] = dataclasses.field(default_factory=dict)  # UARs, by method
    target_column: str | None = None
    fused: bool = True
    test: PermutationTest | None = None
    pairs: list[ClassPair] = dataclasses.field(default_factory=list)
    population: Population | None = None
    controlled: ControlledScore | None = None
    directions: list[Direction] = dataclasses.field(default_factory=list)
    responses: ResponseAgreement | None = None
    voting_weights: VotingWeights | None = None
    cnn: CnnContribution | None = None
    training: dict[str, LossCurve] = dataclasses.field(default_factory=dict)
    data: dict[str, ListenerData] = dataclasses.field(default_factory=dict)
    views: dict[str, ListenerView] = make_non_json_field(dict)
    maps: dict[str, Maps] = make_non_json_field(
        dict
    )  # `evidence` has a volume per class, and `cnn` has one
    model: Any = make_non_json_field()  # a `BrainModel`, if one was asked for


@dataclasses.dataclass(frozen=True, kw_only=True, repr=False)
class BrainPredictRecord(Record):
    """From `predict` with a brain model."""

    n_trials: int
    subjects: list[str]
    uar: dict[str, float]  # by method, if the new runs have labels of every class
    scores: PredictionScores | None = None
    simulated: bool = False
