"""The power and the false-positive rate of candidate statistics for the test of a pair.

python experiments/pair_power.py whisper_tags.csv [--speakers=10] [--sets=200]

The table comes from `dvfn tag`, with one clip per speaker and label. Data set i draws its speakers
and its pair of labels with seed i. For the false positives, each speaker's labels are swapped at
random.
"""

from collections.abc import Callable
from typing import NamedTuple
from unittest import mock

import numpy as np
import pandas as pd
from absl import app, flags

import dvfn
from dvfn.stats import permutations, projection
from dvfn.stats.groups import subtract_group_means
from dvfn.voice.analyses import statistic
from dvfn.voice.clips import Features, transform_features

SPEAKER_COUNT = flags.DEFINE_integer("speakers", 10, "Speakers per data set.")
SET_COUNT = flags.DEFINE_integer("sets", 200, "Data sets.")
PERMUTATION_COUNT, ALPHA = 999, 0.05


class Candidate(NamedTuple):
    """A statistic: the sum of the labels times `link` of the held-out predictions."""

    link: Callable[[np.ndarray], np.ndarray]
    penalty: float = statistic.PENALTY
    removes_means: bool = False


def normalize_columns(predictions: np.ndarray) -> np.ndarray:
    """Return each labeling's predictions divided by their root mean square."""
    return predictions / np.sqrt(np.mean(predictions**2, axis=0))


CANDIDATES = {
    "margin, speaker means removed (dvfn 0.2)": Candidate(np.positive, 1.0, removes_means=True),
    "margin": Candidate(np.positive),
    "accuracy": Candidate(np.sign),
    "correlation": Candidate(normalize_columns),
    "bounded correlation (dvfn)": Candidate(lambda values: np.tanh(normalize_columns(values))),
}


def draw_pair(features: Features, rng: np.random.Generator) -> np.ndarray:
    """Return the coordinates of two labels' clips. Speaker i has the rows 2i and 2i + 1."""
    rows = features.clips.reset_index().pivot(index="speaker", columns="label", values="index")
    pair = rows.sample(2, axis=1, random_state=rng).dropna()
    indices = pair.sample(SPEAKER_COUNT.value, random_state=rng).to_numpy(int).ravel()
    inputs = transform_features(features.values[indices], features.network)
    return projection.compress_features(inputs, np.ones(len(inputs), bool))


def compute_statistics(
    coordinates: np.ndarray, labelings: np.ndarray, candidate: Candidate
) -> np.ndarray:
    """Return the statistic of each column of `labelings`."""
    clips = np.arange(len(coordinates))
    layout = statistic.Layout(
        clips, clips // 2, clips // 2, np.full_like(clips, -1), np.ones(len(clips))
    )
    if candidate.removes_means:
        coordinates = subtract_group_means(coordinates, layout.clusters)
    with mock.patch.object(statistic, "PENALTY", candidate.penalty):
        model = statistic.HeldOutStatistic.from_features(coordinates, layout).full_model
    return np.sum(labelings * candidate.link(model.predict_targets(labelings)), axis=0)


def main(argv: list[str]) -> None:
    features, rows = dvfn.load(argv[1]), []
    if not isinstance(features, Features):
        raise app.UsageError("Give a table that `dvfn tag` wrote.")
    for seed in range(SET_COUNT.value):
        rng = np.random.default_rng(seed)
        coordinates = draw_pair(features, rng)
        signs = rng.choice([-1.0, 1.0], (SPEAKER_COUNT.value, PERMUTATION_COUNT + 2))
        signs[:, 0] = 1  # the true labels; the first permutation stands in for a null data set
        labelings = np.kron(signs, [[1], [-1]])
        for name, candidate in CANDIDATES.items():
            statistics = compute_statistics(coordinates, labelings, candidate)
            p_values = [permutations.compute_p_value(statistics[first:]) for first in (0, 1)]
            rows.append((name, *(p_value <= ALPHA for p_value in p_values)))
    table = pd.DataFrame(rows, columns=["statistic", "power", "false positives"])
    print(table.groupby("statistic", sort=False).mean().to_string())


if __name__ == "__main__":
    app.run(main)
