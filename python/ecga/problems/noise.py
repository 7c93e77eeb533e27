"""Gaussian noise on a problem's values."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ecga.problems.formula import Caching


@dataclass(frozen=True, eq=False)
class Noise(Caching):
    """`seed` serves direct calls of the problem; `simulate` draws the noise from the seed of its run."""

    sd: float
    seed: int | None

    @cached_property
    def generator(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)
