"""Runs each tutorial as written, at its real size, and checks what it promises."""

import re
from pathlib import Path

import pandas as pd
import pytest
from doc_pages import ROOT, read_commands, run_python_blocks

import dvfn
from dvfn.cli.main import run_cli

pytestmark = pytest.mark.slow


def run_tutorial(name):
    page = ROOT / f"docs/tutorial-{name}.md"
    for argv in read_commands(page, "sh"):
        assert run_cli(argv) == 0, argv
    run_python_blocks(page, "python")
    paths = re.findall(r"`(\w+/[\w./]*)`", page.read_text(encoding="utf-8"))
    assert [path for path in paths if not Path(path).exists()] == []


@pytest.fixture(autouse=True)
def enter_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_brain_tutorial_finds_the_planted_signal():
    run_tutorial("brain")
    assert dvfn.load("brain").methods["evidence"].p_value < 0.01
    assert dvfn.load("controlled").summary()["controlled"]["p_value"] < 0.01
    regions = dvfn.load("regions").regions
    assert [name for name, region in regions.items() if region.p_adjusted <= 0.05] == ["temporal"]
    assert "Temporal" in pd.read_csv("searchlight/clusters.tsv", sep="\t").iloc[0].to_string()


def test_voice_tutorial_and_the_demo_that_it_starts_with(capsys):
    run_tutorial("voice")
    assert dvfn.load("voice").summary()["groups"] == dvfn.load("demo/voice").summary()["groups"]
    assert "EmoGator" in dvfn.load("demo/voice").notes[0]
    assert len(dvfn.load("contrast").groups["all"].pairs) == 1
    printed = capsys.readouterr().out
    for name in ("brain", "comparison", "regions", "rsa", "searchlight"):
        result = dvfn.load(f"demo/{name}")
        assert result.finding in printed
        assert "simulated" in result.finding.lower()
