"""Ten more simulated jobs, which are held out of the design: they measure the tracker, and never guide a change."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from job import (
    Job,
    Point,
    cheapest_path,
    every_point,
    gaussian,
    lognormal,
    path_cost,
    phases,
    student,
    wandering,
    with_outliers,
)
from numpy.random import Generator

from ecga import Binary, Categorical, Integer, Ordinal, Real
from ecga.spaces import Variable


def look_up(table: Mapping[str, float], choice: Any) -> Any:
    """For one choice, or a column of them."""
    return sum(value * (choice == name) for name, value in table.items())


def cheapest_array(space: Mapping[str, Variable], cost: Callable[[Point, int], Any]) -> Callable[[int], Point]:
    """The optimum of a job of one array, by trying them all."""
    [(name, array)] = space.items()
    rows = np.column_stack([*every_point({str(index): array for index in range(array.size)}).values()])
    return lambda now: {name: rows[cost({name: rows}, now).argmin()]}


def assay(rng: Generator) -> Job:
    """Annealing temperature, salt, primer and additive of a PCR, by cycles to threshold; multiplicative noise"""
    melting, salt, primer = rng.uniform(56, 66), rng.uniform(1.5, 4), np.exp(rng.uniform(5, 6.4))
    additives = ["none", "dmso", "betaine"]
    shift = dict(zip(additives, [0, -3, -1.5], strict=True))
    benefit = dict(zip(additives, rng.uniform(0.8, 1, 3), strict=True))

    def cycles(x: Point, now: int) -> float:
        above = x["celsius"] - melting - shift[x["additive"]] - 4 * np.log(x["magnesium"] / salt)
        bound = 1 / ((1 + np.exp(above / 1.5 - 2)) * (1 + 0.5 * np.exp(-above / 6 - 2)))
        supply = 1 / np.cosh(np.log(x["magnesium"] / salt)) / np.cosh(0.6 * np.log(x["primer"] / primer))
        return 20 / np.log2(1.25 + 0.75 * bound * supply * benefit[x["additive"]])

    def optimum(now: int) -> Point:
        additive, celsius = max(additives, key=benefit.get), np.linspace(48, 72, 2401)
        x = {"magnesium": salt, "primer": primer, "additive": additive}
        return x | {"celsius": celsius[np.argmin(cycles(x | {"celsius": celsius}, now))]}

    space = {"celsius": Real(48, 72), "magnesium": Real(0.5, 6), "primer": Real(50, 1000, log=True)}
    return Job(space | {"additive": Categorical(additives)}, 50, cycles, lognormal(0.03), optimum)


def elution(rng: Generator) -> Job:
    """Column, solvent, acidity and heat that part six compounds in a chromatograph; exact, static, many local optima"""
    affinity = rng.normal(3.5, 0.5, 6) + rng.normal(0, 0.25, (3, 6))
    slope, pka, enthalpy = rng.uniform(3.5, 5.5, 6), rng.uniform(3, 7, 6), rng.uniform(0.005, 0.025, 6)

    def minutes(x: Point, now: int) -> Any:
        solvent, ph, celsius = (np.asarray(x[name])[..., None] for name in ("solvent", "ph", "celsius"))
        neutral = 0.4 + 0.6 / (1 + 10 ** (ph - pka))
        held = neutral * np.exp(affinity[x["column"]] - slope * solvent / 100 - enthalpy * (celsius - 25))
        peaks = np.sort(1 + held, axis=-1)
        resolution = 15 * np.diff(np.log(peaks), axis=-1)
        return peaks[..., -1] + 12 * np.exp(-(resolution**2) / 2).sum(axis=-1)  # overlapping peaks need another run

    space = {
        "column": Categorical(range(3)),
        "solvent": Integer(20, 80),
        "ph": Real(2.5, 7.5, bits=4),
        "celsius": Ordinal([25, 30, 40, 50, 60]),
    }
    return Job(space, 90, minutes)


def milling(rng: Generator) -> Job:
    """Speed, feed, depth and tool of a cut; an exact and a noisy constraint, tools that break, one jump"""
    batch, hardness = phases(rng, 160, 2), rng.permutation([rng.uniform(0.7, 0.9), rng.uniform(1.2, 1.5)])
    endurance = {"steel": 110, "carbide": rng.uniform(200, 260), "ceramic": rng.uniform(330, 420)}
    toughness, price = {"steel": 2.4, "carbide": 1.6, "ceramic": 0.8}, {"steel": 4, "carbide": 10, "ceramic": 18}

    def euros(x: Point, now: int) -> Any:
        hard, cutting = hardness[batch[now]], 250 / (x["speed"] * x["feed"] * x["depth"])
        wear = hard * x["speed"] * x["feed"] ** 0.3 / look_up(endurance, x["tool"]) / (1 + 0.25 * x["coolant"])
        total = 2 + cutting * (1 + 0.2 * x["coolant"] + look_up(price, x["tool"]) * wear**3 / 3)
        return np.where(hard * x["depth"] * x["feed"] ** 0.75 < look_up(toughness, x["tool"]), total, np.nan)

    def excess(x: Point, now: int) -> list[Any]:
        kilowatts = 0.03 * hardness[batch[now]] * x["speed"] * x["feed"] * x["depth"]
        return [kilowatts - 5, 30 * x["feed"] ** 2 + 60 / x["speed"] + 0.15 * x["depth"] - 3.2]

    space = {
        "speed": Real(40, 500, bits=5, log=True),
        "feed": Real(0.05, 0.5, bits=5),
        "depth": Ordinal([0.5, 1, 1.5, 2, 3, 4, 6]),
        "tool": Categorical(list(price)),
        "coolant": Binary(),
    }
    return Job(space, 160, euros, gaussian(0.3), limits=excess, limit_noise=gaussian([0, 0.15]))


def rotor(rng: Generator) -> Job:
    """Balancing weights in eight holes of a fan, by the shaking of two bearings; heavy tails, two jumps"""
    overhaul = phases(rng, 270, 3)
    holes, crosstalk = 1j ** np.arange(4), rng.uniform(0.2, 0.5) * np.exp(2j * np.pi * rng.random())
    influence = np.kron([[1, crosstalk], [crosstalk, 1]], holes[:, None] * np.exp(0.1j * rng.normal(size=(4, 1))))
    unbalance = rng.uniform(8, 20, (3, 2)) * np.exp(2j * np.pi * rng.random((3, 2)))

    def shaking(x: Point, now: int) -> Any:
        return 1 + 0.2 * np.linalg.norm(x["grams"] @ influence + unbalance[overhaul[now]], axis=-1)

    space = {"grams": Ordinal([0, 5, 10, 20], size=8)}
    return Job(space, 270, shaking, student(0.2), cheapest_array(space, shaking))


def fibre(rng: Generator) -> Job:
    """Four mirror screws and a lens that steer a laser into a fibre, as the bench warms; counts, drift"""
    aligned = (rng.uniform(-0.4, 0.4, 5) + 0.15 * wandering(rng, 320, 400, 5)).clip(-1, 1)
    lever = rng.uniform(0.4, 0.7)  # the two mirrors move the beam almost alike, which makes a narrow valley
    beam = np.kron(np.eye(2), [[1.6, 1.6 * lever], [0.9, 0.9]])

    def negated_photons(x: Point, now: int) -> float:
        off, blur = beam @ (x["screws"] - aligned[now, :4]), 1 + 2 * (x["lens"] - aligned[now, 4]) ** 2
        return -5 - 200 * np.exp(-off @ off / blur) / blur

    return Job(
        {"screws": Real(-1, 1, size=4), "lens": Real(-1, 1)},
        320,
        negated_photons,
        lambda truth, now, rng: -rng.poisson(-truth),
        lambda now: {"screws": aligned[now, :4], "lens": aligned[now, 4]},
    )


def waterworks(rng: Generator) -> Job:
    """Coagulant, dose, acidity and an optional polymer for a river in three states; recurring, outliers, context"""
    states, state = ["dry", "storm", "algae"], phases(rng, 400, 8) % 3
    demand, lightness = rng.uniform([8, 40, 15], [15, 70, 30]), rng.uniform([0, 0.2, 1], [0.2, 0.6, 2])
    best_ph = {"alum": rng.uniform(6, 6.8), "ferric": rng.uniform(5.2, 6), "polyaluminium": rng.uniform(6.8, 7.6)}
    price, natural_ph = dict(zip(best_ph, rng.uniform(0.04, 0.09, 3), strict=True)), rng.uniform(6, 8.2, 3)

    def cents(x: Point, now: int) -> Any:
        river, polymer = state[now], np.where(x["flocculant"], x.get("polymer", 0), 0)
        charge = x["dose"] * np.exp(-(((x["ph"] - look_up(best_ph, x["coagulant"])) / 1.1) ** 2)) / demand[river]
        cloudy = 1 / (1 + charge**3) + 0.02 * charge + 0.2 * lightness[river] / (1 + 8 * polymer)
        chemicals = look_up(price, x["coagulant"]) * x["dose"] + 2.5 * polymer + 0.8 * x["flocculant"]
        return 2 + 15 * cloudy + chemicals + 1.2 * abs(x["ph"] - natural_ph[river])

    space = {
        "coagulant": Categorical(list(price)),
        "dose": Real(4, 160, bits=6, log=True),
        "ph": Real(5, 8.5, bits=4),
        "flocculant": Binary(),
        "polymer": Real(0.05, 1, bits=3, log=True, when={"flocculant": [True]}),
    }
    return Job(
        space,
        400,
        cents,
        with_outliers(gaussian(0.3), 0.03),
        context_space={"river": Categorical(states)},
        context=lambda now: {"river": states[state[now]]},
    )


def wakes(rng: Generator) -> Job:
    """The yaw of seven turbines in a row, each in the last one's wake, as the wind veers; drift, a wandering level"""
    degrees = np.arange(-30, 31, 10)
    facing, veer, gusts = np.cos(np.radians(degrees)) ** 2, 0.5 * wandering(rng, 450, 500), wandering(rng, 450, 80)
    stagger, deficit = rng.normal(0, 0.4, (6, 1, 1)), rng.uniform(0.4, 0.6, (6, 1, 1))

    def losses(now: int) -> tuple[np.ndarray, np.ndarray]:
        shadow = deficit * facing[:, None] * np.exp(-((stagger + veer[now] + degrees[:, None] / 25) ** 2))
        return np.tile(-facing, (7, 1)), shadow * facing

    return Job(
        {"yaw": Ordinal(degrees.tolist(), size=7)},
        450,
        lambda x, now: path_cost(*losses(now), np.searchsorted(degrees, x["yaw"])),
        lambda truth, now, rng: rng.normal(truth * np.exp(0.08 * gusts[now]), 0.05),
        lambda now: {"yaw": degrees[cheapest_path(*losses(now))]},
    )


