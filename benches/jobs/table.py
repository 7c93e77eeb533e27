"""The true regret of the tracker's recommendation on simulated jobs, as a Markdown table.

A regret of 100 is that of a typical random point. Each peer has the setting that did best on that job, in hindsight.
The peers' scores are kept in a file, under a digest of the code that they depend on.
"""

import argparse
import hashlib
import inspect
import json
from functools import cache
from pathlib import Path

import numpy as np
import optuna
import peers
from catalogue import JOBS
from held_out import HELD_OUT
from job import Job
from play import CHECKS, Mode, Reference, check_times, play_peer, play_tracker
from scipy.stats import gmean

HERE = Path(__file__).parent
EVERY_JOB = JOBS | HELD_OUT
SOLVED = 0.1  # in a ratio, a smaller regret counts as this
PIECES = [
    "drift",
    "jumps",
    "cycles",
    "outliers",
    "output_transform",
    "interaction_terms",
    "class_terms",
    "curvature",
    "challengers",
]
VARIATIONS = {
    "batches": {"ask(8)": Mode(batch=8), "32 late": Mode(delay=32), "32 old": Mode(age=32)},
    "context": {"Context given": Mode(context=True)},
    "ablation": {"Without the statistical model": Mode(without=("bayesian",))},
    "pieces": {f"No {piece}": Mode(without=(piece,)) for piece in PIECES},
}


@cache
def instance(name: str, seed: int) -> tuple[Job, Reference]:
    job = EVERY_JOB[name](np.random.default_rng([seed, 2]))
    return job, Reference(job)


def tracker(name: str, runs: int, mode: Mode) -> tuple[np.ndarray, float]:
    """Each run's regret, and the own time of an evaluation."""
    regrets, times = [], []
    for seed in range(runs):
        job, reference = instance(name, seed)
        answers, own = play_tracker(job, seed, mode, reference.times)
        regrets.append(reference.regret(answers))
        times.append(own)
    return np.array(regrets), float(np.mean(times))


class PeerScores:
    def __init__(self, path: Path) -> None:
        self.path, self.scores = path, json.loads(path.read_text()) if path.exists() else {}
        parts = inspect.getmodule(Job), peers, play_peer, check_times, Reference
        self.code = "".join(map(inspect.getsource, parts)) + f"{CHECKS} {optuna.__version__}"

    def of_run(self, name: str, peer: str, setting: str, seed: int) -> list[float]:
        digest = hashlib.sha256((self.code + inspect.getsource(EVERY_JOB[name])).encode()).hexdigest()[:12]
        if (key := f"{name} {peer} {setting} {seed} {digest}") not in self.scores:
            job, reference = instance(name, seed)
            solver = peers.settings(job.budget)[peer][setting](job.space, seed)
            self.scores[key] = [reference.regret(each) for each in play_peer(job, seed, solver, reference.times)]
            self.path.with_suffix(".new").write_text(json.dumps(self.scores))
            self.path.with_suffix(".new").replace(self.path)
        return self.scores[key]

    def best(self, name: str, runs: int) -> dict[str, float]:
        return {
            peer: min(np.mean([self.of_run(name, peer, each, seed) for seed in range(runs)], 0).min() for each in known)
            for peer, known in peers.settings(instance(name, 0)[0].budget).items()
        }


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--only", nargs="+", choices=EVERY_JOB, default=list(JOBS), metavar="JOB")
    text = "take the jobs that are held out of the design"
    which.add_argument("--held-out", dest="only", action="store_const", const=list(HELD_OUT), help=text)
    parser.add_argument("--runs", type=int, default=10)
    parser.add_argument("--cache", type=Path, default=HERE / "peers.json", help="the file of the peers' scores")
    parser.add_argument("--no-peers", action="store_true", help="leave out the peers")
    parser.add_argument("--describe", action="store_true", help="say what each job is")
    parser.add_argument("--time", action="store_true", help="add the tracker's own CPU time for an evaluation")
    for option, modes in VARIATIONS.items():
        text = f"add the regret with: {'; '.join(modes)}; as a ratio to the tracker's"
        parser.add_argument(f"--{option}", action="store_true", help=text)
    options = parser.parse_args()
    if options.runs < 2:
        parser.error("--runs must be at least 2, for a standard error")
    modes = {label: mode for name, each in VARIATIONS.items() if vars(options)[name] for label, mode in each.items()}
    scores, ratios = PeerScores(options.cache), {}
    titles = ["Evaluations", "Tracker", *([] if options.no_peers else [*peers.settings(1), "Best peer / tracker"])]
    titles += [*modes, *["Own ms"] * options.time]
    row("Job", *["What it is"] * options.describe, *titles)
    row(*["---"] * (1 + options.describe), *["--:"] * len(titles))
    for name in options.only:
        job, (regrets, own) = instance(name, 0)[0], tracker(name, options.runs, Mode())
        rivals = {} if options.no_peers else scores.best(name, options.runs)
        compared = {"Best peer / tracker": min(rivals.values())} if rivals else {}
        for label, mode in modes.items():
            if job.context_space or not mode.context:
                compared[label] = tracker(name, options.runs, mode)[0].mean()
        cells = {"Evaluations": f"{job.budget:,}", "Own ms": f"{1000 * own:.2f}"}
        cells["Tracker"] = f"{regrets.mean():.1f} ± {regrets.std(ddof=1) / options.runs**0.5:.1f}"
        cells |= {peer: f"{regret:.1f}" for peer, regret in rivals.items()}
        for label, regret in compared.items():
            ratios.setdefault(label, []).append(max(regret, SOLVED) / max(regrets.mean(), SOLVED))
            cells[label] = f"{ratios[label][-1]:.2f}"
        row(name, *[EVERY_JOB[name].__doc__] * options.describe, *(cells.get(title, "") for title in titles))
    means = (f"**{gmean(ratios[title]):.2f}**" if title in ratios else "" for title in titles)
    row("Geometric mean", *[""] * options.describe, *means)


if __name__ == "__main__":
    main()
