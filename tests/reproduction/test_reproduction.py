import re
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from typer.testing import CliRunner

import ecga
from ecga import reproduction
from ecga.cli import app
from ecga.reproduction.evidence import Check, Claim, Data, final_error, first_error, lower
from ecga.reproduction.experiments import Cell, Scale, studies


@pytest.mark.parametrize(
    ("outcomes", "verdict"),
    [([True, True], "reproduced"), ([True, False], "partly"), ([False], "not reproduced"), ([], "untested")],
)
def test_verdicts(outcomes, verdict):
    assert Claim("", "", [Check("", "", holds) for holds in outcomes]).verdict == verdict


@pytest.mark.parametrize(
    ("samples", "holds"),
    [
        ([[1, 5, 9], [2, 6.1, 9.9]], True),  # only pairing shows it
        ([[2, 6.1, 9.9], [1, 5, 9]], False),
        ([[1, 2, 3], [0, 5, 4]], False),  # lower on average, by chance
        ([[0, 0], [0, 0]], False),
        ([[1, 1], [2, 2], [3, 3]], True),
        ([[1, 1], [3, 3], [2, 2]], False),
        ([[1], [2]], True),
    ],
)
def test_lower_needs_the_whole_interval_at_every_step(samples, holds):
    assert lower("", {str(name): np.array(values) for name, values in enumerate(samples)}).holds == holds


def test_recovering_is_ending_epochs_within_one_per_cent(monkeypatch):
    cell = Cell("trap-4", 20, 5)
    trace = ecga.simulate(cell.problem(), ecga.ECGA(40, 4), generations=15, rng=0)
    assert (first_error(trace), final_error(trace)) == (trace.error[[5, 10]].mean(), trace.error[[9, 14]].mean())
    for error, holds in [(1.0, True), (1.1, False)]:
        ending = replace(trace, before_change=np.array([[0, 50], [0, error], [0, error]]))
        monkeypatch.setattr(Data, "traces", lambda *_, ending=ending: [ending])
        assert Data(1, Scale()).recovers(cell, "dcga1").holds == holds


def test_the_default_scale_is_that_of_the_publications():
    published = {name: study.settings for name, study in studies(30, Scale()).items() if name[:4].isdigit()}
    cells = {name: len(settings["problems"]) * len(settings["algorithms"]) for name, settings in published.items()}
    assert list(cells.values()) == [3 * 4 * 2 * 3, 4 * 2 * 3, 7 * 2 * 3, 2 * 3, 2 * 4 * 2 * 3, 2 * 4 * 2 * 5]
    for settings in published.values():
        assert (len(settings["seeds"]), settings["generations"]) == (30, 100)
        assert {(a["population_size"], a["tournament_size"]) for a in settings["algorithms"].values()} == {(5000, 16)}


def test_a_tiny_reproduction(tmp_path, monkeypatch):
    with ThreadPoolExecutor(1) as thread:
        tiny = partial(reproduction.reproduce, scale=Scale(population=320, generations=20))
        monkeypatch.setattr(reproduction, "reproduce", lambda out, runs, workers: tiny(out, runs, workers=thread))
        result = CliRunner().invoke(app, ["reproduce", "--out", str(tmp_path), "--runs", "1"], catch_exceptions=False)
    assert result.exit_code == 0

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    sources = re.findall(r'(?:src|href)="([^#"].{0,21})', page)
    assert sources == ["data:image/png;base64,"] * len(list((tmp_path / "figures").glob("*.png")))
    assert len(sources) == 14
    claims = (tmp_path / "reproduction.md").read_text(encoding="utf-8")
    assert claims.count("| **") == page.count('class="verdict ') == 33

    runs = ecga.load_study(tmp_path / "data" / "2004-dynamic-traps").values("mean_error")
    first, second = (runs["trap-5, 20 blocks, cycle 5", name, 0] for name in ("dcga1", "dcga2"))
    assert f"{'✓' if first < second else '✗'} trap-5, 20 blocks, cycle 5: dcga1 {first:.3g}; dcga2 {second:.3g}" in page
