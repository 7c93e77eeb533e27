"""A result as `ecga tune` shows it."""

import json
import math
import shlex
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from ecga._tuning.command import Command
from ecga.result import Result


@dataclass(frozen=True)
class Summary:
    """The fields of `--json`."""

    x: dict[str, Any] | None
    fun: float
    fun_err: float
    command: list[str] | None
    direction: str
    success: bool
    nfev: int
    n_failed: int
    changes: list[int]
    message: str

    @classmethod
    def of(cls, result: Result, direction: str, command: Command) -> Self:
        x = None if result.x is None else {name: _plain(value) for name, value in result.x.items()}
        arguments = None if x is None else command.fill(result.x)
        counts = result.nfev, result.n_failed, result.changes
        return cls(
            x,
            result.fun,
            result.fun_err,
            arguments,
            direction,
            result.success,
            *counts,
            result.message,
        )

    def json(self) -> str:
        """With null for a number that JSON does not have."""
        return json.dumps(
            asdict(self) | {name: None for name in ("fun", "fun_err") if not math.isfinite(getattr(self, name))}
        )

    @property
    def value(self) -> str:
        return f"{self.fun:.6g} +/- {self.fun_err:.2g}" if self.fun_err > 0 else f"{self.fun:.12g}"

    @property
    def settings(self) -> list[tuple[str, str]]:
        return [(name, json.dumps(value, ensure_ascii=False)) for name, value in (self.x or {}).items()]

    def line(self) -> str:
        return f"after {self.nfev:,} runs: {self.value} from {shlex.join(self.command or ())}"

    def text(self) -> str:
        rows = [
            *(f"{name} = {value}" for name, value in self.settings),
            "",
            f"value    {self.value}",
            f"command  {shlex.join(self.command or ())}",
            f"runs     {self.nfev:,}, of which {self.n_failed:,} failed",
            f"stopped  {self.message}",
        ]
        return "\n".join(rows)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray) else value
