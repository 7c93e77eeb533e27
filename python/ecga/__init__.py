"""Black-box optimisation that learns linkage and follows an objective as it changes."""

# Names are imported on first use, so that the command line and worker processes start quickly.
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ecga import algorithms, measures, plots, problems, schedules, spaces, studies
    from ecga import optuna as optuna
    from ecga._core import __version__
    from ecga.algorithms import ECGA, Tracker
    from ecga.explanation import Explanation, Prediction
    from ecga.model import Model, learn_model, mdl, set_threads
    from ecga.optimizer import Optimizer
    from ecga.result import Batch, Result
    from ecga.simulation import simulate
    from ecga.spaces import Binary, Categorical, Integer, Ordinal, Real
    from ecga.static import maximize, minimize
    from ecga.studies import Study, load_study
    from ecga.trace import Trace

__all__ = [
    "ECGA", "Batch", "Binary", "Categorical", "Explanation", "Integer", "Model", "Optimizer", "Ordinal", "Prediction",
    "Real", "Result", "Study", "Trace", "Tracker", "__version__", "algorithms", "learn_model", "load_study", "maximize", "mdl", "measures",
    "minimize", "plots", "problems", "schedules", "set_threads", "simulate", "spaces", "studies",
]  # fmt: skip

_EXPORTS = {
    "_core": ("__version__",),
    "algorithms": ("ECGA", "Tracker"),
    "explanation": ("Explanation", "Prediction"),
    "model": ("Model", "learn_model", "mdl", "set_threads"),
    "optimizer": ("Optimizer",),
    "result": ("Batch", "Result"),
    "simulation": ("simulate",),
    "spaces": ("Binary", "Categorical", "Integer", "Ordinal", "Real"),
    "static": ("maximize", "minimize"),
    "studies": ("Study", "load_study"),
    "trace": ("Trace",),
}
_EXTRAS = ("optuna",)  # not in `__all__`, since `import *` must work without them

if not TYPE_CHECKING:  # so that a type checker still reports a misspelt name

    def __getattr__(name: str) -> Any:
        if name not in (*__all__, *_EXTRAS):
            raise AttributeError(f"module 'ecga' has no attribute {name!r}")
        home = next((module for module, names in _EXPORTS.items() if name in names), None)
        globals()[name] = getattr(import_module(f"ecga.{home}"), name) if home else import_module(f"ecga.{name}")
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
