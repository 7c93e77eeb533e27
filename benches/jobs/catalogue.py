"""Twelve simulated engineering jobs. Each draws its instance from a generator."""

from collections.abc import Callable
from typing import Any

import numpy as np
from job import Job, Point, cheapest_path, gaussian, lognormal, path_cost, phases, student, wandering, with_outliers
from numpy.random import Generator

from ecga import Binary, Categorical, Integer, Ordinal, Real


def kiln(rng: Generator) -> Job:
    """Temperature, time and atmosphere of a firing; Gaussian noise"""
    gases = ["air", "nitrogen", "argon"]
    heat, hold = rng.uniform(1000, 1200), np.exp(rng.uniform(3, 5))
    residue = dict(zip(gases, rng.permutation([0.0, 2.0, 4.0]), strict=True))

    def rejects(x: Point, now: int) -> float:
        hotter, longer = (x["celsius"] - heat) / 100, np.log(x["minutes"] / hold)
        return 3 + 4 * np.log1p((hotter + 0.7 * longer) ** 2) + 0.6 * (hotter - longer) ** 2 + residue[x["gas"]]

    space = {"celsius": Real(900, 1300), "minutes": Real(10, 300, log=True), "gas": Categorical(gases)}
    best = {"celsius": heat, "minutes": hold, "gas": min(gases, key=residue.get)}
    return Job(space, 50, rejects, gaussian(0.7), lambda now: best)


def relaxation(rng: Generator) -> Job:
    """A flow solver that diverges just beyond its fastest settings; failures, outliers"""
    stability, sweet = rng.uniform(1.5, 6), rng.uniform(1.1, 1.6)
    smoothing = rng.permutation([0.7, 1.0, 1.3, 1.6])

    def seconds(x: Point, now: int) -> Any:
        steps = 40 + 200 / x["courant"] * (1 + 3 * (x["omega"] - sweet) ** 2) / np.sqrt(x["sweeps"])
        stable = x["courant"] * x["omega"] < stability * smoothing[x["smoother"]] * x["sweeps"] ** 0.3
        return np.where(stable, steps * (1 + 0.15 * x["sweeps"]) * smoothing[x["smoother"]] ** 0.3, np.nan)

    space = {
        "courant": Real(0.2, 20, bits=7, log=True),
        "omega": Real(0.8, 1.9, bits=5),
        "sweeps": Integer(1, 6),
        "smoother": Categorical(range(4)),
    }
    return Job(space, 120, seconds, with_outliers(lognormal(0.03), 0.06))


def tiling(rng: Generator) -> Job:
    """Tiles, loop order and unrolling of a matrix product; exact and static"""
    sizes, cache, best_unroll = [4, 8, 16, 32, 64, 128, 256], 2 ** rng.uniform(11, 14), rng.integers(1, 4)
    traffic, extent = rng.uniform(4, 30, (6, 3)), rng.integers(300, 900, 3)

    def cycles(x: Point, now: int) -> Any:
        tiles = [x["rows"], x["columns"], x["depth"]]
        loads = sum(traffic[x["order"], axis] / tile for axis, tile in enumerate(tiles))
        padding = np.prod([np.ceil(n / tile) * tile / n for n, tile in zip(extent, tiles, strict=True)], axis=0)
        spill = np.maximum(1, (tiles[0] * tiles[1] + tiles[2] * (tiles[0] + tiles[1])) / cache) ** 0.8
        lanes = np.where(x["vectors"], np.where(x["order"] % 2, 0.3, 0.45) + 4 / tiles[1], 1)
        return padding * (loads * spill + lanes * (1 + 0.15 * (np.log2(x["unroll"]) - best_unroll) ** 2))

    space = {name: Ordinal(sizes) for name in ("rows", "columns", "depth")}
    space |= {"order": Categorical(range(6)), "unroll": Ordinal([1, 2, 4, 8, 16]), "vectors": Binary()}
    return Job(space, 200, cycles)


def retries(rng: Generator) -> Job:
    """A client's timeout, retries and hedging, by requests lost; counts, two jumps"""
    phase, typical, fragility = phases(rng, 300, 3), np.exp(rng.uniform(3, 6, 3)), rng.uniform(0.5, 4, 3)

    def lost(x: Point, now: int) -> Any:
        slow = 0.15 + 0.85 / (1 + (x["timeout"] / typical[phase[now]]) ** 2)
        hedged = np.where(x["hedge"], x.get("share", 0), 0)
        load = x["attempts"] * slow / np.sqrt(x["backoff"]) + hedged
        waiting = x["timeout"] / typical[phase[now]] * (1 + 0.05 * x["backoff"] * (x["attempts"] - 1))
        return 60 * (slow * (1 - 0.6 * hedged)) ** x["attempts"] + 3 * fragility[phase[now]] * load**2 + waiting

    space = {
        "timeout": Real(10, 3000, bits=7, log=True),
        "attempts": Integer(1, 6),
        "backoff": Ordinal([1, 2, 4, 8]),
        "hedge": Binary(),
        "share": Real(0.1, 1, bits=3, when={"hedge": [True]}),
    }
    return Job(space, 300, lost, lambda truth, now, rng: rng.poisson(truth))


