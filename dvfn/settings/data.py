"""The `data` section of the config."""

from typing import Annotated

import msgspec
from msgspec import Meta

Lag = Annotated[float, Meta(ge=-30, le=30)]
DEFAULT_RESPONSE_COLUMN = "response"  # used if it exists and `response_column` is unset


class DataSettings(msgspec.Struct, frozen=True, kw_only=True):
    """How inputs are read and preprocessed.

    Attributes:
        label_column: Columns of class labels, comma-separated. In a manifest, the default means
            `label`.
        stimulus_column: Columns that identify a stimulus, comma-separated. '' ignores ids, and
            the default also accepts a similar name, such as `stimulus`.
        classes: Labels to select and merge, as in `sad,happy+excited`.
        task: Tasks to keep, comma-separated. Empty keeps all.
        trial_filter: Conditions on the columns that a trial must satisfy, as in `correct=1,task=a`.
        exclude: Listeners, runs or BIDS entities to leave out, as in `sub-02,sub-05_run-3`.
        derivatives: fMRIPrep's output directory, or a DPARSF stage. `.` declares that the images of
            the raw BIDS data set are preprocessed.
        space: Space of the images, as in `T1w`. `MNI` declares an unmarked space.
        events: Path pattern of the events tables of a DPARSF study.
        tr: Repetition time in seconds. It overrides the study's value.
        dropped_volumes: Volumes removed from the start of each run after the events were timed.
        onset_offset: Seconds added to every onset.
        check_timing: Whether an implausible unit or response latency stops the analysis.
        mask: Region name or mask file. Empty uses the `mask` column, or else the temporal lobe.
        mask_labels: Labels to select from the atlas file in `data.mask`.
        mask_threshold: Value that a voxel of the mask file must exceed. Unset infers it.
        min_mask_coverage: Fraction of a mask that must have data, unless the scan is a slab in it.
        cache: Whether cleaned runs are cached on disk.
        lag: Haemodynamic lag in seconds. Unset estimates it in each fold.
        lag_range: Minimum and maximum candidate lag in seconds, searched in steps of 1 s.
        default_duration: Duration in seconds of events that have none.
        confounds: Confound strategies, column names and glob patterns, comma-separated.
        max_framewise_displacement: Millimetres above which a volume is censored. 0 censors none.
            Unset is 0.9, for at most a fifth of each run.
        outlier_threshold: Multiple of the typical distance from the median above which a volume or
            a trial estimate is excluded. 0 excludes none.
        centre_runs: Whether run means may be subtracted from trial estimates.
        participants: Table of the listeners' traits. Empty uses the study's participants.tsv.
        audio: Directory, manifest or tag table of the stimuli's audio.
        speaker_column: Column that names the speaker. Empty infers it.
        path_column: Column of a manifest that holds the audio paths. Empty infers it.
        feature_columns: Feature columns or glob patterns, comma-separated. Empty infers them.
        target_column: Numeric column to decode instead of the classes.
        covariates: Columns or acoustic measures to control for, comma-separated.
        response_column: Columns with the class that listeners chose, comma-separated. Empty uses
            `response` if it exists.
        shared_response: Whether the response that all sounds share is regressed out, with its
            dependence on length and on time in the run.
    """

    label_column: str = "trial_type"
    stimulus_column: str = "stim_file"
    classes: object = None
    task: str = ""
    trial_filter: str = ""
    exclude: str = ""
    derivatives: str = ""
    space: str = ""
    events: str = "Events/{subject}_run-{run}.tsv"
    tr: float | None = None
    dropped_volumes: Annotated[int, Meta(ge=0, le=10_000)] | None = None
    onset_offset: Annotated[float, Meta(ge=-1e10, le=1e10)] | None = None
    check_timing: bool = True
    mask: str = ""
    mask_labels: tuple[Annotated[int, Meta(ge=1, le=2**31)], ...] = ()
    mask_threshold: float | None = None
    min_mask_coverage: Annotated[float, Meta(ge=0, le=1)] = 0.25
    cache: bool = True
    lag: Lag | None = None
    lag_range: tuple[Lag, Lag] = (0.0, 8.0)
    default_duration: Annotated[float, Meta(ge=0, le=3600)] | None = None
    confounds: str = "motion"
    max_framewise_displacement: Annotated[float, Meta(ge=0)] | None = None
    outlier_threshold: Annotated[float, Meta(ge=0)] = 4.0
    centre_runs: bool = True
    participants: str = ""
    audio: str = ""
    speaker_column: str = ""
    path_column: str = ""
    feature_columns: str = ""
    target_column: str = ""
    covariates: str = ""
    response_column: str = ""
    shared_response: bool = True

    def __post_init__(self) -> None:
        if self.lag_range[0] > self.lag_range[1]:
            raise ValueError(f"lag_range={self.lag_range}: expected minimum <= maximum")
        if 0 < self.outlier_threshold < 1:
            raise ValueError(f"outlier_threshold={self.outlier_threshold}: expected 0 or >= 1")
