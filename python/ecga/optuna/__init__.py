"""The tracker as a sampler for Optuna. It needs the extra `ecga[optuna]`."""

from importlib.util import find_spec

if find_spec("optuna") is None:
    raise ModuleNotFoundError('ecga.optuna needs Optuna: install the extra "ecga[optuna]"', name="optuna")

from ecga.optuna.sampler import Sampler

__all__ = ["Sampler"]
