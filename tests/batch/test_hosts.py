"""One command on several devices and hosts, and after an interruption."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import jax
import numpy as np
import pytest

from dvfn.batch import devices
from dvfn.cli.main import run_cli
from dvfn.persistence import result_files
from dvfn.storage import job_store, output

CONFIG_SOURCE = """
import dvfn

def get_config():
    config = dvfn.load_config("quick")
    config.cnn.update(channels=(2, 2, 2, 2), dense=(8, 8, 16), min_steps=150)
    config.data.lag, config.fusion.inputs, config.permutations = 5.0, "features", 0
    return config
"""

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", name="arguments")
def make_arguments(tiny_study, tmp_path_factory):
    config = tmp_path_factory.mktemp("config") / "small.py"
    config.write_text(CONFIG_SOURCE)
    return ["decode", str(tiny_study), f"--config={config}", "--methods=individual,evidence"]


@pytest.fixture(scope="module", name="expected")
def decode_in_one_process(arguments, tmp_path_factory):
    directory = tmp_path_factory.mktemp("expected")
    assert run_cli([*arguments, f"--out={directory}"]) == 0
    return read_results(directory)


def start_command(arguments, directory, *flags, **environment):
    command = [Path(sys.executable).with_name("dvfn"), *arguments, f"--out={directory}", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    # A shell starts a background job with SIGINT ignored, and a child would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return subprocess.Popen(command, env=os.environ | environment, **pipes)


def wait_for_success(process):
    stdout, stderr = process.communicate(timeout=400)
    assert process.returncode == 0, stderr
    return stdout


def read_results(directory):
    summary = json.loads((directory / "results.json").read_text())
    return summary | {"provenance": None}, (directory / "predictions.tsv").read_text()


def list_stored_jobs(directory):
    return {path.stem for path in (directory / job_store.DIRECTORY_NAME).glob("[!.]*.npz")}


def interrupt_command(arguments, directory, signal_number, min_stored_jobs):
    process = start_command(arguments, directory, "--config.chunk_size=1")
    while len(list_stored_jobs(directory)) < min_stored_jobs:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    process.send_signal(signal_number)
    process.communicate(timeout=20)
    return process.returncode


def test_four_devices_give_the_same_results(arguments, expected, tmp_path):
    wait_for_success(start_command(arguments, tmp_path, JAX_NUM_CPU_DEVICES="4"))
    assert read_results(tmp_path) == expected


def test_two_slurm_tasks_give_the_same_results_and_one_writes_them(arguments, expected, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    job = {"SLURM_JOB_ID": "1", "SLURM_STEP_NODELIST": "127.0.0.1", "SLURM_NTASKS": "2"}
    job |= {"JAX_COORDINATOR_ADDRESS": address, "JAX_COORDINATOR_BIND_ADDRESS": address}
    tasks = [
        start_command(arguments, tmp_path, "--distributed", SLURM_PROCID=i, SLURM_LOCALID=i, **job)
        for i in "01"
    ]
    assert ["UAR" in wait_for_success(task) for task in tasks] == [True, False]
    assert read_results(tmp_path) == expected


def test_the_accelerator_code_path_gives_the_same_predictions(
    arguments, expected, tmp_path, monkeypatch
):
    """It has wide vmaps, and none of the CPU's tiling. Only rounding may differ."""
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(devices, "shard_function", devices.shard_function.__wrapped__)  # retraces
    assert run_cli([*arguments, f"--out={tmp_path}", "--config.chunk_size=4"]) == 0
    cells, expected_cells = read_results(tmp_path)[1].split(), expected[1].split()
    assert np.not_equal(cells, expected_cells).sum() <= 3


def test_a_killed_run_resumes_without_repeating_stored_jobs(
    arguments, expected, tmp_path, monkeypatch
):
    assert interrupt_command(arguments, tmp_path, signal.SIGINT, 1) == 130
    min_stored_jobs = len(list_stored_jobs(tmp_path)) + 2
    assert (
        interrupt_command(arguments, tmp_path, signal.SIGKILL, min_stored_jobs) == -signal.SIGKILL
    )
    stored, lookups, get = list_stored_jobs(tmp_path), {}, job_store.DiskJobStore.read_arrays
    monkeypatch.setattr(
        job_store.DiskJobStore, "read_arrays", lambda *args: lookups.setdefault(args[1], get(*args))
    )
    assert run_cli([*arguments, f"--out={tmp_path}"]) == 0
    assert read_results(tmp_path) == expected
    assert {name for name, arrays in lookups.items() if arrays is not None} == stored
    assert len(lookups) > len(stored)
    assert [path.name for path in tmp_path.glob(".*")] == [output.OUTPUT_MANIFEST]


def test_a_full_disk_loses_no_stored_job(arguments, expected, tmp_path, monkeypatch, capsys):
    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(result_files, "write_json", raise_disk_full)
        assert run_cli([*arguments, f"--out={tmp_path}"]) == 1
    assert "No space left" in capsys.readouterr().err
    assert len(list_stored_jobs(tmp_path)) >= 6
    assert run_cli([*arguments, f"--out={tmp_path}"]) == 0
    assert read_results(tmp_path) == expected
