import pickle
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from subjects import ones, optimizer, summary

import ecga
from ecga import Binary, Categorical, Integer, Ordinal, Real

FIVE = Categorical(range(5))


def shards(numbers):
    return {str(number): FIVE for number in numbers}


def misplaced(x):
    return -sum(host != int(name) % 5 for name, host in x.items())


def solved(numbers=range(12), evaluations=300, **settings):
    opt = optimizer(space=shards(numbers), **settings)
    assert opt.run(misplaced, max_evals=evaluations).fun == 0
    return opt


def test_the_recommendation_is_matched_by_name_and_value():
    old = {
        "gone": Binary(),
        "host": Categorical(["a", "b", np.sin, [1]], size=3),
        "count": Integer(0, 100),
        "clipped": Integer(0, 100),
        "rate": Real(0, 1),
        "listed": Integer(0, 9),
        "use": Binary(4),
    }
    start = {
        "gone": 1,
        "host": ["b", [1], np.sin],
        "count": 40,
        "clipped": 3,
        "rate": 0.25,
        "listed": 8,
        "use": [1, 0, 1, 1],
    }
    new = {
        "use": Binary(3),
        "listed": Ordinal([2, 4, 8, 16]),
        "rate": Real(0.1, 10, log=True),
        "clipped": Integer(10, 20),
        "count": Integer(20, 200, step=10),
        "host": Categorical([[1], "c", np.sin, "b"], size=4),
        "fresh": Integer(7, 7),
    }
    opt = optimizer(space=old, x0=start)
    earlier = opt.run(lambda x: 1, max_evals=1)
    opt.set_space(new)
    result = opt.result()
    x = result.x | {"use": result.x["use"].tolist(), "host": result.x["host"][:3].tolist()}
    kept = {name: start[name] for name in ("listed", "count", "host")}
    assert x == kept | {"use": [1, 0, 1], "rate": pytest.approx(0.25, rel=1e-4), "clipped": 10, "fresh": 7}
    assert (opt.space, np.isnan(result.fun), result.changes, earlier.x["clipped"]) == (new, True, [1], 3)
    assert opt.run(lambda x: 2, max_evals=1).fun == 2


def test_plain_bits_grow_and_shrink():
    opt = optimizer(space=70)
    opt.run(ones, max_evals=300)
    for bits in (200, 3, 130):
        opt.set_space(bits)
        assert opt.run(ones, max_evals=4 * bits + 20).fun == bits


def test_conditions_come_and_go():
    space = {"kind": Categorical(["A", "b", "c"]), "depth": Integer(0, 9)}
    opt = optimizer(space=space, x0={"kind": "A", "depth": 9})
    opt.run(lambda x: 0, max_evals=1)
    opt.set_space(space | {"depth": Integer(0, 9, when={"kind": "c"})})
    assert opt.result().x == {"kind": "A"}
    assert opt.run(lambda x: x.get("depth", -1), max_evals=99).x == {"kind": "c", "depth": 9}
    opt.set_space({"kind": Categorical(["A"]), "depth": Integer(0, 9)})
    assert opt.result().x == {"kind": "A", "depth": 9}


def test_starting_points_that_are_still_to_come_are_kept():
    opt = optimizer(space=shards(range(2)), x0=[{"0": 1, "1": 2}, {"0": 3, "1": 4}, {"0": 2, "1": 0}])
    opt.set_space(shards(range(1, 3)))
    assert (opt.result().x, opt.ask(3).x["1"].tolist()) == (None, [2, 4, 0])


def test_the_same_space_again_changes_nothing():
    opt, twin = solved(), solved()
    batch = opt.ask(2), twin.ask(2)
    opt.set_space(shards(range(12)))
    for each, own in zip((opt, twin), batch, strict=True):
        each.tell(own, [misplaced(x) for x in own])
    assert (opt.result().fun, opt.result().changes, opt.ask(5).x) == (0, [], twin.ask(5).x)


def test_the_history_holds_only_what_was_measured():
    opt = optimizer(space={"host": Categorical(["a", "b", "c"]), "n": Integer(0, 9)})
    opt.run(lambda x: x["n"], max_evals=25)
    before = opt.history()
    opt.set_space({"host": Categorical(["c", "a", "d"]), "n": Integer(3, 12), "new": Real(0, 1)})
    opt.set_space({"host": Categorical(["c", "a", "b"]), "n": Integer(0, 12), "new": Real(0, 1)})
    after = opt.history()
    assert after["new"].isna().all()
    assert after["host"].dropna().to_dict() == before["host"][before["host"] != "b"].to_dict()
    assert after["n"].dropna().to_dict() == before["n"][before["n"] >= 3].to_dict()
    pd.testing.assert_series_equal(after["value"], before["value"])


def test_linkage_is_kept():
    def pairs(x):
        return sum(3 * (x[f"a{i}"] == x[f"b{i}"]) + x[f"a{i}"] for i in range(8) if f"b{i}" in x)

    space = {f"{side}{i}": Binary() for i in range(8) for side in "ab"}
    opt = optimizer(space=space)
    opt.run(pairs, max_evals=1000)
    opt.set_space({"z": FIVE} | dict(reversed(list(space.items())[2:])))
    linked = sorted(sorted(group) for group in opt.result().linkage if len(group) > 1)
    assert linked == [[f"a{i}", f"b{i}"] for i in range(1, 8)]


