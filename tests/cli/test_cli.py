import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import ecga
from ecga.cli import app

SMALL = "--size 60 --population 50 --generations 6 --cycle 3 --runs 2"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "sat.cnf": "p cnf 2 3\n1 0\n-2 0\n-1 2 0\n",
        "contradiction.wcnf": "h 1 0\nh -1 0\n3 1 0\n",
        "triangle": "3 3\n1 2 1\n2 3 2\n1 3 4\n",
        "items.KP": "3 5\n6 3\n5 2\n9 4\n",
        "broken.cnf": "p cnf 2 2\n1 0\n1 two 0\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)


def command(line):
    return CliRunner().invoke(app, line, catch_exceptions=False)


def test_help_imports_nothing_heavy():
    script = "import sys, atexit, ecga.cli; atexit.register(lambda: print(*sys.modules)); ecga.cli.app(['--help'])"
    output = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"run", "solve", "reproduce"} <= set(output)
    assert not {"numpy", "pandas", "matplotlib", "rich"} & set(output)


def test_version():
    assert command("--version").stdout == f"ecga {ecga.__version__}\n"


def test_run_prints_a_table_and_writes_a_plot(tmp_path):
    result = command(f"run {SMALL}")
    assert result.exit_code == 0
    assert {"tracker", "dcga1", "uga"} <= set(result.stdout.split())
    assert (tmp_path / "ecga-run.png").read_bytes().startswith(b"\x89PNG")


def test_run_keeps_its_data_in_a_folder(tmp_path):
    result = command(f"run {SMALL} --problem parabola -a uga,dcga2 -a tracker --seed 7 --out kept")
    stored = ecga.load_study("kept")
    assert (stored.settings["seeds"], list(stored.settings["algorithms"])) == ([7, 8], ["uga", "dcga2", "tracker"])
    assert "minimize, 60 bits, changing every 3" in stored.settings["problems"]["moving parabola"]["description"]
    assert f"{stored.table['evaluations'][:2].mean():,.0f}" in result.stdout
    assert (tmp_path / "kept" / "plot.png").exists()
    assert "different study" in command(f"run {SMALL} --problem parabola --cycle 2 --out kept").stderr


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("sat.cnf", {"fun": 1, "format": "maxsat", "direction": "minimize", "success": True}),
        ("contradiction.wcnf", {"fun": 0, "x": [1], "maxcv": 1, "success": False}),
        ("triangle --format maxcut", {"fun": 6, "n_bits": 3}),
        ("items.KP -a random-immigrants --max-evals 1.5e2", {"fun": 11, "x": [1, 1, 0], "nfev": 150}),
    ],
)
def test_solve(arguments, expected):
    result = command(f"solve {arguments} --json")
    assert result.exit_code == 0
    assert {name: json.loads(result.stdout)[name] for name in expected} == expected


def test_solve_prints_text():
    lines = dict(line.split(maxsplit=1) for line in command("solve items.KP --target 11").stdout.splitlines())
    assert (lines["value"], lines["solution"]) == ("11", "110")


def test_an_interrupted_solve_prints_what_it_has(monkeypatch):
    run = ecga.Optimizer.run

    def interrupted(optimizer, problem, **limits):
        run(optimizer, problem, max_evals=3)
        raise KeyboardInterrupt

    monkeypatch.setattr(ecga.Optimizer, "run", interrupted)
    result = command("solve items.KP --json")
    assert (result.exit_code, json.loads(result.stdout)["nfev"]) == (130, 3)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sovle", "No such command"),
        ("run --size 61", "multiple of 5"),
        ("run --runs 0", "--runs"),
        ("run --runs many", "--runs"),
        ("run --problem sudoku", "parabola"),
        ("run -a dcga3", "dcga1"),
        ("run --out plot.doc", "--out"),
        ("run --out triangle/plot.png", "triangle"),
        ("solve", "Missing argument"),
        ("solve absent.cnf", "absent.cnf: No such file"),
        ("solve triangle", "--format"),
        ("solve broken.cnf", "line 3"),
        ("solve . --format maxcut", "directory"),
        ("solve sat.cnf --max-time -1", "max_time"),
        ("solve sat.cnf --max-time 0", "before its first evaluation"),
        ("solve sat.cnf --budget 0", "--max-evals"),
        ("solve sat.cnf --budget 2.5", "--max-evals"),
        ("reproduce", "--out"),
        ("reproduce --out triangle", "triangle"),
    ],
)
def test_bad_input_gives_one_line(line, cause):
    result = command(line)
    assert result.exit_code != 0
    assert result.stdout == ""
    (message,) = result.stderr.splitlines()
    assert cause in message
