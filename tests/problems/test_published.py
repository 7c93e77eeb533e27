import numpy as np
import pytest

from ecga import problems


def by_ones(problem):
    """The values of 0, 1, 2, ... leading ones."""
    return problem(np.tri(problem.n_bits + 1, problem.n_bits, -1)).tolist()


def test_the_dynamic_trap_swaps_its_optimum_and_attractor():
    trap = problems.dynamic_trap(k=5, blocks=1, cycle=10)
    assert by_ones(trap.at(1)) == [5, 3.75, 2.5, 1.25, 0, 6]
    assert by_ones(trap.at(0)) == by_ones(trap.at(2)) == by_ones(trap.at(1))[::-1]
    assert problems.dynamic_trap().at(7).optimum == 120
    assert not callable(trap)


def test_the_modified_trap_has_attractors_that_are_no_complements():
    trap = problems.modified_trap(1, 5)
    assert (by_ones(trap.at(0)), by_ones(trap.at(1))) == ([5, 0, 0, 4, 0], [0, 4, 0, 0, 5])
    assert by_ones(problems.modified_trap(1, 5, even=[5, 0, 2, 4, 0]).at(0)) == [5, 0, 2, 4, 0]


def test_the_switching_trap_changes_its_linkage():
    even, odd = map(problems.switching_trap(12, 5).at, (0, 1))
    assert even.linkage == [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11]]
    assert odd.linkage == [[0, 1, 2], [3, 4, 5], [6, 7, 8], [9, 10, 11]]
    assert (by_ones(even)[:5], by_ones(odd)[:4]) == ([15, 10, 10, 14, 10], [0, 3, 0, 4])
    assert (even.optimum, odd.optimum) == (15, odd(np.ones(12))) == (15, 16)
    with pytest.raises(ValueError, match="length must be a multiple of both 4 and 3, not 20"):
        problems.switching_trap(20, 5)


@pytest.mark.parametrize("epoch", [0, 1, 19, 45])
def test_the_parabola_moves_by_one_and_its_optimum_is_the_best_grid_point(epoch):
    parabola, grid = problems.moving_parabola(10).at(epoch), -40 + 80 * np.arange(1024) / 1023
    rows = np.tile(np.arange(1024)[:, None] >> np.arange(9, -1, -1) & 1, 10)
    assert parabola(rows) == pytest.approx(10 * (grid + epoch) ** 2)
    assert parabola.optimum == pytest.approx(parabola(rows).min(), rel=1e-14)
    assert (parabola.n_bits, parabola.direction) == (100, "minimize")