@pytest.mark.parametrize(("noise", "most"), [(0, 40), (0.2, 120)])
def test_new_variables_are_searched_first(noise, most):
    rng = np.random.default_rng(0)
    opt = optimizer(space=shards(range(40)), x0={str(number): number % 5 for number in range(40)})
    opt.run(lambda x: misplaced(x) + noise * rng.normal(), max_evals=400)
    opt.set_space(shards(range(4, 44)))
    assert misplaced(opt.run(lambda x: misplaced(x) + noise * rng.normal(), max_evals=most).x) == 0


def test_memory_is_flat_over_many_changes():
    opt, sizes = optimizer(ecga.Tracker(without=("bayesian",)), shards(range(10))), []
    for step in range(1, 301):
        opt.set_space(shards(range(step, step + 10)))
        opt.run(misplaced, max_evals=30)
        sizes += [len(pickle.dumps(opt))] if step % 150 == 0 else []
    assert sizes[1] < 1.1 * sizes[0]
    assert opt.result().fun == 0


def test_a_batch_of_the_old_space_is_counted_and_not_used():
    opt = solved()
    batch = opt.ask(3)
    opt.set_space(shards(range(2, 40)))
    opt = pickle.loads(pickle.dumps(opt))
    opt.tell(batch[:1], [99])
    opt.tell(batch[1:], [99, 99])
    assert (opt.result().nfev, opt.run(misplaced, max_evals=500).fun) == (303, 0)


@pytest.mark.parametrize(
    "keywords", [{}, {"batch_size": 7}, {"workers": ThreadPoolExecutor(2)}], ids=["alone", "batches", "workers"]
)
@pytest.mark.parametrize("caller", ["loop", "callback", "objective"])
def test_the_space_may_change_in_the_middle_of_a_run(caller, keywords):
    opt, sizes, once = solved(), [], threading.Lock()

    def change(where):
        if where == caller and len(sizes) >= 10 and once.acquire(blocking=False):
            opt.set_space(shards(range(2, 40)))
            sizes.append("changed")

    def objective(x):
        sizes.append(len(x))
        change("objective")
        return misplaced(x)

    keywords = keywords | {"callback": lambda _: change("callback"), "known_constraints": lambda x: x["4"] - 4}
    for result in opt.track(objective, every=50, max_evals=600, **keywords):
        assert len(result.x) == len(opt.space)
        change("loop")
    assert (result.fun, len(result.x), result.nfev, len(sizes)) == (0, 38, 900, 601)
    late = sizes[sizes.index("changed") :].count(12)
    assert late <= (4 if "workers" in keywords and caller != "loop" else 0)


def test_a_built_in_problem_refuses_a_space_that_changed_under_it():
    opt = optimizer(space=8)
    with pytest.raises(ValueError, match="space must be this problem's 8 bits"):
        opt.run(ecga.problems.tables([[i] for i in range(8)], [[0, 1]] * 8), callback=lambda _: opt.set_space(70))


def test_variables_that_were_never_deployed_move_freely():
    opt, deployed = solved(), {str(number): 0 for number in range(12)}
    opt.stay_near(deployed, cost=0.1, max_moves=2)
    opt.set_space(shards(range(1, 18)) | {"1": Categorical([1, 2])})

    def objective(x):
        assert sum(x[name] != 0 for name in list(deployed)[2:]) <= 2
        return misplaced(x)

    assert opt.run(objective, max_evals=500).fun == -6


def test_a_checkpoint_holds_the_new_space_and_resumes_exactly(tmp_path):
    opt = optimizer(space=24)
    opt.run(ones, max_evals=100)
    opt.set_space(40)
    opt.save(tmp_path / "state")
    with pytest.raises(ValueError, match="set_space"):
        ecga.Optimizer.load(tmp_path / "state", 24)
    loaded = ecga.Optimizer.load(tmp_path / "state")
    assert summary(loaded.run(ones, max_evals=30)) == summary(opt.run(ones, max_evals=30))


@pytest.mark.parametrize(
    ("algorithm", "space", "message"),
    [
        ("tracker", {}, "at least one variable"),
        ("tracker", {"a": Binary(when={"b": 1})}, "no variable"),
        (ecga.ECGA(population_size=40), 30, "published algorithms cannot use set_space"),
    ],
)
def test_a_refused_space_changes_nothing(algorithm, space, message):
    opt, twin = optimizer(algorithm), optimizer(algorithm)
    batches = opt.ask(3), twin.ask(3)
    with pytest.raises(ValueError, match=message):
        opt.set_space(space)
    for each, batch in zip((opt, twin), batches, strict=True):
        each.tell(batch, ones(batch.x))
    assert summary(opt.run(ones, max_evals=50)) == summary(twin.run(ones, max_evals=50))


def test_a_variable_may_not_take_the_name_of_a_context():
    opt = optimizer(space=shards(range(2)), context={"load": Real(0, 1)})
    with pytest.raises(ValueError, match="'load' is in both"):
        opt.set_space({"load": Binary()})
