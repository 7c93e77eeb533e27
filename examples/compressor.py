"""Tunes real compressors on the real clock, to send blocks over a slow link soonest. The kind of input changes."""

import bz2
import lzma
import time
import zlib
from typing import Any

import numpy as np

import ecga

BLOCK = 16_384
BYTES_PER_MS = 1000
KINDS = ["log lines", "audio", "counters"]
EVALUATIONS_PER_KIND = 150
ZLIB = {"codec": ["zlib"]}
SPACE = {
    "stride": ecga.Categorical([1, 2, 4, 8]),  # bytes that are this far apart are put side by side
    "delta": ecga.Binary(),  # and each is replaced by its difference from the last
    "codec": ecga.Categorical(["zlib", "bz2", "lzma"]),
    "level": ecga.Integer(1, 9, when=ZLIB),
    "window": ecga.Integer(9, 15, when=ZLIB),
    "memory": ecga.Integer(1, 9, when=ZLIB),
    "strategy": ecga.Categorical(
        [zlib.Z_DEFAULT_STRATEGY, zlib.Z_FILTERED, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE], when=ZLIB
    ),
    "preset": ecga.Integer(0, 6, when={"codec": ["lzma"]}),
}


def next_block(kind: str, rng: np.random.Generator) -> bytes:
    if kind == "audio":
        wave = 3000 * np.sin(np.arange(BLOCK // 2) / rng.uniform(280, 320))
        return rng.normal(wave, 2).astype("<i2").tobytes()
    if kind == "counters":
        return rng.poisson(1000, BLOCK // 4).cumsum().astype("<u4").tobytes()
    visits = rng.zipf(1.5, (BLOCK // 32, 2)).tolist()
    return "".join(f"GET /shop/item/{item} user={user} status=200\n" for item, user in visits).encode()[:BLOCK]


def compress(block: bytes, x: dict[str, Any]) -> bytes:
    data = np.frombuffer(block, np.uint8).reshape(-1, x["stride"]).T.ravel()
    if x["delta"]:
        data = np.diff(data, prepend=np.uint8(0))
    if x["codec"] == "bz2":
        return bz2.compress(data, 1)
    if x["codec"] == "lzma":
        return lzma.compress(data, filters=[{"id": lzma.FILTER_LZMA2, "preset": x["preset"], "dict_size": BLOCK}])
    stream = zlib.compressobj(x["level"], zlib.DEFLATED, x["window"], x["memory"], x["strategy"])
    return stream.compress(data) + stream.flush()


def milliseconds(block: bytes, x: dict[str, Any]) -> float:
    """To compress the block and to send it."""
    start = time.perf_counter()
    size = len(compress(block, x))
    return 1000 * (time.perf_counter() - start) + size / BYTES_PER_MS


if __name__ == "__main__":
    optimizer, rng = ecga.Optimizer(SPACE, direction="minimize", rng=0), np.random.default_rng(0)
    for kind in KINDS:  # the optimiser is not told
        best = optimizer.run(
            lambda x, kind=kind: milliseconds(next_block(kind, rng), x), max_evals=EVALUATIONS_PER_KIND
        )
        print(f"{kind}: {best.fun:.2f} ± {best.fun_err:.2f} ms a block with {best.x}")
