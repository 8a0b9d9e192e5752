"""Finished jobs on disk, from which an interrupted run resumes."""

import contextlib
import dataclasses
import zipfile
from pathlib import Path

import numpy as np

from dvfn.storage.files import replace_file_atomically

DIRECTORY_NAME = ".dvfn-work"


@dataclasses.dataclass(frozen=True)
class DiskJobStore:
    """One file per job. It appears atomically, and its checksums detect damage by a power cut."""

    directory: Path

    def read_arrays(self, name: str) -> list[np.ndarray] | None:
        """Return the arrays of the job `name`, or None if they are missing or damaged."""
        ignore_damage = contextlib.suppress(OSError, ValueError, EOFError, zipfile.BadZipFile)
        with ignore_damage, (self.directory / f"{name}.npz").open("rb") as file:
            return list(np.load(file, allow_pickle=False).values())
        return None

    def write_arrays(self, name: str, arrays: list[np.ndarray]) -> None:
        """Store the `arrays` of the job `name`."""
        with replace_file_atomically(self.directory / f"{name}.npz") as temporary_path:
            np.savez(temporary_path, *arrays)
