"""The transaction that replaces a directory of output."""

import itertools
import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from digests import compute_digests

from dvfn import InputError
from dvfn.storage import output
from dvfn.storage.manifest import OUTPUT_MANIFEST
from dvfn.storage.ownership import OutputTarget

OLD_FILES = {"results.json": "old", "same.tsv": "same", "maps/old.nii": "old"}
NEW_FILES = {"results.json": "new", "same.tsv": "same", "figures/new.png": "new"}


def write_output(directory, contents, overwrite=True):
    with output.write_atomically(OutputTarget(directory, "decode", overwrite)) as staging:
        for name, content in contents.items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(content)


def read_visible_files(directory):
    names = [name for name in compute_digests(directory) if not name.startswith(".")]
    return {name: (directory / name).read_text() for name in names}


@pytest.fixture(name="directory")
def make_output_beside_user_file(tmp_path):
    directory = tmp_path / "out"
    write_output(directory, OLD_FILES)
    (directory / "notes.txt").write_text("mine")
    return directory


def test_overwrite_replaces_only_the_previous_output(directory):
    write_output(directory, NEW_FILES)
    assert read_visible_files(directory) == NEW_FILES | {"notes.txt": "mine"}
    assert [path.name for path in directory.glob(".*")] == [OUTPUT_MANIFEST]
    assert not (directory / "maps").exists()


def test_replacing_requires_overwrite(directory):
    with pytest.raises(InputError, match="pass --overwrite"):
        write_output(directory, NEW_FILES, overwrite=False)


def test_undeclared_file_is_not_replaced(directory):
    with pytest.raises(InputError, match=r"holds notes\.txt"):
        write_output(directory, {"notes.txt": "new"})
    assert read_visible_files(directory) == OLD_FILES | {"notes.txt": "mine"}


def test_manifest_without_its_files_does_not_occupy_the_directory(directory):
    for name in OLD_FILES:
        (directory / name).unlink()
    write_output(directory, NEW_FILES, overwrite=False)
    assert read_visible_files(directory) == NEW_FILES | {"notes.txt": "mine"}


def test_failure_while_writing_keeps_the_previous_output(directory):
    before = compute_digests(directory)
    with pytest.raises(FileNotFoundError):
        write_output(directory, {"results.json": "new", "no/such/directory": ""})
    assert compute_digests(directory) == before


@pytest.mark.parametrize("failing_move", range(9))
def test_failure_of_any_move_restores_the_previous_output(directory, failing_move, monkeypatch):
    before, counter, replace = compute_digests(directory), itertools.count(), Path.replace

    def fail_once(source, destination):
        if next(counter) == failing_move:
            raise OSError(18, "Invalid cross-device link")
        return replace(source, destination)

    monkeypatch.setattr(Path, "replace", fail_once)
    with pytest.raises(OSError, match="cross-device"):
        write_output(directory, NEW_FILES)
    assert compute_digests(directory) == before


def test_next_run_recovers_from_a_kill_after_any_move(directory, tmp_path, monkeypatch):
    snapshots, replace = [], Path.replace

    def replace_and_copy(source, destination):
        replace(source, destination)
        snapshots.append(shutil.copytree(directory, tmp_path / f"killed-{len(snapshots)}"))

    before = compute_digests(directory)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_and_copy)
        write_output(directory, NEW_FILES)
    for snapshot in snapshots:
        with output.lock_directory(snapshot):
            pass
    assert [compute_digests(snapshot) for snapshot in snapshots[:-1]] == [before] * 8
    assert compute_digests(snapshots[-1]) == compute_digests(directory)


@pytest.mark.parametrize("content", ["", "{}", "[1]", '["../notes.txt"]', '["/notes.txt"]'])
def test_damaged_manifest_is_named(directory, content):
    (directory / OUTPUT_MANIFEST).write_text(content)
    with pytest.raises(InputError, match=r"\.dvfn-files is damaged"):
        write_output(directory, NEW_FILES)


def test_files_that_version_0_2_left_half_moved_are_removed(tmp_path):
    (tmp_path / "notes.txt").touch()
    (tmp_path / "report.html").touch()
    (tmp_path / f"{output.STAGING_PREFIX}x").mkdir()
    (tmp_path / output.PENDING).write_text(json.dumps(["report.html", "results.json"]))
    with output.lock_directory(tmp_path):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_second_run_on_the_same_directory_is_refused(tmp_path):
    with output.lock_directory(tmp_path), ThreadPoolExecutor(1) as pool:
        second_run = pool.submit(output.lock_directory(tmp_path).__enter__)
        with pytest.raises(InputError, match="Another run is using"):
            second_run.result()
