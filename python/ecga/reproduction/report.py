"""Writes the report as one HTML file, and as a page of the manual."""

import base64
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

import ecga
from ecga.reproduction.evidence import COMPETITIVE, INVISIBLE, Data, Section
from ecga.reproduction.figures import file_name
from ecga.reproduction.verdicts import FEWEST_RUNS

_TERMS = {
    "GA, ECGA": "Genetic algorithm; the extended compact GA, which learns the linkage: which bits belong together",
    "dcGA(2), dcga2": "The 2004 paper's ECGA, which restarts at a change",
    "dcGA(1), dcga1": "The same, but it first breeds the new population once by the last model",
    "uGA, uga": "A GA with uniform crossover, which learns nothing and does not restart",
    "ecga-restart": "The slides' ECGA, which restarts at a change",
    "ecga-niching": "The same, but it samples a group's values by their fitness",
    "RTR": "Restricted tournament replacement: an offspring competes with a similar individual",
    "ecga-rtr, ecga-srtr": "ECGA with gene-wise RTR, which compares bits, and substructural RTR, which compares groups",
    "blind": "Not told of changes",
    "trap-k": "Blocks of k bits, each of which leads a hill climber away from its optimum, to an attractor",
    "epoch, cycle": "The time between two changes, and its length in generations",
    "error": "How far the best individual's value is from the optimum",
}


def write(out: Path, data: Data, published: Sequence[Section], questions: Sequence[Section]) -> None:
    """Writes `report.html`, which embeds the files in `figures/`, and `reproduction.md`."""
    templates = Environment(
        loader=PackageLoader("ecga.reproduction", "."),
        autoescape=select_autoescape(["html.jinja"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    context = {
        "version": ecga.__version__,
        "runs": data.runs,
        "scale": data.scale,
        "recovered": f"{INVISIBLE:.0%}",
        "competitive": f"{COMPETITIVE:.0%}",
        "fewest_runs": FEWEST_RUNS,
        "terms": _TERMS,
        "published": published,
        "questions": questions,
        "verdicts": Counter(claim.verdict for section in published for claim in section.claims),
        "answers": {"reproduced": "holds", "not reproduced": "does not hold"},
        "file_name": file_name,
        "image": lambda name: base64.b64encode((out / "figures" / file_name(name)).read_bytes()).decode(),
    }
    for name in ("report.html", "reproduction.md"):
        (out / name).write_text(templates.get_template(f"{name}.jinja").render(context), encoding="utf-8")
