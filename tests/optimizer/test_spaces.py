import copy
import sys
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from subjects import each_kind, every_algorithm, optimizer, small

import ecga
from ecga import Binary, Categorical, Integer, Real

MODELS = [object(), [1, 2], None]
SPACE = {
    "depth": Integer(-3, 9),
    "rate": Real(0.1, 0.7, 6),
    "model": Categorical(MODELS),
    "on": Binary(),
    "use": Binary(3),
}
BEST = {"depth": 7, "rate": 0.7, "model": MODELS[1], "on": True, "use": [1, 0, 1]}


def score(x):
    return -abs(x["depth"] - 7) + x["rate"] + (x["model"] is MODELS[1]) + x["on"] + (x["use"] == [1, 0, 1]).sum()


def sample(variable, count=4000):
    return ecga.Optimizer(variable, direction="maximize", algorithm="ecga", rng=0).ask(count).x


@every_algorithm
def test_the_objective_and_the_result_get_values_of_the_declared_types(algorithm):
    seen = []
    result = ecga.maximize(lambda x: seen.append(x) or score(x), SPACE, algorithm=algorithm, max_evals=1500, rng=0)
    for x in [*seen, result.x]:
        assert [type(x[name]) for name in ("depth", "rate", "on", "use")] == [int, float, bool, np.ndarray]
        assert -3 <= x["depth"] <= 9
        assert 0.1 <= x["rate"] <= 0.7
        assert any(x["model"] is model for model in MODELS)
    assert result.fun == score(result.x) == max(map(score, seen))


@given(st.integers(-(2**63), 2**63 - 1), st.integers(-(2**63), 2**63 - 1), st.data())
def test_integers_stay_inside_and_start_where_asked(a, b, data):
    low, high = sorted((a, b))
    start = data.draw(st.integers(low, high))
    values = optimizer(small("ecga"), Integer(low, high), x0=start).ask(30).x
    assert values[0] == start
    assert all(low <= value <= high for value in values)


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2, unique=True), st.integers(1, 52)
)
def test_reals_stay_inside_and_reach_both_ends(ends, bits):
    low, high = sorted(ends)
    values = optimizer(small("ecga"), Real(low, high, bits), x0=[low, high]).ask(30).x
    assert values[:2] == [low, high]
    assert all(low <= value <= high for value in values)


def test_random_integers_are_centred_and_none_is_over_twice_as_likely():
    counts = Counter(sample(Integer(10, 19)))
    assert sorted(counts) == list(range(10, 20))
    assert max(counts.values()) < 2.5 * min(counts.values())
    assert np.mean(sample(Integer(0, 600))) == pytest.approx(300, abs=10)


def test_the_tracker_finds_the_best_of_a_mixed_space():
    assert ecga.maximize(score, SPACE, max_evals=500, rng=0).fun == score(BEST | {"use": np.array(BEST["use"])})


def test_the_tracker_finds_exact_values_in_wide_ranges():
    space = {f"n{i}": Integer(0, 100_000) for i in range(4)} | {"r": Real(-5, 5, 20)}
    wanted = [0, 15_535, 65_536, 99_999, 1.234]
    result = ecga.minimize(
        lambda x: np.abs(np.subtract(list(x.values()), wanted)).sum(), space, max_evals=10_000, rng=0
    )
    assert list(result.x.values()) == pytest.approx(wanted, abs=1e-5)


@pytest.mark.parametrize("algorithm", ["tracker", ecga.ECGA(population_size=1000, tournament_size=4)])
def test_linkage_is_reported_by_name(algorithm):
    space = {name: Integer(0, 3) for name in "abc"} | {"d": Integer(0, 255)}

    def objective(x):
        return (4 if x["a"] == x["c"] else 0) + x["b"] + x["d"] / 100

    linkage = ecga.maximize(objective, space, algorithm=algorithm, max_evals=1000, rng=0).linkage
    assert [group for group in linkage if len(group) > 1] == [["a", "c"]]


@each_kind
def test_starting_points_are_one_or_many(algorithm):
    assert optimizer(algorithm, SPACE, x0=BEST).run(score, max_evals=1).fun == 5.7
    assert optimizer(algorithm, SPACE, x0=[BEST | {"depth": 0}, BEST]).run(score, max_evals=2).x["depth"] == 7


def test_a_batch_of_named_variables_has_rows_and_columns():
    x = optimizer(small("ecga"), SPACE).ask(5).x
    assert x["depth"].tolist() == [row["depth"] for row in x]
    assert x["use"].shape == (5, 3)
    assert all(model is row["model"] for model, row in zip(x["model"], x, strict=True))


def test_a_copy_hands_out_the_original_categories():
    assert copy.deepcopy(optimizer(space=SPACE, x0=BEST)).ask(1).x[0]["model"] is MODELS[1]


def test_equal_categories_of_different_types_are_told_apart():
    assert type(optimizer(space=Categorical([1, 1.0, True]), x0=float(1)).ask(1).x[0]) is float


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Binary(0), ValueError, "number of bits"),
        (lambda: Integer(3, 2), ValueError, "high must be at least 3"),
        (lambda: Integer(0, 1.5), TypeError, "high"),
        (lambda: Integer(0, 2**63), ValueError, "high"),
        (lambda: Real(1, 1), ValueError, "high must be above low"),
        (lambda: Real(0, np.inf), ValueError, "finite"),
        (lambda: Real(0, int(sys.float_info.max) * 2), ValueError, "finite"),
        (lambda: Real(0, 1, 53), ValueError, "bits must be from 1 to 52"),
        (lambda: Categorical([]), ValueError, "at least one"),
        (lambda: Categorical("abc"), TypeError, "choices"),
        (lambda: Categorical({"a", "b"}), TypeError, "ordered"),
        (lambda: optimizer(space={}), ValueError, "at least one variable"),
        (lambda: optimizer(space={"a": (0, 1)}), TypeError, r"space\['a'\]"),
        (lambda: optimizer(space={"a": Binary(10**6), "b": Binary()}), ValueError, "1,000,000"),
        (lambda: optimizer(space=3, x0=[1, 0]), ValueError, r"x0 must be 3 zeros and ones"),
        (lambda: optimizer(space=3, x0=[1, 0, 2]), ValueError, "x0 .* other values"),
        (lambda: optimizer(space=SPACE, x0={"depth": 1}), ValueError, "x0 must be a dict with the keys"),
        (lambda: optimizer(space=SPACE, x0=BEST | {"depth": 10}), ValueError, r"x0\['depth'\] must be from -3 to 9"),
        (lambda: optimizer(space=SPACE, x0=BEST | {"rate": 0.8}), ValueError, r"x0\['rate'\]"),
        (lambda: optimizer(space=SPACE, x0=BEST | {"model": "svm"}), ValueError, r"x0\['model'\] must be one of"),
    ],
)
def test_a_bad_space_or_start_is_named(make, error, message):
    with pytest.raises(error, match=message):
        make()
