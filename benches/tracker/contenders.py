"""The tracker, which is told nothing, and its peers, which are told of every change at no cost."""

from collections.abc import Callable
from functools import partial

import numpy as np
from world import World

import ecga

Contender = Callable[[World, int], None]


def tracker(world: World, seed: int, algorithm: ecga.Tracker | str = "tracker") -> None:
    optimizer = ecga.Optimizer(world.bits, direction="maximize", algorithm=algorithm, rng=seed)
    for length in world.lengths:
        world.recommend(optimizer.run(world, max_evals=length, batch=True).x)


def preset(world: World, seed: int, algorithm: ecga.ECGA | str) -> None:
    optimizer = ecga.Optimizer(
        world.bits, direction="maximize", algorithm=algorithm, detect=False, noisy=False, rng=seed
    )
    for length in world.lengths:
        optimizer.run(world, max_evals=length, batch=True)
        optimizer.notify_change()


def run_gomea(
    objective: Callable[[np.ndarray], float], bits: int, budget: int, seed: int, target: float = 1e300
) -> None:
    """Linkage-tree GOMEA with its defaults. It checks its budget late, so calls past that are not passed on."""
    import gomea

    calls = iter(range(budget))

    class Fitness(gomea.fitness.BBOFitnessFunctionDiscrete):
        def objective_function(self, _: int, genes: np.ndarray) -> float:
            return -1e300 if next(calls, None) is None else objective(np.array(genes, dtype=bool))

    fitness, model = Fitness(bits, value_to_reach=target), gomea.linkage.LinkageTree("MI", False)
    gomea.DiscreteGOMEA(
        fitness=fitness, linkage_model=model, random_seed=seed + 1, max_number_of_evaluations=budget
    ).run()


def gomea_restarted(world: World, seed: int) -> None:
    for epoch, length in enumerate(world.lengths):
        run_gomea(lambda x: world(x[None])[0], world.bits, length, seed * len(world.lengths) + epoch)


def pymoo_ga(world: World, seed: int) -> None:
    """A population of 100 that is evaluated again at each change, its worst fifth replaced at random."""
    from pymoo.algorithms.soo.nonconvex.ga import GA
    from pymoo.core.problem import Problem
    from pymoo.operators.crossover.ux import UniformCrossover
    from pymoo.operators.mutation.bitflip import BitflipMutation

    rng, problem = np.random.default_rng(seed), Problem(n_var=world.bits, xl=0, xu=1, vtype=bool)
    survivors = np.empty((0, world.bits), dtype=bool)
    for length in world.lengths:
        start = np.concatenate([survivors, rng.random((100 - len(survivors), world.bits)) < 0.5])
        ga = GA(100, start, crossover=UniformCrossover(), mutation=BitflipMutation(), eliminate_duplicates=False)
        ga.setup(problem, seed=int(rng.integers(2**31)))
        for left in range(length, 0, -100):
            offspring = ga.ask()[:left]
            ga.tell(infills=offspring.set("F", -world(offspring.get("X").astype(bool))[:, None]))
        survivors = ga.pop.get("X")[:80].astype(bool)


def one_plus_one(world: World, seed: int) -> None:
    """The (1+1) EA, flipping at least one bit."""
    rng = np.random.default_rng(seed)
    parent = rng.random((1, world.bits)) < 0.5
    for length in world.lengths:
        value = world(parent)[0]
        for _ in range(length - 1):
            while not (flips := rng.random(world.bits) < 1 / world.bits).any():
                pass
            if (child := world(parent ^ flips)[0]) >= value:
                parent, value = parent ^ flips, child


def iterated_search(world: World, seed: int) -> None:
    """Sweeps of single flips that accept ties, kicked when one gains nothing. It keeps its last ten epochs' bests."""
    rng = np.random.default_rng(seed)

    def search(best: np.ndarray, top: float, end: int) -> np.ndarray:
        here, value, gained, untried = best, top, True, []
        while world.spent < end:
            kick = not (untried or gained)
            if not untried:
                untried, gained = rng.permutation(world.bits).tolist(), False
            if kick:
                trial = best ^ (rng.random(world.bits) < rng.uniform(0.02, 0.25))
            else:
                trial = here ^ (np.arange(world.bits) == untried.pop())
            if (result := world(trial[None])[0]) >= value or kick:
                here, value, gained = trial, result, gained or result > value
            if value >= top:
                best, top = here, value
        return best

    memory = rng.random((1, world.bits)) < 0.5
    for length in world.lengths:
        end, values = world.spent + length, world(memory[: max(1, length // 10)])
        memory = np.vstack([search(memory[values.argmax()], values.max(), end), memory[:9]])


PEERS: dict[str, Contender] = {
    "gomea": gomea_restarted,
    "pymoo": pymoo_ga,
    "(1+1) EA": one_plus_one,
    "local search": iterated_search,
    "dcga1": partial(preset, algorithm=ecga.ECGA(population_size=500, tournament_size=8, on_change="last-model")),
    "ecga-rtr": partial(
        preset, algorithm=ecga.ECGA(population_size=500, tournament_size=8, variation="sample", replacement="rtr")
    ),
    "elitism-immigrants": partial(preset, algorithm="elitism-immigrants"),
}
