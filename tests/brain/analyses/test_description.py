"""The methods paragraph of `decode`, against results.json, for each scheme of folds."""

import dataclasses
import json
import re

import numpy as np
import pytest
from helpers import make_patterns
from sweep.brain_studies import Traits, generate_study

import dvfn

TRAITS = Traits(listeners=2)
CLAUSES = {
    "runs": "leave one run out",
    "repeats": "(stimuli repeat)",
    "blocks": "leave out one block of the only run",
    "orders": "listeners heard the stimuli in different orders",
    "utterances": "leave one utterance out",
    "bias": "can bias the score",
    "speakers": "no speaker is in both training and test",
    "sessions": "no session is in both training and test",
    "listeners": "pooled trials of the other listeners",
    "scans": "haemodynamic lag was chosen",
    "centering": "Each run's mean pattern was removed",
}


def create_scans(**traits):
    return generate_study(TRAITS._replace(**traits), seed=0, effects=(1.0, 1.0))


def create_reordered_scans():
    """Return a study of one run, which the second listener heard in another order."""
    study = create_scans(runs=1, class_trials=(20, 20, 20))
    first, second = study.data.scans
    second = dataclasses.replace(second, onsets=np.random.default_rng(0).permutation(second.onsets))
    return dataclasses.replace(study, data=dataclasses.replace(study.data, scans=(first, second)))


def create_patterns():
    arrays = make_patterns(widths=(30, 30, 30))
    return arrays | {"session": arrays["runs"] // 2}


SCHEMES = {
    "runs": (create_scans, {}, {"runs", "scans"}),
    "repeats": (lambda: create_scans(repeats=True), {}, {"runs", "repeats", "scans"}),
    "speakers": (lambda: create_scans(speaker_bias=0.0), {}, {"runs", "speakers", "scans"}),
    "blocks": (lambda: create_scans(runs=1, class_trials=(20, 20, 20)), {}, {"blocks", "scans"}),
    "orders": (create_reordered_scans, {}, {"orders", "scans"}),
    "utterances": (
        create_patterns,
        {"folds.scheme": "utterance"},
        {"utterances", "bias", "centering"},
    ),
    "sessions": (create_patterns, {"folds.hold_out": "session"}, {"runs", "sessions", "centering"}),
    "listeners": (
        create_patterns,
        {"folds.hold_out": "subject"},
        {"runs", "listeners", "centering"},
    ),
}


def find_count(pattern, text):
    return int(re.search(pattern, text)[1].replace(",", ""))


@pytest.mark.parametrize("name", SCHEMES)
def test_counts_and_clauses_match_the_results(name):
    create_study, config, expected_clauses = SCHEMES[name]
    result = dvfn.decode(create_study(), config | {"permutations": 39}, ["evidence"])
    summary = json.loads(json.dumps(result.summary()))
    text = summary["methods_text"]
    assert {key for key, clause in CLAUSES.items() if clause in text} == expected_clauses
    assert f"({summary['scheme']})" in text
    assert find_count(r"decoded (\d+) classes", text) == len(summary["classes"])
    assert find_count(r"from (\d+) trials", text) == len(result.predictions) == summary["n_trials"]
    assert find_count(r"in (\d+) listeners", text) == len(summary["subjects"])
    assert find_count(r"each of (\d+) folds", text) == summary["n_folds"]
    assert find_count(r"on ([\d,]+) permutations", text) == summary["permutations"]
    assert summary["test"]["scheme"] in text
    assert (f"of {summary['n_stimuli']} stimuli" in text) == (name == "repeats")


def test_the_paragraph_names_the_confounds_and_the_runs_that_had_them(files):
    files.use_confounds(files.make_motion())
    files.edit_runs(lambda runs: runs.assign(confounds=["confounds.tsv", "confounds.tsv", ""] * 2))
    text = dvfn.decode(files.table, {"permutations": 0}, ["evidence"]).methods_text
    assert "(trans_x, trans_y, trans_z, rot_x, rot_y, rot_z, in 4 of 6 runs)" in text
