"""Tunes a service by ask and tell. Each start goes on from the checkpoint that the last one left."""

from pathlib import Path
from typing import Any

import ecga

CHECKPOINT = Path("tuning.ecga")
SPACE: dict[str, ecga.spaces.Variable] = {
    "threads": ecga.Integer(1, 64),
    "cache_share": ecga.Real(0.0, 1.0, bits=8),
    "codec": ecga.Categorical(["none", "lz4", "zstd"]),
    "prefetch": ecga.Binary(),
}


def latency(setting: dict[str, Any]) -> float:
    """Stands in for a measurement."""
    transfer = {"none": 9.0, "lz4": 5.0, "zstd": 7.0}[setting["codec"]] * (0.8 if setting["prefetch"] else 1.0)
    contention = 240 / setting["threads"] + 0.6 * setting["threads"]
    return float(transfer + contention + 30 * (setting["cache_share"] - 0.6) ** 2)


if __name__ == "__main__":
    if CHECKPOINT.exists():
        optimizer = ecga.Optimizer.load(CHECKPOINT)
    else:
        optimizer = ecga.Optimizer(SPACE, direction="minimize", rng=0)

    for _ in range(25):
        batch = optimizer.ask(8)
        optimizer.tell(batch, [latency(setting) for setting in batch.x])
        optimizer.save(CHECKPOINT)

    result = optimizer.result()
    print(f"latency {result.fun:.2f} after {result.nfev} evaluations: {result.x}")
