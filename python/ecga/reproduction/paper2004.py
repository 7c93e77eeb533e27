"""The claims of Abbass, Sastry and Goldberg (2004), in the order in which they are made."""

import numpy as np

from ecga.measures import evaluations_to_recover
from ecga.reproduction.evidence import (
    Check,
    Claim,
    Data,
    Section,
    final_error,
    first_error,
    lower,
    means,
    relative_error,
)
from ecga.reproduction.experiments import (
    BLOCKS,
    CYCLES,
    DCGA,
    MODIFIED,
    PARABOLA,
    SIZES_2004,
    SWITCHING,
    TRAPS,
    Cell,
    cells,
)
from ecga.studies.intervals import figure
from ecga.trace import Trace


def sections(data: Data) -> list[Section]:
    """One for each experiment."""
    return [
        Section(
            "2004, experiment 1: dynamic traps",
            "Traps of order 3, 4 and 5 whose optimum swaps between all zeros and all ones.",
            [*_difficulty(data), *_last_model(data), *_luck(data)],
            [f"2004 {family}" for family in TRAPS],
        ),
        Section(
            "2004, experiment 2: modified trap",
            "Blocks of four bits whose attractor is not the next optimum. The paper gives only the two peaks of a "
            "block; the other values are taken to be 0.",
            _modified(data),
            [f"2004 {MODIFIED}"],
        ),
        Section(
            "2004, experiment 3: switching trap",
            "The linkage changes too, between blocks of four bits and of three.",
            _switching(data),
            [f"2004 {SWITCHING}"],
        ),
        Section(
            "2004, experiment 4: moving parabola",
            "Ten variables of ten bits each, minimised; each change moves the minimum by 1 along every variable.",
            _parabola(data),
            [f"2004 {PARABOLA}"],
        ),
        Section("2004, conclusion", "The four experiments together.", [_conclusion(data)], []),
    ]


def _difficulty(data: Data) -> list[Claim]:
    def rising(case: str, algorithm: str, chosen: dict[str, Cell]) -> Check:
        samples = {name: data.values(cell, algorithm, relative_error) for name, cell in chosen.items()}
        return lower(f"{algorithm}, {case}", samples)

    def slowest(cycle: int) -> Check:
        *others, last = cells(*TRAPS, cycles=[cycle])
        second = max(others, key=lambda cell: data.values(cell, "dcga1", relative_error).mean())
        return rising(f"cycle {cycle}", "dcga1", {f"{c.family} with {c.extent} =": c for c in (second, last)})

    def drops(cycle_5: Cell) -> Check:
        samples = {f"cycle {c} =": data.values(cycle_5._replace(cycle=c), "dcga1", final_error) for c in CYCLES[::-1]}
        return lower(f"{cycle_5.family}, {cycle_5.extent}", samples)

    return [
        Claim(
            "dcGA(1) responds quickly on trap-3, at every size and cycle.",
            "It recovers.",
            [data.recovers(cell, "dcga1") for cell in cells("trap-3")],
        ),
        Claim(
            "On trap-4, dcGA(1) does well at cycle 10 and less well at cycle 5.",
            "It recovers at cycle 10; with 20 blocks its error before a change is higher at cycle 5.",
            [*(data.recovers(cell, "dcga1") for cell in cells("trap-4", cycles=[10])), drops(Cell("trap-4", 20, 5))],
        ),
        Claim(
            "The higher the order of the trap, the slower the response.",
            "The mean error, in per cent of the optimum, rises with every step in order.",
            [
                rising(f"{size} blocks, cycle {cycle}", name, {f"{t} =": Cell(t, size, cycle) for t in TRAPS})
                for name in DCGA
                for cycle in CYCLES
                for size in BLOCKS
            ],
        ),
        Claim(
            "The more blocks, the slower the response.",
            "The mean error, in per cent of the optimum, rises with every step in size.",
            [
                rising(f"{trap}, cycle {cycle}", name, {f"{c.extent} =": c for c in cells(trap, cycles=[cycle])})
                for name in DCGA
                for trap in TRAPS
                for cycle in CYCLES
            ],
        ),
        Claim(
            "The response is slowest on trap-5 with 20 blocks.",
            "Its mean error, in per cent of the optimum, is above the next highest.",
            [slowest(cycle) for cycle in CYCLES],
        ),
        Claim(
            "A change costs more evaluations than the m · 2^k that known linkage would need.",
            "The median evaluations to regain the optimum, at cycle 10, exceed m · 2^k.",
            [_above_bound(data, cell, name) for cell in cells(*TRAPS, cycles=[10]) for name in DCGA],
        ),
    ]


def _above_bound(data: Data, cell: Cell, algorithm: str) -> Check:
    spent = np.median([evaluations_to_recover(trace) for trace in data.traces(cell, algorithm)])
    bound = cell.size * 2 ** (3 + TRAPS.index(cell.family))
    outcome = f"needs {figure(spent)}" if np.isfinite(spent) else "mostly does not regain it"
    return Check(str(cell), f"{algorithm} {outcome}; m · 2^k is {bound}", bool(spent > bound))


