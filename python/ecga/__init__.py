"""Black-box optimisation that learns linkage and follows an objective as it changes."""

import lazy_loader

# `__init__.pyi` lists the names. Each is imported on first use, so that the command line and workers start quickly.
__getattr__, _, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "optuna"]  # `import *` must work without that extra


def __dir__() -> list[str]:
    return __all__
