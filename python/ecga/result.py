"""What an optimiser hands out: batches to evaluate, and results."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True, eq=False)
class Result:
    """The recommendation at one moment, and the work behind it.

    Attributes:
        x: The recommended point, decoded as the objective gets it; `None` until an evaluation has succeeded.
        fun: Its value, estimated if the objective is noisy. NaN from a change until `x` is evaluated again.
        success: `x` is feasible, `fun` is current, and a run that was given a `target` has reached it.
        message: Why the run stopped, and what is wrong if `success` is false.
        nfev: Evaluations in the optimiser's life, change probes included.
        nit: Generations completed; for the tracker, improvements.
        maxcv: The largest constraint violation at `x`; 0 if it is feasible.
        linkage: The groups of variables found to interact, by index, or by name in a dict of variables.
        changes: The value of `nfev` at each change that was noticed or notified; the latest 10,000.
        n_failed: Evaluations that returned NaN.
    """

    x: Any
    fun: float
    success: bool
    message: str
    nfev: int
    nit: int
    maxcv: float
    linkage: list[list[Any]] = field(repr=False)
    changes: list[int] = field(repr=False)
    n_failed: int


@dataclass(eq=False, slots=True)
class Batch:
    """Candidates from `Optimizer.ask`, to be given back to `Optimizer.tell` with their values. It pickles.

    Attributes:
        x: A 2-D `bool` array with a candidate in each row, or a list of decoded candidates. It is yours to change.
    """

    _ticket: tuple[int, int] | None = field(repr=False)
    x: Any

    def __len__(self) -> int:
        return len(self.x)
