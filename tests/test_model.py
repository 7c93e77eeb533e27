import itertools
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ecga
import textbook

seeded = settings(max_examples=60, deadline=None, derandomize=True, database=None)

SLIDES = [[int(bit) for bit in row] for row in ["0101", "1111", "1010", "1110", "0001", "0000", "1111", "0001"]]


@st.composite
def linked_rows(draw):
    """Noisy copies of a few hidden columns."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    count, bits, hidden = (
        draw(st.sampled_from([1, 2, 7, 64, 65, 700])),
        draw(st.integers(1, 14)),
        draw(st.integers(1, 5)),
    )
    columns = rng.random((count, hidden)) < rng.random(hidden)
    return columns[:, rng.integers(hidden, size=bits)] ^ (rng.random((count, bits)) < draw(st.sampled_from([0, 0.1])))


def partition(bits, rng):
    labels = rng.integers(rng.integers(1, bits + 1), size=bits)
    return [rng.permutation(np.flatnonzero(labels == label)) for label in np.unique(labels)]


def test_the_example_of_the_slides():
    model = ecga.learn_model(SLIDES)
    assert model.groups == [[0, 2], [1], [3]]
    assert [table.tolist() for table in model.probabilities] == [[[0.5, 0], [0, 0.5]], [0.5, 0.5], [0.375, 0.625]]
    assert model.mdl == pytest.approx(5 * np.log2(9) + 16 + 3 * np.log2(8 / 3) + 5 * np.log2(8 / 5))


@seeded
@given(linked_rows(), st.integers(0, 99))
def test_mdl_follows_the_formula_whatever_the_order_and_coding(rows, seed):
    rng = np.random.default_rng(seed)
    bits = rows.shape[1]
    groups, order = partition(bits, rng), rng.permutation(bits)
    expected = pytest.approx(textbook.description_length(rows, groups), rel=1e-12)
    assert ecga.mdl(rows, groups) == expected
    assert ecga.mdl(rng.permutation(rows), groups) == expected
    assert ecga.mdl(rows ^ (rng.random(bits) < 0.5), groups) == expected
    assert ecga.mdl(rows[:, order], [np.argsort(order)[group] for group in groups]) == expected


def test_mdl_of_a_group_too_large_for_a_table():
    assert ecga.mdl(np.eye(3, 70), [range(70)]) == pytest.approx(2 * (2**70 - 1) + 3 * np.log2(3))
    assert ecga.mdl(np.eye(3, 20), [range(20)]) - 2 * (2**20 - 1) == pytest.approx(3 * np.log2(3))


@seeded
@given(linked_rows())
def test_the_model_is_the_greedy_one_and_no_merge_improves_it(rows):
    model = ecga.learn_model(rows)
    assert model.groups == textbook.learn(rows)
    assert sorted(itertools.chain(*model.groups)) == list(range(rows.shape[1]))
    assert model.mdl == pytest.approx(textbook.description_length(rows, model.groups))
    for a, b in itertools.combinations(model.groups, 2):
        assert ecga.mdl(rows, [a + b, *(group for group in model.groups if group not in (a, b))]) > model.mdl - 1e-7


def test_the_models_of_a_real_run_are_the_greedy_ones():
    def learn(rows):
        groups = textbook.learn(rows)
        assert ecga.learn_model(rows).groups == groups
        return groups

    textbook.run(textbook.trap5, 70, 2000, 7, np.random.default_rng(0), learn=learn)


@seeded
@given(linked_rows())
def test_each_axis_of_a_table_is_one_bit_of_its_group(rows):
    model = ecga.learn_model(rows)
    for group, table in zip(model.groups, model.probabilities, strict=True):
        expected = np.zeros((2,) * len(group))
        np.add.at(expected, tuple(rows[:, group].T.astype(int)), 1 / len(rows))
        np.testing.assert_allclose(table, expected)


def test_samples_follow_the_model_and_the_seed():
    model = ecga.learn_model([[1, 0, 1], [1, 0, 0], [1, 0, 1], [1, 0, 0], [0, 1, 1], [0, 1, 0]] * 9)
    rows = model.sample(30_000, rng=1)
    assert (rows.dtype, rows.shape) == (bool, (30_000, 3))
    assert (rows[:, 0] != rows[:, 1]).all()
    np.testing.assert_allclose(rows.mean(axis=0), [2 / 3, 1 / 3, 1 / 2], atol=0.01)
    assert np.array_equal(rows, model.sample(30_000, rng=np.random.default_rng(1)))
    assert not np.array_equal(rows, model.sample(30_000, rng=2))
    assert model.sample(0).shape == (0, 3)


@pytest.mark.parametrize("convert", [np.asfortranarray, np.float32, np.uint8, lambda rows: np.bool_(rows)[::-1]])
def test_any_layout_and_numeric_type_will_do(convert):
    assert ecga.learn_model(convert(SLIDES)).groups == [[0, 2], [1], [3]]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: ecga.learn_model([0, 1]), ValueError, "rows must be a 2-D"),
        (lambda: ecga.learn_model(np.zeros((0, 3))), ValueError, "at least one row"),
        (lambda: ecga.learn_model([[0, 1], [1]]), ValueError, "same length"),
        (lambda: ecga.learn_model([[0, 2]]), ValueError, "zeros and ones"),
        (lambda: ecga.learn_model([[0, np.nan]]), ValueError, "zeros and ones"),
        (lambda: ecga.learn_model([["0"]]), TypeError, "rows must hold"),
        (lambda: ecga.learn_model(np.zeros((2, 20_001))), ValueError, "at most 20000 bits"),
        (lambda: ecga.learn_model(np.broadcast_to(True, (10**6, 10**6))), ValueError, "rows times bits"),
        (lambda: ecga.mdl(SLIDES, [[0, 1], [2]]), ValueError, "3 is missing"),
        (lambda: ecga.mdl(SLIDES, [[0, 1], [1, 2, 3]]), ValueError, "1 occurs twice"),
        (lambda: ecga.mdl(SLIDES, [[0, 1, 2, 3], []]), ValueError, "none may be empty"),
        (lambda: ecga.mdl(SLIDES, [[0, 1, 2, -1]]), ValueError, "groups must be from 0 to 3"),
        (lambda: ecga.mdl(SLIDES, [0, 1, 2, 3]), TypeError, "groups must be lists"),
        (lambda: ecga.learn_model(SLIDES).sample(-1), ValueError, "n must be"),
        (lambda: ecga.learn_model(np.eye(200)).sample(10**7), ValueError, "samples times bits"),
        (lambda: ecga.set_threads(0), ValueError, "number of threads"),
        (lambda: ecga.set_threads("2"), TypeError, "number of threads"),
    ],
)
def test_bad_arguments_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_runs_do_not_depend_on_the_kernel_or_the_threads():
    script = """
import sys, ecga
ecga.set_threads(int(sys.argv[1]))
print(ecga._core.kernel())
for name in "dcga1", "ecga-niching", "ecga-rtr", "ecga-srtr":
    trace = ecga.simulate(ecga.problems.dynamic_trap(5, 54, cycle=2), name, generations=3, rng=0)
    print(trace.best, trace.diversity.tolist(), trace.linkage)
"""
    outputs = []
    for kernel, threads in [("portable", "1"), ("avx2", "3"), ("", "2")]:
        environment = os.environ | {"ECGA_KERNEL": kernel}
        outputs.append(subprocess.check_output([sys.executable, "-c", script, threads], env=environment, text=True))
    assert outputs[0].startswith("portable\n")
    assert len({output.split("\n", 1)[1] for output in outputs}) == 1
