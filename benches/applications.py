"""Three programs of examples/, beside Optuna's TPE on a sliding window and random search with restarts.

All get the same number of evaluations. A figure is the mean true cost of what is recommended, with its standard error.
Each peer has the setting that did best, in hindsight. The compressor is timed, so run this on an idle machine.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import ecga

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("examples", "benches/jobs")]
import classifier
import compressor
import peers
import shards
from job import Job, Point
from play import Mode, play_peer, play_tracker
from table import row

Scores = dict[str, list[float]]  # for each solver, the cost with each of its settings
PEERS = ["TPE", "Random"]
CHECKS = 12


def compare(job: Job, truth: Callable[[Point, int], float], seed: int) -> Scores:
    times = np.linspace(job.budget // 10, job.budget - 1, CHECKS).astype(int).tolist()
    answers = {"Tracker": [play_tracker(job, seed, Mode(), times)[0]]}
    for peer in PEERS:
        solvers = (make(job.space, seed) for make in peers.settings(job.budget)[peer].values())
        answers[peer] = [each for solver in solvers for each in play_peer(job, seed, solver, times)]
    return {name: [np.mean(list(map(truth, each, times))) for each in series] for name, series in answers.items()}


def compression(seed: int) -> Scores:
    """Compressor: ms a block"""
    rng, kinds = np.random.default_rng(seed), np.repeat(compressor.KINDS, compressor.EVALUATIONS_PER_KIND)
    blocks = [compressor.next_block(kind, rng) for kind in kinds]
    job = Job(compressor.SPACE, len(blocks), lambda x, now: compressor.milliseconds(blocks[now], x))
    return compare(job, lambda x, now: min(job.cost(x, now) for _ in range(3)), seed)


def classification(seed: int) -> Scores:
    """Classifier: % misread"""

    def error(x: Point, day: int, tested: int = 300) -> float:
        return 100 * classifier.error(x, day, np.random.default_rng([seed, day, tested]), tested)

    return compare(Job(classifier.SPACE, classifier.DAYS, error), partial(error, tested=1400), seed)


def rounds(seed: int, place: Callable[[shards.Cluster, Point], Point]) -> float:
    """The mean of latency and the cost of moves, after the first round."""
    cluster, deployed, costs = shards.Cluster(seed), {}, []
    for _ in range(shards.ROUNDS):
        before, deployed = deployed, place(cluster, deployed)
        costs.append(cluster.latency(deployed) + shards.MOVE_COST * shards.moves(before, deployed))
        cluster.turn_over()
    return float(np.mean(costs[1:]))


def restarted(
    make: Callable[[peers.Space, int], peers.Peer], seeds: Iterator[int], cluster: shards.Cluster, deployed: Point
) -> Point:
    """A new search in each round, which pays for its moves. Its first trials move nothing but the new shards."""
    peer, tried = make(cluster.space(), next(seeds)), []
    staying = {name: machine for name, machine in deployed.items() if name in cluster.load}
    for count in range(shards.EVALUATIONS_PER_ROUND):
        kept = staying if count < shards.EVALUATIONS_PER_ROUND // 8 else {}
        if isinstance(peer, peers.Tpe):
            peer.study.enqueue_trial(kept)
        host = peer.ask() | kept
        tried.append((cluster.measure(host) + shards.MOVE_COST * shards.moves(deployed, host), host))
        peer.tell(tried[-1][0], [])
    return min(tried, key=lambda each: each[0])[1]


def placement(seed: int) -> Scores:
    """Shards: ms, with the cost of moves"""
    optimizer = ecga.Optimizer(shards.Cluster(seed).space(), direction="minimize", rng=seed)
    length = shards.EVALUATIONS_PER_ROUND
    makers = {"TPE": partial(peers.Tpe, window=length), "Random": partial(peers.RandomSearch, period=length)}
    places = {"Tracker": lambda cluster, deployed: shards.place(cluster, optimizer, deployed)}
    for name, make in makers.items():
        places[name] = partial(restarted, make, iter(range(seed * shards.ROUNDS, (seed + 1) * shards.ROUNDS)))
    return {name: [rounds(seed, place)] for name, place in places.items()}


def main() -> None:
    applications = {"compressor": compression, "shards": placement, "classifier": classification}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=applications, default=list(applications))
    parser.add_argument("--runs", type=int, default=10)
    options = parser.parse_args()
    row("Application", "Tracker", *PEERS)
    row("---", *["--:"] * (1 + len(PEERS)))
    for application in map(applications.get, options.only):
        runs = [application(seed) for seed in range(options.runs)]
        best = (min(np.transpose([each[name] for each in runs]), key=np.mean) for name in ["Tracker", *PEERS])
        row(application.__doc__, *(f"{each.mean():.2f} ± {each.std(ddof=1) / len(each) ** 0.5:.2f}" for each in best))


if __name__ == "__main__":
    main()