def equaliser(rng: Generator) -> Job:
    """Ten overlapping gains in a hall whose own noise comes and goes; a wandering level"""
    wanted, audience = rng.integers(-5, 6, 10), 15 * wandering(rng, 300, 60)
    overlap = 0.5 ** np.abs(np.subtract.outer(np.arange(10), np.arange(10)))

    def ripple(x: Point, now: int) -> float:
        return float(np.abs(overlap @ (x["gain"] - wanted)).sum())

    def heard(truth: float, now: int, rng: Generator) -> float:
        return rng.normal(truth + 60 + audience[now], 1)

    return Job({"gain": Integer(-6, 6, size=10)}, 300, ripple, heard, lambda now: {"gain": wanted})


def feed(rng: Generator) -> Job:
    """Six ingredients at drifting prices; two exact constraints and a noisy one"""
    names = ["maize", "barley", "soya", "bran", "peas", "rape"]
    protein, energy, fibre = rng.uniform(0.2, 2, (3, 6))
    price = (protein + energy) * np.exp(0.35 * wandering(rng, 400, 300, 6))

    def total(per_sack: np.ndarray, x: Point) -> Any:
        return sum(amount * x[name] for amount, name in zip(per_sack, names, strict=True))

    def shortfalls(x: Point, now: int) -> list[Any]:
        content = [total(each / each.sum(), x) for each in (energy, fibre, protein)]
        return [2 - content[0], content[1] - 2.4, 2 - content[2]]

    space = {name: Integer(0, 5) for name in names}
    return Job(space, 400, lambda x, now: total(price[now], x), limits=shortfalls, limit_noise=gaussian([0, 0, 0.08]))


def recompute(rng: Generator) -> Job:
    """Which of 32 layers keep their activations, as three models take turns; exact, recurring"""
    model = phases(rng, 400, 7) % 3
    work, memory = rng.lognormal(0, 0.6, (2, 3, 32))
    own = np.stack([work, 1.5 * memory], axis=-1)
    between = np.zeros((3, 31, 2, 2))
    between[:, :, 0, 0] = work[:, :-1] + work[:, 1:]  # neighbours that are both dropped are computed once more

    return Job(
        {"keep": Binary(size=32)},
        400,
        lambda x, now: path_cost(own[model[now]], between[model[now]], x["keep"]),
        optimum=lambda now: {"keep": cheapest_path(own[model[now]], between[model[now]]).astype(bool)},
    )


def collector(rng: Generator) -> Job:
    """A garbage collector and its own options under three workloads; recurring, multiplicative noise, context"""
    kinds, workloads = ["copying", "regional", "concurrent"], ["web", "batch", "stream"]
    workload = phases(rng, 500, 12) % 3
    ranges = {"nursery": (4, 1024), "threads": (1, 32), "region": (1, 64), "headroom": (0.05, 0.8)}
    ideal = {name: np.exp(rng.uniform(*np.log(ends), 3)) for name, ends in ranges.items()}
    ideal |= {name: ideal[name].round().astype(int) for name in ("nursery", "threads", "region")}
    handicap = np.array([rng.permutation([1, 1.25, 1.6]) for _ in workloads])

    def pause(x: Point, now: int) -> float:
        misfit = sum(np.log(x[name] / ideal[name][workload[now]]) ** 2 for name in ranges if name in x)
        return 20 * handicap[workload[now], kinds.index(x["kind"])] * np.sqrt(1 + 0.5 * misfit)

    def optimum(now: int) -> Point:
        return {name: ideal[name][workload[now]] for name in ranges} | {"kind": kinds[handicap[workload[now]].argmin()]}

    space = {
        "kind": Categorical(kinds),
        "nursery": Integer(*ranges["nursery"], log=True),
        "threads": Integer(*ranges["threads"], log=True),
        "region": Integer(*ranges["region"], log=True, when={"kind": ["regional"]}),
        "headroom": Real(*ranges["headroom"], log=True, when={"kind": ["concurrent"]}),
    }
    return Job(
        space,
        500,
        pause,
        lognormal(0.12),
        optimum,
        context_space={"workload": Categorical(workloads)},
        context=lambda now: {"workload": workloads[workload[now]]},
    )


