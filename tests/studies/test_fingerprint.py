import functools
import os
import subprocess
import sys
import threading

import numpy as np
import pytest

from ecga import problems, schedules, simulate
from ecga.studies.fingerprint import fingerprints


def objective(source):
    namespace = {"__name__": "__main__", "np": np, "functools": functools}
    exec(source, namespace)
    return namespace["f"]


@pytest.mark.parametrize(
    "template",
    [
        "f = lambda x: x.sum() * {}",
        "f = lambda x, scale={}: x.sum() * scale",
        "SCALE = {}\nf = lambda x: x.sum() * SCALE",
        "W = np.arange(5000) == 2000 + {}\nf = lambda x: sum(w for w in x if W[w])",
        "f = (lambda scale: lambda x: x.sum() * scale)({})",
        "def helper(x): return x * {}\ndef f(x): return helper(x.sum())",
        "@functools.cache\ndef helper(x): return x * {}\ndef f(x): return helper(x.sum())",
        "f = functools.partial(np.dot, [{}, 0])",
        "class F:\n def __call__(self, x): return x * {}\nf = F()",
        "class F:\n def g(self, x): return x * self.scale\nthing = F()\nthing.scale = {}\nf = thing.g",
        "class F:\n @staticmethod\n def g(x): return x * {}\nf = lambda x: F.g(x)",
        "class F:\n @property\n def scale(self): return {}\nf = lambda x: F().scale",
        "import re\npattern = re.compile('a{}')\nf = lambda x: pattern.match(x)",
        "import types\nfixed = types.MappingProxyType(dict(scale={}))\nf = lambda x: fixed['scale'] * x",
        "def f(x): return x * f.scale\nf.scale = {}",
        "class F:\n __model_fields__ = dict(scale={})\nf = lambda x: F()",
        "def f(x): return f(x - 1) if x else {}",
        "g = [0, np.sin, np.cos][{}]\nf = lambda x: g(x)",
        "import types\nown = types.ModuleType('own')\nown.scale = {}\nf = lambda x: own.scale * x",
    ],
)
def test_any_change_to_an_objective_shows_and_moving_it_does_not(template):
    original = fingerprints(objective(template.format(1)))
    assert original != fingerprints(objective(template.format(2)))
    assert original == fingerprints(objective("# a comment\nunused = 7\n\n" + template.format(1)))


def test_it_is_the_same_in_every_process():
    script = """
import logging, numpy as np
from ecga import problems, schedules
from ecga.studies.fingerprint import fingerprints
NAMES, LOG, NOISE = {"a", "b", "c", "d"}, logging.getLogger("own"), np.random.default_rng(0)
def f(x):
    LOG.debug(x)
    return len(NAMES) + NOISE.random() + ("a" in {"e", "f", "g"})
print(fingerprints(schedules.xor(problems.from_function(f, 8, direction="maximize"), 0.5, 3, rng=0)))
"""
    environments = (os.environ | {"PYTHONHASHSEED": seed} for seed in "12")
    first, second = (subprocess.check_output([sys.executable, "-c", script], env=env) for env in environments)
    assert first == second


def test_using_a_problem_does_not_change_it():
    problem = schedules.xor(problems.trap(3, 4), 0.5, 2, rng=0)
    before = fingerprints(problem)
    simulate(problem, generations=5, generation_size=20, rng=0)
    assert fingerprints(problem) == before
    assert fingerprints(schedules.xor(problems.trap(3, 4), 0.5, 2, rng=1)) != before
    assert fingerprints(problem.timed(3)) != before


def test_what_cannot_be_pickled_counts_by_its_description():
    assert fingerprints([threading.Lock()]) == fingerprints([threading.Lock()]) != fingerprints([threading.RLock()])


def test_looking_at_a_partial_does_not_change_it():
    scaled = functools.partial(round, ndigits=2)
    before = fingerprints(scaled)
    vars(scaled)
    assert fingerprints(scaled) == before
