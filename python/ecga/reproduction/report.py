"""Writes the report as one HTML file, and as a page of the manual."""

import base64
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

import ecga
from ecga.reproduction.evidence import RECOVERED, Data, Section
from ecga.reproduction.figures import file_name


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
        "recovered": f"{RECOVERED:.0%}",
        "published": published,
        "questions": questions,
        "verdicts": Counter(claim.verdict for section in published for claim in section.claims),
        "answers": {"reproduced": "holds", "not reproduced": "does not hold"},
        "file_name": file_name,
        "image": lambda name: base64.b64encode((out / "figures" / file_name(name)).read_bytes()).decode(),
    }
    for name in ("report.html", "reproduction.md"):
        (out / name).write_text(templates.get_template(f"{name}.jinja").render(context), encoding="utf-8")
