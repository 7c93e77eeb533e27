"""The claims of Lima, Fernandes and Lobo (2008)."""

from ecga.reproduction.evidence import Check, Claim, Data, Section, final_error, means
from ecga.reproduction.experiments import BLIND, MODIFIED, RESTART, RTR, SIZES_2008, SWITCHING, Cell, cells


def sections(data: Data) -> list[Section]:
    """The slides' experiments, told of changes and blind."""
    every = cells(*SIZES_2008, sizes=SIZES_2008)
    blind = cells(MODIFIED, SWITCHING, sizes=SIZES_2008)
    gene_wise, substructural = RTR
    hard = [cell for cell in every if not all(data.recovers(cell, name).holds for name in RTR)]
    claims = [
        Claim(
            "Keeping diversity by RTR is a valid alternative to restarting.",
            "Each RTR variant has a lower mean error than the restart.",
            [data.beats(cell, name, RESTART) for cell in every for name in RTR],
        ),
        Claim(
            "Substructural RTR is more robust than gene-wise RTR: it recovers where that does not.",
            "Wherever either fails to recover, its error before a change is the lower.",
            [data.beats(cell, substructural, gene_wise, final_error) for cell in hard],
        ),
        Claim(
            "Substructural RTR is more robust than gene-wise RTR: it is better throughout a run.",
            "Its mean error is lower.",
            [data.beats(cell, substructural, gene_wise) for cell in every],
        ),
        Claim(
            "RTR need not be told of changes, if the survivors are evaluated again.",
            "The blind variant recovers wherever the told one does, and has a lower mean error than the restart.",
            [_works_blind(data, cell, *pair) for cell in blind for pair in zip(RTR, BLIND, strict=True)],
        ),
    ]
    text = (
        "Functions 1, 2 and 3 are the dynamic, modified and switching traps. The slides take their setup from the "
        "2004 paper, so both of its cycles are run. They do not define robustness, so it is tested in two senses."
    )
    title = "2008: restricted tournament replacement"
    return [Section(title, text, claims, [f"2008 {family}" for family in SIZES_2008])]


def _works_blind(data: Data, cell: Cell, told: str, blind: str) -> Check:
    keeps_up = data.recovers(cell, blind).holds or not data.recovers(cell, told).holds
    evidence = means({name: data.values(cell, name) for name in (blind, told, RESTART)})
    evidence += "" if keeps_up else "; only the told one recovers"
    return Check(str(cell), evidence, keeps_up and data.beats(cell, blind, RESTART).holds)