def feeder(rng: Generator) -> Job:
    """Which of 16 capacitor banks along a branching power line are on, as loads drift; Gaussian noise"""
    carries = np.eye(16)  # for each bus, the sections between it and the substation
    for bus in range(1, 16):
        carries[bus] += carries[rng.integers(max(0, bus - 4), bus)]
    ohms, banks = rng.uniform(0.2, 1, 16), rng.choice([0.6, 0.9, 1.2, 1.8], 16)
    loads = rng.uniform(0.1, 0.8, 16) * np.exp(0.5 * wandering(rng, 500, 400, 16) + 0.2 * wandering(rng, 500, 300, 1))

    def kilowatts(x: Point, now: int) -> Any:
        return 40 + ((loads[now] - x["on"] * banks) @ carries) ** 2 @ ohms

    space = {"on": Binary(size=16)}
    return Job(space, 500, kilowatts, gaussian(1), cheapest_array(space, kilowatts))


def lifts(rng: Generator) -> Job:
    """The floors at which three idle lifts wait, through eight working days; a daily cycle, skewed noise, context"""
    floors, hour = np.arange(20), (np.arange(720) / 90 + rng.random()) % 1 * 12 + 7
    offices, canteen = rng.dirichlet(np.full(20, 0.6)), floors == rng.integers(5, 20)

    def seconds(x: Point, now: int) -> Any:
        arriving, lunching, leaving = np.exp(-(((hour[now] - np.array([8.5, 13, 17])) / 1.3) ** 2))
        calls = 4 * arriving * (floors == 0) + 3 * lunching * canteen + (0.5 + 3 * leaving) * offices
        distance = np.abs(x["floor"][..., None] - floors).min(axis=-2)
        return 6 + (4 * np.sqrt(distance) + distance) @ calls / calls.sum()

    space = {"floor": Integer(0, 19, size=3)}
    return Job(
        space,
        720,
        seconds,
        lambda truth, now, rng: rng.gamma(60, truth / 60),
        cheapest_array(space, seconds),
        context_space={"hour": Real(7, 19)},
        context=lambda now: {"hour": hour[now]},
    )


