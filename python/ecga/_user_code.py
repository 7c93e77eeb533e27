"""Tells the user's own code from that of libraries, and finds what it refers to."""

import sys
from collections.abc import Iterator
from types import CodeType


def is_users(module: str | None) -> bool:
    """Whether a module is the user's own, and not part of Python or of an installed library."""
    if module is None or module == "__main__":
        return True
    if module.partition(".")[0] in sys.stdlib_module_names or module.partition(".")[0] == "ecga":
        return False
    file = getattr(sys.modules.get(module), "__file__", None) or ""
    return "site-packages" not in file and "dist-packages" not in file


def nested(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the functions and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)
