"""Whatever the objective returns, and in whatever order, the tracker goes on and reports a true result."""

import pickle

import numpy as np
import pytest
from boxes import Tables, tracker

ODD_VALUES = [np.nan, np.inf, -np.inf, 1e308, -1e308, 0.0, 5e-324]


def environment(rng, bits):
    box, weights = Tables(bits // 3, 3, rng.integers(3)), rng.integers(1, 9, bits)
    odd, rarity, capacity = rng.choice(ODD_VALUES, 2), rng.choice([2, 7, 50, 10**9]), rng.uniform(0, weights.sum())
    shape = [
        box,
        lambda x: np.floor(3 * box(x)),
        lambda x: np.exp(box(x)),
        lambda x: x @ weights if x @ weights < capacity else capacity - x @ weights,
        lambda x: x @ weights,
        lambda x: 1.0,
    ][rng.integers(6)]
    limit = [lambda x: 0.0, lambda x: x @ weights - capacity, lambda x: np.inf * (x[0] - 0.5)][rng.choice([0, 0, 1, 2])]
    return lambda x: (odd[int(x[0])] if (x @ weights**3 + 1) % rarity == 0 else shape(x), limit(x))


@pytest.mark.parametrize("seed", range(40))
def test_hostile_objectives_and_schedules(seed):
    rng = np.random.default_rng(seed)
    bits, size = int(rng.choice([3, 4, 9, 21, 65])), int(rng.choice([1, 3, 40]))
    opt, waiting = tracker(bits, rng=seed), []
    for epoch in range(6):
        evaluate, noise = environment(rng, bits), rng.choice([0, 0, 0, 0.3]) * (epoch < 5)
        if epoch == 5 or rng.random() < 0.5:
            opt.notify_change()
        for _ in range((1500 if epoch == 5 else rng.choice([3, 60, 1500])) // size + 1):
            waiting.append(opt.ask(size))
            assert len(waiting) > 1 or len(waiting[0].x) > 0
            while len(waiting) > rng.integers(4):
                batch = waiting.pop(rng.integers(len(waiting)))
                values, limits = np.array([evaluate(x) for x in batch.x]).reshape(-1, 2).T
                opt.tell(batch, values + rng.normal(0, noise, len(values)), constraints=limits)
    result = pickle.loads(pickle.dumps(opt)).result()
    value, limit = evaluate(result.x)
    assert (result.fun, result.maxcv) == (pytest.approx(value), max(limit, 0))
