"""The first two examples, against pymoo's GA with hand-written change detection, at equal evaluations.

Neither is told of a change. After every evaluation, the point that each recommends is scored on the true problem of
that moment. The GA re-evaluates its best point after each generation; if the answer differs, it re-evaluates its
population and replaces a fifth with random points.
"""

import argparse
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from pymoo.algorithms.soo.nonconvex.ga import GA
from pymoo.core.evaluator import Evaluator
from pymoo.core.population import Population
from pymoo.core.problem import Problem
from pymoo.core.termination import NoTermination
from pymoo.operators.crossover.ux import UniformCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling
from pymoo.problems.static import StaticProblem

import ecga

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import feature_selection
import knapsack

EPOCHS = 8
Row = np.ndarray


class SpentError(Exception):
    pass


@dataclass
class World:
    """A minimised problem that changes at irregular times, and scores what is recommended after the first epoch."""

    bits: int
    cost: Callable[[Row], float]
    excess: Callable[[Row], float]
    change: Callable[[], None]
    floor: Callable[[], float]
    ends: list[int]
    spent: int = 0
    scores: list[float] = field(default_factory=list)  # NaN where the recommendation was infeasible
    recommend: Callable[[], Row | None] = lambda: None

    def __call__(self, x: Row) -> float:
        if self.spent > self.ends[0]:
            best = self.recommend()
            if best.tobytes() not in self.known:
                self.known[best.tobytes()] = self.cost(best) - self.lowest if self.excess(best) <= 0 else np.nan
            self.scores.append(self.known[best.tobytes()])
        if self.spent == self.ends[-1]:
            raise SpentError
        if self.spent in self.ends:
            self.change()
            self.lowest, self.known = self.floor(), {}
        self.spent += 1
        return self.cost(x)


def ends(period: int, seed: int) -> list[int]:
    return np.random.default_rng([seed, 1]).integers(period // 2, 3 * period // 2, EPOCHS).cumsum().tolist()


def features(seed: int) -> World:
    data = feature_selection.Validation(seed)
    return World(30, data.error, feature_selection.too_many, data.drift, lambda: 0.0, ends(1000, seed))


def packing(seed: int) -> World:
    sack = knapsack.Knapsack(seed)

    def floor() -> float:
        return -ecga.problems.knapsack(sack.profits, sack.weights, sack.capacity).optimum

    return World(knapsack.ITEMS, lambda x: -sack.profit(x), sack.overweight, sack.resize, floor, ends(2000, seed))


def run_ecga(world: World, seed: int) -> None:
    optimizer = ecga.Optimizer(world.bits, direction="minimize", rng=seed)
    world.recommend = lambda: optimizer.result().x
    optimizer.run(world, constraints=world.excess, target=-np.inf)


def run_pymoo(world: World, seed: int, size: int) -> None:
    problem, rng = Problem(n_var=world.bits, n_obj=1, n_ieq_constr=1, vtype=bool), np.random.default_rng(seed)
    ga = GA(size, BinaryRandomSampling(), crossover=UniformCrossover(), mutation=BitflipMutation())
    ga.setup(problem, termination=NoTermination(), seed=seed)
    best: tuple[tuple[float, float], Row] = ((np.inf, np.inf), np.zeros(world.bits, bool))
    world.recommend = lambda: best[1]

    def measure(x: Row) -> tuple[float, float]:
        cost = world(x)
        return max(world.excess(x), 0), cost

    def evaluate(population: Population) -> Population:
        nonlocal best
        outcomes = []
        for x in population.get("X").astype(bool):
            outcomes.append(measure(x))
            best = min(best, (outcomes[-1], x), key=lambda pair: pair[0])
        excess, cost = np.array(outcomes).T[:, :, None]
        return Evaluator().eval(StaticProblem(problem, F=cost, G=excess), population)

    while True:
        ga.tell(evaluate(ga.ask()))
        if (now := measure(best[1])) != best[0]:
            best, rows = (now, best[1]), ga.pop.get("X")
            rows[-size // 5 :] = rng.random((size // 5, world.bits)) < 0.5
            ga.pop = ga.survival.do(problem, evaluate(Population.new(X=rows)), n_survive=size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    seeds = range(parser.parse_args().runs)
    solvers = {"ecga": run_ecga} | {f"pymoo GA, {n}": lambda *given, n=n: run_pymoo(*given, n) for n in (20, 50, 100)}
    for title, make in (
        ("Feature selection: held-out error", features),
        ("Knapsack: profit below the optimum", packing),
    ):
        print(f"{title}\n{'':16}{'mean':>10}{'std. error':>12}{'infeasible':>12}")
        for name, solve in solvers.items():
            worlds = [make(seed) for seed in seeds]
            for seed, world in zip(seeds, worlds, strict=True):
                with suppress(SpentError):
                    solve(world, seed)
            means = [np.nanmean(world.scores) for world in worlds]
            infeasible = np.mean([np.isnan(world.scores).mean() for world in worlds])
            error = np.std(means, ddof=1) / len(means) ** 0.5
            print(f"{name:16}{np.mean(means):10.4f}{error:12.4f}{infeasible:12.1%}", flush=True)


if __name__ == "__main__":
    main()
