"""The examples and the commands that the docs show, run as a reader would run them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.datasets import sunspots

from kflows_cli.cli.main import kflows as command_group
from kflows_cli.systems import maps

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.fixture
def run(environment, tmp_path):
    def run(*command, **variables):
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"}
        result = subprocess.run(
            command, cwd=tmp_path, env=environment | path | variables, capture_output=True, text=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_commands_page_runs_and_names_every_command(run, tmp_path):
    run("sh", "-ec", *blocks("commands.md", "sh"))
    np.testing.assert_allclose(
        *(pd.read_csv(tmp_path / name)[:30] for name in ("next.csv", "later.csv")), atol=1e-6
    )
    page = (ROOT / "docs/commands.md").read_text()
    assert [name for name in command_group.commands if f"| `kflows {name}` |" not in page] == []


def test_the_python_page_runs(run):
    assert float(run(sys.executable, "-c", *blocks("python.md", "python")).splitlines()[0]) > 50


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_options_exist(page):
    text = page.read_text()
    assert [
        link for link in re.findall(r"\]\((?!http)([^)#]+)", text) if not (page.parent / link).exists()
    ] == []
    for name, words in re.findall(r"^kflows (\w+)([^|#\n]*)", text, re.MULTILINE):
        if name in command_group.commands:
            known = {
                flag
                for option in command_group.commands[name].params
                for flag in option.opts + option.secondary_opts
            }
            assert set(re.findall(r"--[\w-]+", words)) <= known


def test_sunspots_go_from_a_spreadsheets_export_to_a_plot(run, tmp_path):
    sunspots.load_pandas().data.to_csv(tmp_path / "sun.csv", sep=";", decimal=",", encoding="utf-8-sig")
    run("sh", ROOT / "examples/measured_series.sh", "sun.csv")
    forecast = pd.read_csv(tmp_path / "forecast.csv", index_col="YEAR")
    assert list(forecast.index) == list(range(2009, 2039))
    assert 2011 <= forecast["SUNACTIVITY"].iloc[:11].idxmax() <= 2014  # That cycle peaked in 2014.
    assert (tmp_path / "forecast.png").stat().st_size > 10_000


def test_the_pipeline_example(run):
    _, *rows = run("sh", ROOT / "examples/pipeline.sh").splitlines()
    np.testing.assert_allclose(
        np.loadtxt(rows, delimiter=","), maps.iterate("Henon", 405)[0][400:], atol=1e-9
    )


def test_the_forced_system_example(run):
    assert float(run(sys.executable, ROOT / "examples/forced_system.py").split()[-1]) < 1e-3


def test_the_python_example(run):
    output = run(sys.executable, ROOT / "examples/python_api.py")
    assert int(re.search(r"Valid steps: (\d+)", output)[1]) > 30
    assert "2020-10-27" in output


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("fo", "forecast"),
        ("train --lambda", "--lambda2"),
        ("train --system Lor", "Lorenz96"),
        ("cv --method sp", "sparse-kf"),
    ],
)
def test_shell_completion(run, words, expected):
    script = f'eval "$(_KFLOWS_COMPLETE=bash_source kflows)"; COMP_WORDS=(kflows {words})'
    script += f"; COMP_CWORD={len(words.split())}"
    assert (
        expected
        in run("bash", "-c", f'{script}; _kflows_completion kflows; echo "${{COMPREPLY[@]}}"').split()
    )
