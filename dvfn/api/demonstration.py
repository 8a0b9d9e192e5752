"""`demo`: both halves on built-in data, with no network."""

import dataclasses
import shutil
from pathlib import Path

from ml_collections import ConfigDict

from dvfn.api.comparison import compare_results
from dvfn.api.decoding import decode
from dvfn.api.mapping import decode_regions, run_searchlight
from dvfn.api.provenance import attach_provenance
from dvfn.api.separation import separate
from dvfn.api.similarity import run_rsa
from dvfn.brain.io import simulated
from dvfn.config import ConfigLike, build_settings, load_config
from dvfn.errors import require_path
from dvfn.persistence import result_files, resume
from dvfn.results.base import Result
from dvfn.results.decode import DecodeResult
from dvfn.results.separate import SeparateResult
from dvfn.storage.output import write_atomically
from dvfn.storage.ownership import OutputTarget

VOICE_TABLE = Path(__file__).parents[1] / "demo_data" / "emogator-10-yamnet.csv"
CREDIT = (
    "YAMNet's scores for 50 clips of EmoGator (Buhl 2023, arXiv:2301.00508; Apache-2.0). "
    "The labels map its categories onto the paper's affects only roughly."
)
REGIONS = ("temporal", "frontal", "parietal", "occipital")
COMPARED_METHODS = ("dvfn", "svm_voting")
KIND_BY_DIRECTORY = {
    "brain": "decode",
    "comparison": "compare",
    "regions": "regions",
    "rsa": "rsa",
    "searchlight": "searchlight",
    "voice": "separate",
}


def demo(
    out: str | Path, config: ConfigLike = None, overwrite: bool = False
) -> tuple[DecodeResult, SeparateResult]:
    """Analyse a simulated study and a built-in table of clips.

    Args:
        out: The directory for the inputs `study/` and `clips.csv`, and for the results `brain/`,
            `comparison/`, `regions/`, `rsa/`, `searchlight/` and `voice/`.
        config: As for `load_config`.
        overwrite: Whether to replace an earlier demo in `out`.

    Returns:
        The results of `decode` and `separate`.
    """
    config, path = load_config(config), require_path("out", out)
    target = OutputTarget(path, "demo", overwrite, _list_file_patterns())
    with resume.resuming(path), write_atomically(target) as directory:
        study = directory / "study"
        simulated.write_study(study, build_settings(config))
        shutil.copyfile(VOICE_TABLE, directory / "clips.csv")
        decoded = _write_result(decode(study, config), directory / "brain", config)
        compared = compare_results(decoded, decoded, config, COMPARED_METHODS)
        _write_result(compared, directory / "comparison", config)
        _write_result(decode_regions(study, REGIONS, config), directory / "regions", config)
        _write_result(run_searchlight(study, config), directory / "searchlight", config)
        _write_result(run_rsa(study, "duration", config), directory / "rsa", config)
        separated = separate(VOICE_TABLE, config)
        separated = dataclasses.replace(separated, notes=[CREDIT, *separated.notes])
        separated = _write_result(separated, directory / "voice", config)
    return decoded, separated


def _write_result[R: Result](result: R, directory: Path, config: ConfigDict) -> R:
    """Write and return `result` with `demo` as its command: its input paths are temporary."""
    result = attach_provenance(result, "demo", {}, config)
    result_files.write_result(result, directory)
    return result


def _list_file_patterns() -> tuple[str, ...]:
    patterns = ["clips.csv", *(f"study/{pattern}" for pattern in simulated.FILE_PATTERNS)]
    for name, kind in KIND_BY_DIRECTORY.items():
        patterns += [f"{name}/{pattern}" for pattern in result_files.list_file_patterns(kind)]
    return tuple(patterns)
