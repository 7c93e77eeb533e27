"""The four changing problems of Abbass, Sastry and Goldberg (2004)."""

from functools import partial

from numpy.typing import ArrayLike

from ecga import _checks
from ecga.problems import arrays
from ecga.problems.arrays import MAX_BITS
from ecga.problems.decomposable import parabola, trap_table, unitation
from ecga.problems.dynamic import Cycle, DynamicProblem, by_epoch, cyclic
from ecga.problems.problem import Problem


def dynamic_trap(k: int = 5, blocks: int = 20, cycle: Cycle = 10) -> DynamicProblem:
    """Traps whose optimum is all zeros in even epochs and all ones in odd ones.

    Args:
        k: Bits in a block. A block scores `k + 1` at its optimum and `k` at its attractor.
        blocks: The number of blocks.
        cycle: Generations in an epoch, the generations at which changes come, or a `Clock`.
    """
    table = trap_table(k)
    return cyclic([unitation(table[::-1], blocks), unitation(table, blocks)], cycle, name=f"dynamic trap-{k} x{blocks}")


def modified_trap(
    blocks: int = 20, cycle: Cycle = 10, *, even: ArrayLike = (5, 0, 0, 4, 0), odd: ArrayLike = (0, 4, 0, 0, 5)
) -> DynamicProblem:
    """Traps whose attractors are not the complements of their optima.

    Args:
        blocks: The number of blocks.
        cycle: Generations in an epoch, the generations at which changes come, or a `Clock`.
        even: A block's score by its number of ones, in even epochs.
        odd: The same in odd epochs.
    """
    return cyclic([unitation(even, blocks), unitation(odd, blocks)], cycle, name=f"modified trap x{blocks}")


def switching_trap(
    length: int = 84, cycle: Cycle = 10, *, even: ArrayLike = (5, 0, 0, 4, 0), odd: ArrayLike = (0, 3, 0, 4)
) -> DynamicProblem:
    """Traps whose linkage changes: blocks of four bits in even epochs, and of three in odd ones.

    Args:
        length: The number of bits, a multiple of both block sizes.
        cycle: Generations in an epoch, the generations at which changes come, or a `Clock`.
        even: A block's score by its number of ones, in even epochs. Its length sets the block size.
        odd: The same in odd epochs.
    """
    n_bits = _checks.integer("length", length, 1, MAX_BITS)
    tables = arrays.floats("even", even, 1), arrays.floats("odd", odd, 1)
    sizes = [max(len(table) - 1, 1) for table in tables]
    if any(n_bits % size for size in sizes):
        raise ValueError(f"length must be a multiple of both {sizes[0]} and {sizes[1]}, not {n_bits}")
    environments = [unitation(table, n_bits // size) for table, size in zip(tables, sizes, strict=True)]
    return cyclic(environments, cycle, name=f"switching trap {n_bits}")


def moving_parabola(cycle: Cycle = 10, *, severity: float = 1.0, variables: int = 10, bits: int = 10) -> DynamicProblem:
    """Minimises the sum of `(x + severity * epoch) ** 2` over binary-coded variables on [-40, 40].

    Args:
        cycle: Generations in an epoch, the generations at which changes come, or a `Clock`.
        severity: How far the minimum moves along each variable at a change.
        variables: The number of variables.
        bits: Bits in a variable.
    """
    environment = partial(_shifted_parabola, _checks.number("severity", severity, finite=True), variables, bits)
    return by_epoch(environment, cycle, name="moving parabola")


def _shifted_parabola(severity: float, variables: int, bits: int, epoch: int) -> Problem:
    return parabola(severity * epoch, variables=variables, bits=bits)