def gripper(rng: Generator) -> Job:
    """How a robot picks a part, which it then drops or not; 0/1 outcomes, one jump"""
    part, pads = phases(rng, 2000, 2), ["rubber", "foam", "ribbed"]
    friction = [dict(zip(pads, rng.permutation([0.5, 0.75, 1]), strict=True)) for _ in range(2)]
    weight, axis = np.exp(rng.uniform(1.5, 3, 2)), rng.uniform(0, 180, 2)

    def dropped(x: Point, now: int) -> Any:
        each = part[now]
        hold = x["newtons"] * look_up(friction[each], x["pad"]) / weight[each] / (1 + 0.1 * x["speed"])
        seated = 0.7 + 0.3 * np.cos(np.radians(2 * (x["degrees"] - axis[each])))
        intact, in_time = 1 / (1 + (x["newtons"] / weight[each] / 7) ** 2), 1 - 0.3 / x["speed"] ** 2
        return 1 - seated * intact * in_time * hold**2 / (0.5 + hold**2)

    space = {
        "newtons": Real(5, 100, bits=5, log=True),
        "degrees": Ordinal(list(range(0, 180, 15))),
        "speed": Integer(1, 6),
        "pad": Categorical(pads),
    }
    return Job(space, 2000, dropped, lambda truth, now, rng: rng.random() < truth)


HELD_OUT: dict[str, Callable[[Generator], Job]] = {
    each.__name__: each for each in (assay, elution, milling, rotor, fibre, waterworks, wakes, feeder, lifts, gripper)
}