def chillers(rng: Generator) -> Job:
    """A cooling plant through six days; a daily cycle, Gaussian noise, context"""
    outdoors = 22 + 9 * np.sin(2 * np.pi * (np.arange(600) / 100 + rng.random())) + wandering(rng, 600, 50).clip(-3, 3)
    ranges = {"supply": (5, 12), "fan": (20, 100), "pump": (30, 100)}
    middle, swing = rng.uniform(0.4, 0.6, 3), rng.choice([-1, 1], 3) * rng.uniform(0.2, 0.4, 3)
    coupling = np.eye(3) + rng.uniform(-0.4, 0.4, (3, 3))
    low, span = np.array([(low, high - low) for low, high in ranges.values()]).T

    def ideal(now: int) -> tuple[np.ndarray, float]:
        warmth = (outdoors[now] - 22) / 12
        return middle + swing * warmth, 3 + 2 * warmth

    def kilowatts(x: Point, now: int) -> float:
        settings, running = ideal(now)
        off = coupling @ ((np.array([x[name] for name in ranges]) - low) / span - settings)
        return 300 + 6 * outdoors[now] + 120 * off @ off + 5 * (x["running"] - running) ** 2

    def optimum(now: int) -> Point:
        settings, running = ideal(now)
        return dict(zip(ranges, low + span * settings, strict=True)) | {"running": round(running)}

    return Job(
        {name: Real(*ends) for name, ends in ranges.items()} | {"running": Integer(1, 5)},
        600,
        kilowatts,
        gaussian(4),
        optimum,
        context_space={"outdoors": Real(10, 34)},
        context=lambda now: {"outdoors": outdoors[now]},
    )


def replicas(rng: Generator) -> Job:
    """Replicas of ten services under a quota; heavy tails, three jumps, an exact constraint"""
    phase, quota = phases(rng, 600, 4), 40
    surges = np.where(rng.random((4, 10)) < 0.3, rng.lognormal(0, 1.2, (4, 10)), 1)
    demand = rng.lognormal(2.5, 0.9, 10) * surges

    def optimum(now: int) -> Point:
        count = np.ones(10, int)
        for _ in range(quota - 10):  # greed is exact for a separable convex cost
            count[np.argmax((count < 8) * demand[phase[now]] / (count * (count + 1)))] += 1
        return {"replicas": count}

    return Job(
        {"replicas": Integer(1, 8, size=10)},
        600,
        lambda x, now: (demand[phase[now]] / x["replicas"]).sum(),
        student(1.5),
        optimum,
        lambda x, now: [x["replicas"].sum() - quota],
    )


def pipeline(rng: Generator) -> Job:
    """One of four devices for each of 16 stages, with a price on each transfer; drift, multiplicative noise"""
    own = rng.lognormal(0, 0.6, (16, 4)) * np.exp(0.4 * wandering(rng, 800, 400, 1, 4))
    own *= np.exp(0.25 * wandering(rng, 800, 600, 16, 4))
    between = rng.uniform(0.1, 0.9, (15, 1, 1)) * (1 - np.eye(4))
    return Job(
        {"device": Categorical(range(4), size=16)},
        800,
        lambda x, now: path_cost(own[now], between, x["device"]),
        lognormal(0.03),
        lambda now: {"device": cheapest_path(own[now], between)},
    )


def reminders(rng: Generator) -> Job:
    """When and how to remind a patient, who then comes or not; 0/1 outcomes, slow drift"""
    sizes = {"channel": 3, "wording": 5, "sender": 3}
    appeal = {name: 0.5 * wandering(rng, 5000, 8000, size) for name, size in sizes.items()}
    together, notice = rng.normal(0, 0.3, (3, 5)), rng.uniform(1, 6)

    def missed(x: Point, now: int) -> Any:
        odds = sum(appeal[name][now, x[name]] for name in sizes) + together[x["channel"], x["wording"]]
        return 1 / (1 + np.exp(odds + 0.5 - 0.08 * (np.log2(x["hours"]) - notice) ** 2))

    space = {name: Categorical(range(size)) for name, size in sizes.items()}
    space["hours"] = Ordinal([2, 6, 12, 24, 48, 96])
    return Job(space, 5000, missed, lambda truth, now, rng: rng.random() < truth)


JOBS: dict[str, Callable[[Generator], Job]] = {
    each.__name__: each
    for each in (
        *(kiln, relaxation, tiling, retries, equaliser, feed),
        *(recompute, collector, chillers, replicas, pipeline, reminders),
    )
}
