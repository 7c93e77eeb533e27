"""The claims of Lima, Fernandes and Lobo (2008)."""

import numpy as np

from ecga.reproduction.evidence import Data, Section, final_error
from ecga.reproduction.experiments import BLIND, MODIFIED, RESTART, RTR, SIZES_2008, SWITCHING, Cell, cells
from ecga.reproduction.verdicts import Answer, Check, Claim, means


def sections(data: Data) -> list[Section]:
    """The slides' experiments, told of changes and blind."""
    every = cells(*SIZES_2008, sizes=SIZES_2008)
    blind = [(c, *pair) for c in cells(MODIFIED, SWITCHING, sizes=SIZES_2008) for pair in zip(RTR, BLIND, strict=True)]
    claims = [
        Claim(
            "Preserving diversity is a valid approach to changing problems.",
            "Each RTR variant is competitive with the restart.",
            [data.competitive(cell, name, RESTART) for cell in every for name in RTR],
        ),
        _more_robust(data, every),
        Claim(
            "RTR need not be told of changes, if the survivors are evaluated again.",
            "The blind variant recovers wherever the told one does, and is competitive with the restart.",
            [_works_blind(data, *case) for case in blind],
        ),
    ]
    costs = [_cost_of_blindness(data, *case) for case in blind]
    text = (
        "The slides' functions 1, 2 and 3 are taken to be the dynamic, modified and switching traps. Their setup is "
        "that of the 2004 paper, so both of its cycles are run. Algorithms are compared at equal generations, in "
        f"which a blind variant spends {np.mean(costs):.1f} times the evaluations of the told one ({min(costs):.1f} to "
        f"{max(costs):.1f}, by case)."
    )
    title = "2008: restricted tournament replacement"
    return [Section(title, text, claims, [f"2008 {family}" for family in SIZES_2008])]


def _more_robust(data: Data, every: list[Cell]) -> Claim:
    gene_wise, substructural = RTR
    fails = {name: [cell for cell in every if data.recovers(cell, name).answer is Answer.NO] for name in RTR}
    readings = [
        Claim(
            "It recovers where gene-wise RTR does not.",
            "Wherever that fails to recover, it recovers.",
            [data.recovers(cell, substructural) for cell in fails[gene_wise]],
        ),
        Claim(
            "It comes closer where recovery is hard.",
            "Wherever either fails to recover, its error before a change is the lower.",
            [data.beats(c, substructural, gene_wise, final_error) for c in every if any(c in fails[n] for n in RTR)],
        ),
        Claim(
            "It is better throughout a run.",
            "Its mean error is lower.",
            [data.beats(cell, substructural, gene_wise) for cell in every],
        ),
    ]
    return Claim(
        "Substructural RTR is more robust than gene-wise RTR.",
        "The slides do not say in what sense. The cases are those of our readings below.",
        [check for reading in readings for check in reading.checks],
        readings,
    )


def _works_blind(data: Data, cell: Cell, told: str, blind: str) -> Check:
    keeps_up = max(data.recovers(cell, blind).answer, data.recovers(cell, told).answer.opposite)
    evidence = means({name: data.values(cell, name) for name in (blind, told, RESTART)})
    evidence += "; only the told one recovers" if keeps_up is Answer.NO else ""
    return Check(str(cell), evidence, min(keeps_up, data.competitive(cell, blind, RESTART).answer))


def _cost_of_blindness(data: Data, cell: Cell, told: str, blind: str) -> float:
    spent = {name: data.values(cell, name, lambda trace: float(trace.nfev[-1])).mean() for name in (told, blind)}
    return float(spent[blind] / spent[told])
