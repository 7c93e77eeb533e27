"""The package's exports, and the order of its modules."""

import ast
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import ecga

PACKAGE = Path(ecga.__file__).parent
MODULES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
}


def imported(node):
    """The modules that some code imports as it runs, inside functions too."""
    match node:
        case ast.If(test=ast.Name("TYPE_CHECKING")):
            return
        case ast.Import(names):
            yield from (each.name for each in names)
        case ast.ImportFrom(module, names):
            yield from (inner if (inner := f"{module}.{each.name}") in MODULES else module for each in names)
    for child in ast.iter_child_nodes(node):
        yield from imported(child)


def test_there_is_no_import_cycle():
    graph = {name: set(imported(ast.parse(file.read_bytes()))) for name, file in MODULES.items()}
    assert "ecga._optimizer.pools" in graph["ecga._optimizer.run"]  # which a function imports
    TopologicalSorter(graph).prepare()


def test_every_export_exists():
    assert all(getattr(ecga, name) for name in dir(ecga))
    assert not hasattr(ecga, "maximise")


def test_importing_everything_needs_no_extra():
    program = "import sys; sys.modules['optuna'] = None; from ecga import *; Optimizer, plots"
    subprocess.run([sys.executable, "-c", program], check=True)
