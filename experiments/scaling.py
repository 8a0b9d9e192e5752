"""Times every command at its usual size and at ten times that size. Linux only.

python experiments/scaling.py --data DATA [--only=REGEX]

Each command runs once, in a new process with empty caches. Inputs are generated on first use.
The time is CPU time, which other load changes little. Run it on one core, with `taskset -c 0`,
since the idle threads of BLAS spin.
"""

import functools
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from absl import app, flags, logging
from speed import inputs, table
from speed.harness import DVFN_COMMAND, Contender, Row, Setup, Trial, run_command, time_row

import dvfn

DATA = flags.DEFINE_string("data", "", "The directory of public data sets.")
INPUTS = flags.DEFINE_string("inputs", "out/benchmark", "Where generated inputs are kept.")
ONLY = flags.DEFINE_string("only", "", "A regular expression that selects 'COMMAND: INPUT'.")
STUDY_SIZES = {
    "small": "4 listeners, 180 trials, 6 mm",
    "listeners": "40 listeners",
    "trials": "2 listeners, 2,000 trials",
    "voxels": "10 times the voxels",
}
PAPER_SIZES = {"paper": "the paper's size", "paper_listeners": "the paper's size, 180 listeners"}
RSA_COMMAND = "rsa --models=duration"
BRAIN_COMMANDS = (
    "inspect",
    "decode --methods=evidence",
    "decode --methods=evidence --config.data.covariates=duration",
    "decode --config.data.target_column=duration",
    "decode",
    "estimate",
    "regions --regions=temporal,Heschl",
    "searchlight --config.data.mask=temporal",
    RSA_COMMAND,
)
CLIP_COUNTS = (200, 2000)
SAMPLE_RATE = 16000


class Case(NamedTuple):
    """A command with its options. `make_arguments` generates the inputs, and returns them."""

    command: str
    size: str
    make_arguments: Callable[[], list[object]]


def list_cases(root: Path, data: Path) -> list[Case]:
    """Return each command at its usual size, followed by the larger sizes."""
    yamnet = ["--config.voice.network=yamnet", f"--weights={data / 'yamnet/yamnet.tflite'}"]

    def make_study(name: str) -> list[object]:
        return [inputs.simulate_study(root, name)]

    def make_results(name: str) -> list[object]:
        return [save_evidence(root, name, lag) for lag in (4, 6)]

    def make_clips(count: int, options: list[str]) -> list[object]:
        return [inputs.copy_clips(root, data, count), *options]

    def make_recording(minutes: int) -> list[object]:
        return [fit_voice_model(root, data), write_recording(root, data, minutes), *yamnet]

    cases = [
        Case(command, size, functools.partial(make_study, name))
        for command in BRAIN_COMMANDS
        for name, size in STUDY_SIZES.items()
    ]
    cases += [
        Case(command, size, functools.partial(make_arguments, name))
        for command, make_arguments in (("simulate", list_size_flags), ("compare", make_results))
        for name, size in STUDY_SIZES.items()
    ]
    cases += [
        Case(RSA_COMMAND, size, functools.partial(make_study, name))
        for name, size in PAPER_SIZES.items()
    ]
    cases += [
        Case(command, f"{count:,} clips", functools.partial(make_clips, count, options))
        for command, options in (("tag", yamnet), ("separate", yamnet), ("measure", []))
        for count in CLIP_COUNTS
    ]
    cases += [
        Case("predict", f"{minutes} minutes of audio", functools.partial(make_recording, minutes))
        for minutes in (6, 60)
    ]
    return cases


def list_size_flags(name: str) -> list[object]:
    """Return the flags with which `simulate` writes the study `name`."""
    fields = inputs.SIMULATED_STUDIES[name].items()
    return [f"--config.simulate.{field}={value}" for field, value in fields]


def save_evidence(root: Path, name: str, lag: int) -> Path:
    """Return the results directory of `evidence` on the study `name`, at a fixed `lag`."""

    def save_result(directory: Path) -> None:
        study, config = inputs.simulate_study(root, name), {"data.lag": lag, "permutations": 0}
        dvfn.save(dvfn.decode(study, config, ["evidence"]), directory)

    return inputs.generate_once(root / f"{name}-lag-{lag}", save_result)


def fit_voice_model(root: Path, data: Path) -> Path:
    """Return the directory of a voice model on YAMNet's scores."""

    def save_model(directory: Path) -> None:
        clips, weights = (
            inputs.copy_clips(root, data, CLIP_COUNTS[0]),
            data / "yamnet/yamnet.tflite",
        )
        dvfn.save(dvfn.separate(clips, weights=weights, fit_model=True), directory)

    return inputs.generate_once(root / "voice-model", save_model)


def write_recording(root: Path, data: Path, minutes: int) -> Path:
    """Return a recording of concatenated EmoGator clips."""

    def write_file(directory: Path) -> None:
        paths = sorted(inputs.copy_clips(root, data, CLIP_COUNTS[0]).parent.glob("*.mp3"))
        clips = [soundfile.read(path, always_2d=True) for path in paths]
        resampled = [soxr.resample(audio.mean(axis=1), rate, SAMPLE_RATE) for audio, rate in clips]
        samples = np.resize(np.concatenate(resampled), minutes * 60 * SAMPLE_RATE)
        soundfile.write(directory / "long.wav", samples, SAMPLE_RATE)

    return inputs.generate_once(root / f"minutes-{minutes}", write_file) / "long.wav"


def prepare_cpu_timing(_: Setup, arguments: list[object]) -> Trial:
    """Return a trial whose time is the CPU time of the command `arguments`."""

    def measure_cpu_seconds() -> float:
        before = os.times()
        run_command(arguments)
        after = os.times()
        return (
            after.children_user
            + after.children_system
            - before.children_user
            - before.children_system
        )

    return Trial(measure_cpu_seconds, cold=True, self_timed=True)


def time_case(case: Case, setup: Setup) -> str:
    """Return the table row of one run of `case`."""
    output = "--out={}/out.csv" if case.command in ("tag", "measure") else "--out={}/out"
    arguments = [*DVFN_COMMAND, *case.command.split(), *case.make_arguments(), output]
    contender = Contender("dvfn", functools.partial(prepare_cpu_timing, arguments=arguments))
    (timing,) = time_row(Row(case.command, [contender]), setup)
    seconds, gigabytes = table.format_value(timing.seconds[0]), timing.peak_bytes / 1e9
    return f"| `{case.command}` | {case.size} | {seconds} | {gigabytes:.1f} GB |"


def main(_: list[str]) -> None:
    logging.set_verbosity(logging.WARNING)
    setup = Setup(Path(INPUTS.value), Path(DATA.value).absolute(), accelerated=False, repeats=1)
    print("| Command | Input | CPU seconds | Peak memory |\n|---|---|---|---|")
    for case in list_cases(setup.inputs, setup.data):
        if re.search(ONLY.value, f"{case.command}: {case.size}"):
            print(time_case(case, setup), flush=True)


if __name__ == "__main__":
    app.run(main)
