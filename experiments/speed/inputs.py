"""The benchmark's inputs. Each is generated on first use, and kept."""

import shutil
from collections.abc import Callable
from pathlib import Path

import nibabel as nib
import numpy as np
import pandas as pd

import dvfn

SIMULATED_STUDIES: dict[str, dict[str, object]] = {
    "paper": {"size": "paper"},
    "paper_listeners": {"size": "paper", "subjects": 180},
    "small": {"size": "medium", "subjects": 4},
    "listeners": {"size": "medium", "subjects": 40},
    "trials": {"size": "medium", "subjects": 2, "runs": 20, "utterances": 2000},
    "voxels": {"size": "medium", "subjects": 4, "voxel_mm": 2.8},
}
WHISPER_FEATURE_COUNT = 12 * 2 * 768  # the mean and standard deviation of whisper-small's layers


def generate_once(directory: Path, write_files: Callable[[Path], object]) -> Path:
    """Return `directory`, which `write_files` fills if it does not exist yet."""
    if not directory.exists():
        partial = directory.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        write_files(partial)
        partial.rename(directory)
    return directory.absolute()


def simulate_study(root: Path, name: str) -> Path:
    """Return the runs.tsv of one of `SIMULATED_STUDIES`."""
    config = {"simulate": SIMULATED_STUDIES[name]}
    return generate_once(root / name, lambda path: dvfn.simulate(path, config)) / "runs.tsv"


def generate_repeated_clips(root: Path) -> Path:
    """Return the runs.tsv of 2 listeners with 14 runs of 215 volumes that repeat 20 clips."""
    return generate_once(root / "repeats", _write_repeated_clips) / "runs.tsv"


def generate_whisper_table(root: Path) -> Path:
    """Return a table of 1,440 rows of Whisper's width, for 8 classes and 24 speakers."""
    return generate_once(root / "table", _write_whisper_table) / "features.csv"


def copy_clips(root: Path, data: Path, count: int) -> Path:
    """Return a manifest of `count` EmoGator clips. Beyond 1,000 they repeat as new speakers."""

    def write_clips(directory: Path) -> None:
        rows = pd.read_csv(data / "emogator/manifest.csv", dtype=str).sort_values("speaker")
        copies, indices = np.divmod(np.arange(count), len(rows))
        rows, names = rows.iloc[indices], [f"{index}.mp3" for index in range(count)]
        for path, name in zip(rows.path, names, strict=True):
            shutil.copyfile(data / "emogator" / path, directory / name)
        rows = rows.assign(path=names, speaker=rows.speaker + "-" + copies.astype(str))
        rows[["path", "label", "speaker"]].to_csv(directory / "manifest.csv", index=False)

    return generate_once(root / f"clips-{count}", write_clips) / "manifest.csv"


def _write_repeated_clips(directory: Path) -> None:
    rng, shape, rows = np.random.default_rng(0), (10, 6, 5), []
    affine, onsets = np.diag([3.0, 3, 3, 1]), 10 + 10 * np.arange(40)
    nib.save(nib.Nifti1Image(np.ones(shape, np.uint8), affine), directory / "mask.nii")
    patterns = 0.2 * rng.standard_normal((2, 4, *shape))
    for run in range(1, 15):
        clips = rng.permutation(len(onsets)) % 20
        events = {"onset": onsets, "duration": 2, "trial_type": np.array(list("abcd"))[clips % 4]}
        table = pd.DataFrame(events | {"stim_file": [f"clip{clip}.wav" for clip in clips]})
        table.to_csv(directory / f"run-{run}.tsv", sep="\t", index=False)
        for subject, class_patterns in enumerate(patterns, start=1):
            bold, name = 100 + rng.standard_normal((215, *shape)), f"sub-{subject}_run-{run}.nii"
            bold[onsets // 2 + 3] += class_patterns[clips % 4]
            image = nib.Nifti1Image(np.moveaxis(bold, 0, -1).astype(np.float32), affine)
            nib.save(image, directory / name)
            rows.append((subject, run, name, f"run-{run}.tsv", 2.0, "mask.nii"))
    columns = ["subject", "run", "bold", "events", "tr", "mask"]
    pd.DataFrame(rows, columns=columns).to_csv(directory / "runs.tsv", sep="\t", index=False)


def _write_whisper_table(directory: Path) -> None:
    rng, width = np.random.default_rng(0), WHISPER_FEATURE_COUNT
    speakers, labels = np.arange(1440) // 60, np.arange(1440) % 8
    values = rng.standard_normal((1440, width), np.float32)
    values += 0.05 * rng.standard_normal((8, width))[labels]
    values += 0.3 * rng.standard_normal((24, width))[speakers]
    with (directory / "features.csv").open("w", encoding="utf-8") as file:
        print("path,label,speaker,sex", *(f"f{i}" for i in range(width)), sep=",", file=file)
        for index, (label, speaker) in enumerate(zip(labels, speakers, strict=True)):
            sex = "female" if speaker % 2 else "male"
            file.write(f"clip{index}.wav,emotion{label},actor{speaker},{sex},")
            np.savetxt(file, values[index, None], "%.5g", ",")
