"""The errors of benches/tracker/ are only as true as its optima."""

import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

sys.path.append(str(Path(__file__).parents[1] / "benches/tracker"))
import held_out_scenarios as held_out
from scenarios import patterns

SMALL = [
    (held_out.bookings, (14,), 14),
    (held_out.segmentation, (4,), 16),
    (held_out.commitment, (3, 5), 15),
    (held_out.parity, (12,), 12),
    (held_out.lot_sizing, (15,), 15),
    (held_out.critical_path, (5, 3), 15),
]


@pytest.mark.parametrize(("scenario", "sizes", "bits"), SMALL)
def test_each_epochs_optimum_is_the_best_of_all_points(scenario, sizes, bits):
    for objective, optimum in list(islice(scenario(np.random.default_rng(0), *sizes), 3)):
        assert objective(patterns(bits)).max() == pytest.approx(optimum)
