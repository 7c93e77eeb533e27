"""Keeps the best five features of a classifier while the data drifts. Needs scikit-learn."""

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import ridge_regression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

import ecga

DATA = load_breast_cancer()
MOST_FEATURES = 5


class Validation:
    """The held-out error of a linear classifier, on data in which a third of the sensors are faulty."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.drift()

    def drift(self) -> None:
        faulty = self.rng.random(DATA.data.shape[1]) < 1 / 3
        features = scale(DATA.data) + 3 * faulty * self.rng.normal(size=DATA.data.shape)
        self.split = train_test_split(features, scale(DATA.target), test_size=0.5, random_state=0)

    def error(self, chosen: NDArray[np.bool_]) -> float:
        train, test, train_labels, test_labels = self.split
        weights = ridge_regression(train[:, chosen], train_labels, alpha=1.0) if chosen.any() else []
        return float(np.mean((test[:, chosen] @ weights - test_labels) ** 2))


def too_many(chosen: NDArray[np.bool_]) -> int:
    return int(chosen.sum()) - MOST_FEATURES


if __name__ == "__main__":
    validation = Validation(seed=0)
    optimizer = ecga.Optimizer(len(DATA.feature_names), direction="minimize", rng=0)
    for result in optimizer.track(validation.error, constraints=too_many, every=1000, max_evals=4000):
        print(f"error {result.fun:.3f} after {len(result.changes)} changes: {', '.join(DATA.feature_names[result.x])}")
        validation.drift()  # the optimiser is not told
