"""Repeats the experiments of both publications, and judges their claims by the data."""

from concurrent.futures import Executor
from pathlib import Path

from ecga.reproduction import experiments, figures, paper2004, questions, report, slides2008
from ecga.reproduction.evidence import Data
from ecga.reproduction.experiments import Scale
from ecga.reproduction.verdicts import Claim


def reproduce(
    out: Path, runs: int = 30, *, workers: int | Executor | None = None, scale: Scale | None = None
) -> list[Claim]:
    """Writes `data/`, `figures/`, `report.html` and `reproduction.md` into `out`, and returns the publications' claims.

    Args:
        out: The folder. Runs that it already holds are not repeated.
        runs: Runs of each algorithm on each problem.
        workers: As in `Study.run`.
        scale: By default that of the publications.
    """
    scale = scale or Scale()
    studies, data = experiments.studies(runs, scale), Data(runs, scale)
    for number, (name, study) in enumerate(studies.items(), 1):
        results = study.run(out / "data" / name, workers=workers, progress=f"{number:2}/{len(studies)} {name:22}")
        if len(results.failures):
            raise ValueError(f"runs of {name} failed, so no claim is judged: {results.failures['error'][0]}")
        data.add(results)
    published = [*paper2004.sections(data), *slides2008.sections(data)]
    figures.save_all(data, out / "figures")
    report.write(out, data, published, questions.sections(data))
    return [claim for section in published for claim in section.claims]
