import math
import pickle

import numpy as np
import pytest
from subjects import POPULATION, Log, drive, each_kind, ones, optimizer, small


def test_nothing_is_recommended_before_an_evaluation():
    result = optimizer().result()
    assert (result.x, result.success, result.nfev) == (None, False, 0)
    assert math.isnan(result.fun)


def test_a_generation_ends_with_empty_batches_until_it_is_told():
    opt = optimizer(small("ecga"), detect=False)
    whole, empty = opt.ask(10**15), opt.ask(8)
    assert (whole.x.shape, empty.x.shape) == ((POPULATION, 24), (0, 24))
    opt.tell(empty, [])
    opt.tell(whole, ones(whole.x))
    assert len(opt.ask()) == POPULATION


def test_a_batch_told_twice_is_an_error():
    opt = optimizer()
    batch = opt.ask(1)
    opt.tell(pickle.loads(pickle.dumps(batch)), [1.0])
    with pytest.raises(ValueError, match="already told"):
        opt.tell(batch, [2.0])
    assert (opt.result().nfev, opt.result().fun) == (1, 1.0)


def test_another_optimisers_batch_is_refused():
    mine, other = optimizer(rng=0), optimizer(rng=1)
    mine.ask(1)
    with pytest.raises(ValueError, match="not asked of this optimizer"):
        mine.tell(other.ask(1), [1.0])


@pytest.mark.parametrize(
    ("values", "constraints", "error", "message"),
    [
        ([1, 2], None, ValueError, r"shape \(3,\), not an array of shape \(2,\)"),
        (np.ones((3, 1)), None, ValueError, r"shape \(3,\)"),
        (1.0, None, ValueError, "not a single number"),
        ([1, None, 3], None, TypeError, "one real number for each row"),
        (["1", "2", "3"], None, TypeError, "one real number for each row"),
        ([1j, 2, 3], None, TypeError, "one real number for each row"),
        ([1, 2, 3], [0, 0], ValueError, r"constraints .* \(3, m\)"),
        ([1, 2, 3], [True, True, False], TypeError, "not True or False"),
    ],
)
def test_a_refused_tell_can_be_repeated(values, constraints, error, message):
    opt = optimizer(small("ecga"))
    batch = opt.ask(3)
    with pytest.raises(error, match=message):
        opt.tell(batch, values, constraints)
    opt.tell(batch, [1, 2, 3])
    assert (opt.result().nfev, opt.result().fun) == (3, 3)


@pytest.mark.parametrize(
    "values",
    [(1, 5, 2), np.float32([1, 5, 2]), np.uint8([1, 5, 2]), np.array([2.0, 5, 1])[::-1], np.array([1, 5, 2], ">f8")],
)
def test_values_come_in_any_numeric_form(values):
    opt = optimizer(small("ecga"))
    batch = opt.ask(3)
    opt.tell(batch, values, np.asfortranarray([[0.0, 0], [0, -1], [1, 1]]))
    assert (opt.result().fun, opt.result().x.tolist()) == (5, batch.x[1].tolist())


def test_changing_a_batch_harms_nothing():
    opt = optimizer()
    batch = opt.ask(1)
    asked = batch.x.copy()
    batch.x ^= True
    opt.tell(batch, [1])
    assert np.array_equal(opt.result().x, asked[0])


@each_kind
def test_abandoned_rows_do_not_stall_the_search(algorithm):
    opt = optimizer(algorithm)
    drive(opt, lambda x: np.full(len(x), np.nan), 20, 8)
    assert (opt.result().x, opt.result().n_failed) == (None, opt.result().nfev)
    assert opt.run(ones, max_evals=2000).fun >= 22


@each_kind
def test_run_evaluates_what_is_outstanding_and_a_late_tell_is_counted(algorithm):
    opt, log = optimizer(algorithm), Log(ones)
    batch = opt.ask(4)
    opt.run(log, max_evals=100)
    assert log.rows[: len(batch)] == [row.tobytes() for row in batch.x]
    opt.tell(batch, ones(batch.x))
    assert opt.result().nfev == 100 + len(batch)
    with pytest.raises(ValueError, match="already told"):
        opt.tell(batch, ones(batch.x))
