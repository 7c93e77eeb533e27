import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    def lines(name):
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    monkeypatch.chdir(tmp_path)
    return lines


def numbers(line):
    return [float(number) for number in re.findall(r"\d+\.?\d*", line)]


def test_feature_selection_notices_each_drift_and_keeps_to_five_features(run):
    lines = run("feature_selection.py")
    assert [numbers(line)[1] for line in lines] == [0, 1, 2, 3]
    assert all(numbers(line)[0] < 0.35 and line.count(",") <= 4 for line in lines)


def test_the_knapsack_is_full_but_never_overweight(run):
    loads = [numbers(line) for line in run("knapsack.py")]
    assert len(loads) == 6
    assert all(0.98 * capacity < weight <= capacity for capacity, weight, _ in loads)


def test_a_second_start_goes_on_from_the_first(run):
    (first,), (second,) = run("restart.py"), run("restart.py")
    assert numbers(second)[1] > numbers(first)[1]
    assert numbers(second)[0] == 28.0
