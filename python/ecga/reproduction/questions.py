"""Our own experiments: why the last model can hurt, many environments, and the tracker."""

import numpy as np

from ecga.measures import offline_error
from ecga.problems.arrays import Floats
from ecga.reproduction import experiments
from ecga.reproduction.evidence import INVISIBLE, Data, Section, Table, final_error
from ecga.reproduction.experiments import (
    CYCLES,
    DCGA,
    ENVIRONMENTS,
    INFORMATIVE,
    RECURRING_CYCLE,
    RESTART,
    RIVALS,
    RTR,
    TRACKED_EPOCHS,
    Cell,
    cells,
    recurring,
    sized,
)
from ecga.reproduction.verdicts import Answer, Check, Claim, lower, positive
from ecga.studies.intervals import figure, mean_interval, written
from ecga.trace import Trace


def sections(data: Data) -> list[Section]:
    """One for each question."""
    return [_informative_model(data), _recurring_environments(data), _tracker(data)]


def after_first_round(data: Data, environments: int, algorithm: str, population: int, *, final: bool) -> Floats:
    """Each run's error once every environment has been seen: just before a change, or over all generations."""
    count = ENVIRONMENTS[0] if algorithm == RESTART else environments

    def error(trace: Trace) -> float:
        return final_error(trace, count) if final else float(trace.error[trace.epoch >= count].mean())

    return data.values(recurring(count), sized(algorithm, population), error)


def _informative_model(data: Data) -> Section:
    def empty(cell: Cell) -> Check:
        shares = data.values(cell, "dcga1", _linked_before_change)
        return Check(str(cell), f"{shares.mean():.0%} of the bits are in a group", positive(0.5 - shares))

    lost = [cell for cell in cells("trap-5", cycles=[10]) if data.beats(cell, "dcga2", "dcga1").answer is Answer.YES]
    claims = [
        Claim(
            "At cycle 10 the population has converged, so the last model is all but empty.",
            "Fewer than half of the bits are in a group of dcGA(1)'s model just before a change.",
            [empty(Cell("trap-5", 20, 10))],
        ),
        Claim(
            "With the last informative model instead, dcGA(1) no longer loses.",
            "Wherever dcGA(2) beats dcGA(1), the informative variant has a lower mean error than dcGA(2).",
            [data.beats(cell, INFORMATIVE, "dcga2") for cell in lost],
        ),
        Claim(
            "Slow mixing is the cause, as the paper suggests.",
            "Wherever dcGA(2) beats dcGA(1), it also beats the informative variant, which mixes in the same way.",
            [data.beats(cell, "dcga2", INFORMATIVE) for cell in lost],
        ),
    ]
    names = (*DCGA, INFORMATIVE)
    rows = [[str(c), *(written(mean_interval(data.values(c, name))) for name in names)] for c in cells("trap-5")]
    text = (
        "The paper finds that reusing the last model hurts on trap-5 at cycle 10, and suspects mixing. The variant "
        f"{INFORMATIVE} differs from dcGA(1) only in reusing the ending epoch's model that linked the most bits. "
        f"At cycle {CYCLES[0]} with 20 blocks, {empty(Cell('trap-5', 20, CYCLES[0])).evidence} of the last model."
    )
    table = Table("Mean error", [["Problem", *names], *rows])
    return Section("Why the last model can hurt", text, claims, ["informative model"], [table])


def _linked_before_change(trace: Trace) -> float:
    assert trace.linkage is not None
    models = [trace.linkage[generation] for generation in np.flatnonzero(np.diff(trace.epoch))]
    return float(np.mean([1 - sum(len(group) == 1 for group in groups) / sum(map(len, groups)) for groups in models]))


def _recurring_environments(data: Data) -> Section:
    ladder, names = data.scale.ladder, (*RTR, RESTART)

    def needed(environments: int, algorithm: str) -> str:
        allowed = INVISIBLE * data.optimum(recurring(ENVIRONMENTS[0]), sized(RESTART, ladder[0]))
        errors = {size: after_first_round(data, environments, algorithm, size, final=True).mean() for size in ladder}
        return next((f"{size:,}" for size in ladder if errors[size] <= allowed), f"over {ladder[-1]:,}")

    def error(environments: int, algorithm: str) -> str:
        return written(mean_interval(after_first_round(data, environments, algorithm, ladder[-1], final=False)))

    def beats(environments: int, winner: str, loser: str, *, final: bool) -> Check:
        errors = {a: after_first_round(data, environments, a, ladder[-1], final=final) for a in (winner, loser)}
        return lower(recurring(environments), errors)

    claims = [
        *(
            Claim(
                f"{name} stays ahead of a restart as the environments multiply.",
                "With the largest population, its mean error is lower.",
                [beats(count, name, RESTART, final=False) for count in ENVIRONMENTS],
            )
            for name in RTR
        ),
        Claim(
            "Substructural RTR recovers better than gene-wise RTR.",
            "With the largest population, its error before a change is lower.",
            [beats(count, RTR[1], RTR[0], final=True) for count in ENVIRONMENTS],
        ),
    ]
    tables = [
        Table(caption, [["Environments", *names], *([str(n), *(cell(n, a) for a in names)] for n in ENVIRONMENTS)])
        for caption, cell in [
            (f"The smallest population that recovers, doubling from {ladder[0]:,}", needed),
            (f"Mean error with a population of {ladder[-1]:,}", error),
        ]
    ]
    text = (
        "The slides ask how RTR scales with the number of environments. Each environment here is ten blocks of "
        "trap-4 with its own random set of bits inverted, drawn for each run. They come in turn, for "
        f"{RECURRING_CYCLE} generations each and for at least two rounds; the first round is not counted. A restart "
        f"remembers nothing, so it is run with {ENVIRONMENTS[0]} environments only."
    )
    return Section("From 2 to 32 recurring environments", text, claims, ["recurring environments"], tables)


def _tracker(data: Data) -> Section:
    problems, names = list(experiments.tracked(data.scale)), ("tracker", *RIVALS)
    errors = {(p, name): data.values(p, name, offline_error) for p in problems for name in names}
    best = {p: min(RIVALS, key=lambda name: errors[p, name].mean()) for p in problems}
    rows = [[name, *(written(mean_interval(errors[p, name])) for p in problems)] for name in names]
    ratios = [figure(errors[p, best[p]].mean() / errors[p, "tracker"].mean(), "x") for p in problems]
    claim = Claim(
        "The tracker follows the optimum more closely than the published algorithms.",
        "Its offline error is lower than that of the best of those in the table.",
        [data.beats(problem, "tracker", best[problem], offline_error) for problem in problems],
    )
    text = (
        f"Every algorithm gets {TRACKED_EPOCHS * data.scale.period:,} evaluations, and is told of a change after every "
        f"{data.scale.period:,}. The published ones keep their population of {data.scale.population:,}, which was not "
        "chosen to save evaluations. The problems are the largest of the 2004 paper, and 20 shuffled blocks of trap-5 "
        "in which each change inverts 30% of the bits by an exclusive or (XOR), so that no environment returns. "
        "Offline error is the mean, over all evaluations, of the error of the best value found since the last change. "
        "That value starts afresh in each epoch, hence the spikes, and counts only points that the algorithm itself "
        "evaluates or holds."
    )
    table = Table("Offline error", [["Algorithm", *problems], *rows, ["best published / tracker", *ratios]])
    return Section("The tracker at equal evaluations", text, [claim], ["tracker", "tracker on other problems"], [table])
