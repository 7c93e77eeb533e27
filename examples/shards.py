"""Keeps shards well placed as they come and go, and moves one only where that pays."""

import itertools

import numpy as np

import ecga

MACHINES = ["north", "east", "south", "west"]
SHARDS = 20
MOVE_COST = 0.5  # in milliseconds, as the latency is
ROUNDS = 8
EVALUATIONS_PER_ROUND = 80


class Cluster:
    """A simulation. Each shard has a load, and one partner that it is best kept with."""

    def __init__(self, seed: int) -> None:
        self.rng, self.noise = np.random.default_rng(seed).spawn(2)
        self.names = (f"shard-{number}" for number in itertools.count())
        self.load: dict[str, float] = {}
        self.partner: dict[str, str] = {}
        self.fill()

    def fill(self) -> None:
        for name in itertools.islice(self.names, SHARDS - len(self.load)):
            self.load[name] = self.rng.lognormal(0, 0.6)
            self.partner[name] = str(self.rng.choice(list(self.load)))

    def turn_over(self) -> None:
        """Two shards go, two come, and the other loads drift."""
        gone = self.rng.choice(list(self.load), 2, replace=False)
        self.load = {name: load * self.rng.lognormal(0, 0.1) for name, load in self.load.items() if name not in gone}
        self.fill()

    def space(self) -> dict[str, ecga.Categorical]:
        return dict.fromkeys(self.load, ecga.Categorical(MACHINES))

    def latency(self, host: dict[str, str]) -> float:
        busy = [sum(load for name, load in self.load.items() if host[name] == machine) for machine in MACHINES]
        apart = sum(host.get(self.partner[name], host[name]) != host[name] for name in self.load)
        return 10 + float(np.var(busy)) + apart

    def measure(self, host: dict[str, str]) -> float:
        return self.latency(host) * self.noise.lognormal(0, 0.02)


def place(cluster: Cluster, optimizer: ecga.Optimizer, deployed: dict[str, str]) -> dict[str, str]:
    """One round's search. A new shard has no place yet, so any is free."""
    optimizer.set_space(cluster.space())
    staying = {name: machine for name, machine in deployed.items() if name in cluster.load}
    if staying:
        optimizer.stay_near(optimizer.result().x | staying, cost=dict.fromkeys(staying, MOVE_COST))
    return optimizer.run(cluster.measure, max_evals=EVALUATIONS_PER_ROUND).x


def moves(deployed: dict[str, str], host: dict[str, str]) -> int:
    return sum(deployed.get(name, machine) != machine for name, machine in host.items())


if __name__ == "__main__":
    cluster, deployed = Cluster(seed=0), {}
    optimizer = ecga.Optimizer(cluster.space(), direction="minimize", rng=0)
    for _ in range(ROUNDS):
        before, deployed = deployed, place(cluster, optimizer, deployed)
        print(f"{cluster.latency(deployed):.1f} ms after {moves(before, deployed)} moves")
        cluster.turn_over()
