"""The exact model on categorical variables, at any scale, and beside points that have no value."""

from itertools import count

import numpy as np
import pytest
from boxes import Chain, Tables, Traps, cost, tracker

import ecga


@pytest.mark.parametrize(("levels", "size", "step"), [(5, 2, 1), (8, 2, 1), (3, 3, 3), (4, 3, 1), (8, 3, 3)])
def test_categorical_terms_cost_about_their_entries_to_learn_and_to_repair(levels, size, step):
    box = Chain(12, levels, size, step)
    opt = tracker(box.space)
    assert cost(opt, box, box.optimum, 5000) <= 300 + 2 * box.tables.size
    opt.run(box, max_evals=2000)
    for table in range(3):
        box.tables[table] = box.rng.random(levels**size)
        opt.notify_change()
        assert cost(opt, box, box.optimum, 2000) <= 60 + 1.3 * levels**size
        opt.run(box, max_evals=1200)


def test_the_moved_peaks_of_categorical_traps_are_located_in_a_few_evaluations():
    rng, scores = np.random.default_rng(0), np.array([2, 1, 0, 3])
    peak, opt = rng.integers(5, size=24), tracker(ecga.Categorical(range(5), size=24))

    def traps(x):
        return scores[(x == peak).reshape(-1, 3).sum(axis=1)].sum()

    assert opt.run(traps, max_evals=7000).fun == 24
    for _ in range(3):
        peak[rng.choice(24, 3, replace=False)] = rng.integers(5, size=3)
        opt.notify_change()
        assert cost(opt, traps, 24, 1000) <= 50
        opt.run(traps, max_evals=1000)


def test_conditional_variables_are_modelled_without_a_repeated_point():
    box, seen = Chain(12, 4, 2, 1), []
    extra = box.rng.random((4, 4))

    def objective(point):
        seen.append((*point["x"], point["on"], point.get("more")))
        return box(point["x"]) + (extra[point["more"], point["x"][0]] - 0.5 if point["on"] else 0)

    space = {"x": box.space, "on": ecga.Categorical([0, 1]), "more": ecga.Categorical(range(4), when={"on": [1]})}
    result = ecga.maximize(objective, space, max_evals=1500, noisy=False, rng=0)
    assert len(set(seen)) == len(seen)
    assert result.fun == pytest.approx((box.optima() + (extra.max(axis=0) - 0.5).clip(0)).max())


def test_reals_beside_deceptive_bits_hold_up_neither():
    box, space = Traps(10), {"bits": ecga.Binary(50), "reals": ecga.Real(-1, 1, size=3)}
    result = tracker(space).run(lambda x: box(x["bits"]) - ((x["reals"] - 0.3) ** 2).sum(), max_evals=3000)
    assert result.fun > box.optimum - 1e-4


def spoiled(box, which, value):
    """The objective, except that the points that are the first to come at these counts always give `value`."""
    numbers = {}
    return lambda x: value if numbers.setdefault(x.tobytes(), len(numbers)) in which else box(x)


@pytest.mark.parametrize("value", [np.nan, -np.inf, -1e9, -1e300])
@pytest.mark.parametrize("which", [{0}, {400}, set(range(300, 1500, 60))], ids=["first", "one", "twenty"])
def test_points_that_have_no_value_cost_next_to_nothing(value, which):
    box = Tables(20)
    costs = [cost(tracker(80, rng=seed), spoiled(box, which, value), box.optimum, 3000) for seed in range(9)]
    # The optimum itself may be among those points.
    assert sorted(costs)[-2] <= 1500


@pytest.mark.parametrize("value", [np.nan, -np.inf, -1e9])
@pytest.mark.parametrize("bits", [1, 2])
def test_a_region_that_has_no_value_costs_little(value, bits):
    box = Traps(20)
    region = box.groups[:bits, 0]
    assert cost(tracker(100), lambda x: value if (x != box.peak)[region].all() else box(x), box.optimum, 6000) <= 2500


@pytest.mark.parametrize("length", [10, 1000])
def test_an_outage_in_a_repair_costs_no_model(length):
    box, opt = Tables(30), tracker(120)
    opt.run(box, max_evals=3000)
    box.tables[:3] = box.rng.random((3, 16))
    opt.notify_change()
    opt.run(box, max_evals=20)
    opt.run(lambda x: np.nan, max_evals=length)
    assert cost(opt, box, box.optimum, 2000) <= 250
    assert opt.run(box, max_evals=600).linkage == sorted(np.sort(box.groups).tolist())


@pytest.mark.parametrize("factor", [1e-12, 3, 1e12])
@pytest.mark.parametrize("rounded", [float, np.float32])
def test_new_units_after_a_change_do_not_have_every_term_measured_again(factor, rounded):
    box, opt = Tables(60), tracker(240)
    opt.run(lambda x: rounded(box(x)), max_evals=5000)
    box.tables[:2] = box.rng.random((2, 16))
    opt.notify_change()
    assert box(opt.run(lambda x: rounded(factor * box(x)), max_evals=300).x) == pytest.approx(box.optimum)


def test_a_new_transform_after_a_change_is_fitted():
    box, opt = Tables(20), tracker(80)
    opt.run(box, max_evals=3000)
    box.tables[:5] = box.rng.random((5, 16))
    opt.notify_change()
    result = opt.run(lambda x: np.exp(box(x) / 5), max_evals=3000)
    assert (box(result.x), result.linkage) == (pytest.approx(box.optimum), sorted(np.sort(box.groups).tolist()))


def test_a_level_that_creeps_costs_next_to_nothing():
    box, clock = Traps(20), count()
    assert box(tracker(100).run(lambda x: box(x) + 1e-9 * next(clock), max_evals=2000).x) == box.optimum


@pytest.mark.parametrize("seed", range(3))
def test_copies_of_one_term_that_change_alike_are_not_taken_for_new_units(seed):
    opt, powers = tracker(80, rng=seed), 1 << np.arange(8)

    def bowl(centre):
        return lambda x: -((x.reshape(10, 8) @ powers - centre) ** 2).sum()

    assert opt.run(bowl(127.5), max_evals=4000).fun == -2.5
    for centre in (120.5, 113.5, 106.5):
        opt.notify_change()
        assert cost(opt, bowl(centre), -2.5, 1000) <= 220
        opt.run(bowl(centre), max_evals=1500)
