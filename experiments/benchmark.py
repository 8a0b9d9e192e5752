"""Times dvfn against its peers and an earlier version, and prints a Markdown table. Linux only.

python experiments/benchmark.py --data DATA [--baseline CHECKOUT] [--rows=cnn,fusion] [--out FILE]

With a GPU, the default rows are those that use it, and they need no data.
"""

import functools
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import jax
from absl import app, flags, logging
from speed import acoustics, audio, cnn, commands, fusion, mapping, monte_carlo, studies, table
from speed.harness import Row, Setup, time_row

ROWS: dict[str, Callable[[Setup], Row]] = {
    "decode_paper": functools.partial(
        commands.build_default_decode_row, name="paper", size="the paper's size"
    ),
    "decode_small": functools.partial(
        commands.build_default_decode_row, name="small", size="4 listeners at 6 mm"
    ),
    "evidence": commands.build_evidence_row,
    "repeats": commands.build_repeated_clips_row,
    "trials": commands.build_many_trials_row,
    "permutations": studies.build_permutations_row,
    "separate": commands.build_separate_row,
    "tag": commands.build_tag_row,
    "whisper": audio.build_whisper_row,
    "cnn": cnn.build_row,
    "fusion": fusion.build_row,
    "loading": studies.build_loading_row,
    "command": studies.build_command_row,
    "monte_carlo": monte_carlo.build_row,
    "yamnet": audio.build_yamnet_row,
    "measure": acoustics.build_acoustics_row,
    "searchlight": mapping.build_searchlight_row,
    "searchlight_untested": mapping.build_untested_searchlight_row,
    "regions": mapping.build_regions_row,
    "cnn_bfloat16": functools.partial(cnn.build_row, dtype="bfloat16"),
}
ACCELERATOR_ROWS = ("cnn", "fusion")
ROW_NAMES = flags.DEFINE_list("rows", None, f"Any of {', '.join(ROWS)}.")
DATA = flags.DEFINE_string("data", "", "The directory of public data sets, for the audio rows.")
INPUTS = flags.DEFINE_string("inputs", "out/benchmark", "Where generated inputs are kept.")
BASELINE = flags.DEFINE_string("baseline", None, "A checkout of version 0.2.0 (commit 8e1caf5).")
REPEATS = flags.DEFINE_integer("repeats", 3, "Timed calls of each contender. 0 only makes inputs.")
OUT = flags.DEFINE_string("out", None, "A file for the table.")


def main(_: list[str]) -> None:
    logging.set_verbosity(logging.WARNING)
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # the contenders share a GPU
    accelerated = jax.default_backend() != "cpu"
    setup = Setup(Path(INPUTS.value), Path(DATA.value), accelerated, REPEATS.value)
    lines = [table.describe_machine(), "", table.HEADER]
    print(*lines, sep="\n")
    with tempfile.TemporaryDirectory() as directory:
        os.environ["DVFN_CACHE"] = f"{directory}/cache"
        if BASELINE.value:
            baseline = commands.install_baseline(Path(BASELINE.value), Path(directory, "baseline"))
            setup = setup._replace(baseline=baseline)
        for name in ROW_NAMES.value or (ACCELERATOR_ROWS if accelerated else ROWS):
            row = ROWS[name](setup)
            row_lines = table.format_row(row, time_row(row, setup)) if setup.repeats else []
            print(*row_lines, sep="\n", flush=True)
            lines += row_lines
    if OUT.value:
        Path(OUT.value).write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    app.run(main)
