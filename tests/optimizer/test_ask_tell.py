import copy
import math
import pickle

import numpy as np
import pytest
from subjects import POPULATION, Log, drive, each_kind, ones, optimizer, small, summary

import ecga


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


class Opaque:
    """Equal only to itself."""


NAMED = {
    "depth": ecga.Integer(1, 9),
    "use": ecga.Binary(4),
    "layers": ecga.Categorical([[8], [16, 8]]),
    "thing": ecga.Categorical([Opaque(), Opaque()]),
}


@pytest.mark.parametrize(
    ("space", "edit"),
    [
        (70, lambda x: x.__setitem__((1, 69), ~x[1, 69])),
        (NAMED, lambda x: x[1].update(depth=10)),
        (NAMED, lambda x: x[1].pop("depth")),
        (NAMED, lambda x: np.logical_not(x[1]["use"], out=x[1]["use"])),
        (NAMED, lambda x: x[1].update(layers=[16])),
        (ecga.Real(0, 1), lambda x: x.__setitem__(1, 2.0)),
    ],
)
def test_an_edited_candidate_takes_no_value(space, edit):
    opt = optimizer(space=space)
    batch = pickle.loads(pickle.dumps(opt.ask(2)))
    edit(batch.x)
    with pytest.raises(ValueError, match=r"batch.x\[1\] was edited.*observe"):
        opt.tell(batch, [1, 2])
    assert opt.result().nfev == 0
    opt.tell(batch, [1, np.nan])
    assert opt.result().fun == 1


def test_another_form_of_the_same_candidates_is_no_edit():
    opt = optimizer()
    batch = opt.ask(2)
    batch.x = np.asfortranarray(batch.x, int)
    opt.tell(batch, [1, 2])
    assert opt.result().fun == 2


@each_kind
@pytest.mark.parametrize("space", [24, {"a": ecga.Integer(0, 999), "b": ecga.Binary(20)}])
def test_a_batch_is_told_in_parts_across_a_checkpoint(algorithm, space):
    opt = optimizer(algorithm, space)
    batch = opt.ask(6)
    opt.tell(batch[[4, 1]], [9, 1])
    assert repr(opt.result().x) == repr(batch[4]) == repr(list(batch)[4])
    opt = pickle.loads(pickle.dumps(opt))
    for again in (batch, batch[:2], batch[[0, 0]]):
        with pytest.raises(ValueError, match="already told"):
            opt.tell(again, np.zeros(len(again)))
    opt.tell(batch[2:][:2], [2, 30])
    assert (repr(opt.result().x), opt.result().nfev) == (repr(batch[3]), 4)
    seen = []
    opt.run(lambda x: seen.append(repr(x)) or 0, max_evals=2)
    assert seen == [repr(batch[0]), repr(batch[5])]
    opt.tell(batch[5:], [0])
    opt.tell(batch[:1], [0])
    assert opt.result().nfev == 8


def test_another_optimisers_batch_is_refused_after_a_run():
    mine, other = optimizer(rng=0), optimizer(rng=1)
    mine.ask(1)
    mine.run(ones, max_evals=5)
    with pytest.raises(ValueError, match="not asked of this optimizer"):
        mine.tell(other.ask(1), [1.0])


@pytest.mark.parametrize(
    ("values", "constraints"),
    [
        (np.ma.array([9, 1], mask=[True, False]), None),
        ([np.ma.masked, 1.0], None),
        ([9, 1], np.ma.array([[0.0, 0], [0, 0]], mask=[[0, 1], [0, 0]])),
        ([9, 1], [np.ma.array([0.0], mask=True), np.zeros(1)]),
        ([9, 1], ([np.ma.masked], [0])),
    ],
)
def test_a_masked_number_is_a_failure(values, constraints):
    opt = optimizer(small("ecga"))
    opt.tell(opt.ask(2), values, constraints)
    assert (opt.result().fun, opt.result().n_failed) == (1, 1)


def test_any_true_byte_is_true():
    cells = np.resize(np.array([2, 0, 128, 1], np.uint8), 72).view(bool)
    assert ecga.problems.onemax(72)(cells) == 54
    assert ecga.problems.onemax(72).flipped(cells)(np.zeros(72, bool)) == 54
    assert optimizer(space=72, x0=cells).ask(1).x.sum() == 54


def test_a_result_stays_as_it_was_however_late_it_is_read():
    problem = ecga.problems.trap(4, 6).shuffled(0)
    eager = [pickle.loads(pickle.dumps(result)) for result in optimizer().track(problem, every=7, max_evals=700)]
    opt, late, fresh = optimizer(), [], []
    for result in opt.track(problem, every=7, max_evals=700):
        late.append(result)
        fresh.append(copy.deepcopy(opt).result())
    opt.notify_change()
    assert list(map(summary, late)) == list(map(summary, eager)) == list(map(summary, fresh))
    assert late[0].linkage != late[-1].linkage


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


def test_a_name_as_a_batchs_index_is_pointed_to_its_candidates():
    batch = ecga.Optimizer({"threads": ecga.Integer(1, 9)}, direction="minimize").ask(1)
    with pytest.raises(TypeError, match=r"batch\[0\]\['threads'\]"):
        batch["threads"]
    assert batch.x["threads"].tolist() == [batch[0]["threads"]]