def _last_model(data: Data) -> list[Claim]:
    return [
        Claim(
            "The drop at a change is smaller for dcGA(1) than for dcGA(2).",
            "Its error in the first generation after a change is lower.",
            [data.beats(cell, "dcga1", "dcga2", first_error) for cell in cells(*TRAPS)],
        ),
        Claim(
            "On trap-5 at cycle 5, dcGA(1) beats dcGA(2).",
            "Its mean error is lower.",
            [data.beats(cell, "dcga1", "dcga2") for cell in cells("trap-5", cycles=[5])],
        ),
        Claim(
            "On trap-5 at cycle 10, dcGA(2) consistently beats dcGA(1).",
            "Its mean error is lower.",
            [data.beats(cell, "dcga2", "dcga1") for cell in cells("trap-5", cycles=[10])],
        ),
    ]


def _luck(data: Data) -> list[Claim]:
    def competitive(cell: Cell) -> Check:
        errors = {name: data.values(cell, name) for name in ("uga", *DCGA)}
        return Check(str(cell), means(errors), bool(errors["uga"].mean() <= max(errors[n].mean() for n in DCGA)))

    def lucky(cell: Cell) -> Check:
        def in_epochs(parity: int) -> list[float]:
            return [trace.before_change[parity::2, 1].mean() for trace in data.traces(cell, "uga")]

        return lower(str(cell), {"odd epochs": np.array(in_epochs(1)), "even epochs": np.array(in_epochs(0))})

    return [
        Claim(
            "The GA with uniform crossover is very competitive on these traps.",
            "Its mean error is no higher than that of the worse dcGA.",
            [competitive(cell) for cell in cells(*TRAPS)],
        ),
        Claim(
            "That is luck: it converges to the wrong attractor, which the next change makes the optimum.",
            "Its error before a change is lower in odd epochs than in even ones, where it began.",
            [lucky(cell) for cell in cells(*TRAPS)],
        ),
    ]


def _uniform_is_worst(data: Data, family: str) -> list[Check]:
    return [data.beats(cell, max(DCGA, key=lambda n: data.values(cell, n).mean()), "uga") for cell in cells(family)]


def _modified(data: Data) -> list[Claim]:
    return [
        Claim("Uniform crossover does worst.", "Its mean error is the highest.", _uniform_is_worst(data, MODIFIED)),
        Claim(
            "dcGA(1) beats dcGA(2).",
            "Its mean error is lower.",
            [data.beats(cell, "dcga1", "dcga2") for cell in cells(MODIFIED)],
        ),
        Claim(
            "dcGA(1) responds quickly, accurately and reliably all the time.",
            "It recovers.",
            [data.recovers(cell, "dcga1") for cell in cells(MODIFIED)],
        ),
    ]


def _switching(data: Data) -> list[Claim]:
    recovery = data.recovers(Cell(SWITCHING, 84, 5), "dcga2")
    return [
        Claim(
            "dcGA(1) responds faster than dcGA(2).",
            "Its mean error is lower.",
            [data.beats(cell, "dcga1", "dcga2") for cell in cells(SWITCHING)],
        ),
        Claim(
            "dcGA(2) fails to recover at 84 bits and cycle 5.",
            "It does not recover.",
            [recovery._replace(holds=not recovery.holds)],
        ),
        Claim(
            "Uniform crossover is clearly inferior.",
            "Its mean error is the highest.",
            _uniform_is_worst(data, SWITCHING),
        ),
    ]


def _parabola(data: Data) -> list[Claim]:
    fast, slow = cells(PARABOLA)

    def tracks(algorithm: str) -> Check:
        ends, starts = (data.values(slow, algorithm, measure) for measure in (final_error, first_error))
        evidence = means({f"{algorithm} after a change": starts, "before the next": ends})
        return Check(str(slow), evidence, bool(ends.mean() <= 0.01 * starts.mean()))

    def exact(algorithm: str) -> Check:
        share = data.values(slow, algorithm, lambda trace: np.mean(trace.before_change[:, 1] == 0)).mean()
        return Check(str(slow), f"{algorithm} ends {share:.0%} of epochs on the best grid point", bool(share > 0.5))

    diversity = data.values(fast, "uga", _late_diversity).mean()
    return [
        Claim("Uniform crossover does worst.", "Its mean error is the highest.", _uniform_is_worst(data, PARABOLA)),
        Claim(
            "Its failure is not a loss of diversity, at cycle 5.",
            "In the second half of a run, two individuals differ in at least 1% of their bits, on average.",
            [Check(str(fast), f"they differ in {diversity:.2%}", bool(diversity >= 0.01))],
        ),
        Claim(
            "At cycle 5, dcGA(1) gets closer to the minimum than dcGA(2).",
            "Its error before a change is lower.",
            [data.beats(fast, "dcga1", "dcga2", final_error)],
        ),
        Claim(
            "At cycle 10, both dcGAs track the minimum well and reach the exact solution.",
            "Each removes 99% of the error within an epoch, and ends most epochs on the best grid point.",
            [check(name) for check in (tracks, exact) for name in DCGA],
        ),
    ]


def _conclusion(data: Data) -> Claim:
    largest = [cells(family, cycles=[cycle])[-1] for family in SIZES_2004 for cycle in CYCLES]
    return Claim(
        "Learning the linkage is more robust to change than a simple GA.",
        "On the largest problem of each kind, dcGA(1) has a lower mean error than uniform crossover.",
        [data.beats(cell, "dcga1", "uga") for cell in largest],
    )


def _late_diversity(trace: Trace) -> float:
    assert trace.diversity is not None
    return float(trace.diversity[len(trace.diversity) // 2 :].mean())
