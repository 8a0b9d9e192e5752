"""The rows that time a whole command against the same command of an earlier version."""

import functools
import shutil
import sys
from pathlib import Path

from speed import inputs
from speed.harness import DVFN_COMMAND, Contender, Row, Setup, Trial, prepare_command, run_command

BASELINE_NAME = "dvfn 0.2.0"
TAGGED_CLIPS = 150


def install_baseline(checkout: Path, directory: Path) -> Path:
    """Copy the package of `checkout` into `directory`, laid out as its wheel is."""
    shutil.copytree(checkout / "dvfn", directory / "dvfn")
    shutil.copytree(checkout / "configs", directory / "dvfn/configs", dirs_exist_ok=True)
    shutil.copytree(checkout / "experiments/speed", directory / "speed")
    return directory


def build_default_decode_row(setup: Setup, name: str, size: str) -> Row:
    """The baseline takes up to hours, so only its CNN training is timed, on a sample."""
    study = inputs.simulate_study(setup.inputs, name)
    row = _build_row(setup._replace(baseline=None), f"Default `decode`, {size}", "decode", study)
    if setup.baseline is None:
        return row
    prepare = functools.partial(_prepare_baseline_cnns, study=study)
    baseline = Contender(f"{BASELINE_NAME}, its CNN training alone, extrapolated", prepare)
    return row._replace(contenders=[*row.contenders, baseline])


def build_evidence_row(setup: Setup) -> Row:
    study = inputs.simulate_study(setup.inputs, "paper")
    return _build_row(setup, "`evidence`, the paper's size", "decode", study, "--methods=evidence")


def build_repeated_clips_row(setup: Setup) -> Row:
    study = inputs.generate_repeated_clips(setup.inputs)
    work = "`evidence`, 2 listeners, 14 runs that repeat 20 clips"
    return _build_row(setup, work, "decode", study, "--methods=evidence")


def build_many_trials_row(setup: Setup) -> Row:
    study = inputs.simulate_study(setup.inputs, "trials")
    work = "`evidence`, 2 listeners, 2,000 trials"
    return _build_row(setup, work, "decode", study, "--methods=evidence")


def build_separate_row(setup: Setup) -> Row:
    table = inputs.generate_whisper_table(setup.inputs)
    return _build_row(setup, "`separate`, 1,440 Whisper rows, 8 classes, by sex", "separate", table)


def build_tag_row(setup: Setup) -> Row:
    manifest = inputs.copy_clips(setup.inputs, setup.data, TAGGED_CLIPS)
    return _build_row(setup, f"`tag` with Whisper, {TAGGED_CLIPS} clips", "tag", manifest)


def _build_row(setup: Setup, work: str, command: str, *arguments: object) -> Row:
    output = "--out={}/out.csv" if command == "tag" else "--out={}/out"
    line = [*DVFN_COMMAND, command, *arguments, output]
    prepare = functools.partial(prepare_command, arguments=line)
    contenders = [Contender("dvfn", prepare)]
    if setup.baseline:
        prepare_baseline = functools.partial(prepare, python_path=setup.baseline)
        contenders.append(Contender(BASELINE_NAME, prepare_baseline))
    return Row(f"{work}, cold", contenders)


def _prepare_baseline_cnns(setup: Setup, study: Path) -> Trial:
    line = [sys.executable, "-P", Path(__file__).with_name("baseline_cnns.py"), study]
    return Trial(lambda: float(run_command(line, setup.baseline)), cold=True, self_timed=True)
