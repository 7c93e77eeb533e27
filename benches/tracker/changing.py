"""Compares the tracker's error on changing problems with its peers', or with its own when a part is left out."""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
from contenders import PEERS, Contender, tracker
from held_out_scenarios import HELD_OUT
from scenarios import SCENARIOS
from world import World

import ecga
from ecga.algorithms import TRACKER_PARTS

EVERY_SCENARIO = SCENARIOS | HELD_OUT
ABLATIONS = {f"no {part}": partial(tracker, algorithm=ecga.Tracker(without=(part,))) for part in TRACKER_PARTS}


def mean_error(name: str, runs: int, contender: Contender) -> float:
    worlds = [World(EVERY_SCENARIO[name], seed) for seed in range(runs)]
    for seed, world in enumerate(worlds):
        contender(world, seed)
    return float(np.mean([world.error() for world in worlds]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", choices=["peers", "ablations"], default="peers")
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--only", nargs="+", choices=EVERY_SCENARIO, default=list(SCENARIOS), metavar="SCENARIO")
    text = "take the scenarios that are held out of the design"
    which.add_argument("--held-out", dest="only", action="store_const", const=list(HELD_OUT), help=text)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    rivals = PEERS if arguments.against == "peers" else ABLATIONS

    print("Each rival's error as a multiple of the tracker's.\n")
    print("| Scenario | Tracker's error |", " | ".join(rivals), "|\n" + "|---" * (2 + len(rivals)) + "|")
    ratios = []
    with ProcessPoolExecutor() as pool:
        for name in arguments.only:
            error, *others = pool.map(partial(mean_error, name, arguments.runs), [tracker, *rivals.values()])
            ratios.append(np.array(others) / error)
            print(f"| {name} | {error:.3g} |", " | ".join(f"{ratio:.1f}" for ratio in ratios[-1]), "|", flush=True)
    print("| geometric mean | |", " | ".join(f"{mean:.1f}" for mean in np.exp(np.log(ratios).mean(axis=0))), "|")
    if arguments.against == "peers":
        print(f"\nAgainst the best peer of each scenario: {np.exp(np.log(np.min(ratios, axis=1)).mean()):.1f}")


if __name__ == "__main__":
    main()
