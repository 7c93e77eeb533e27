"""Keeps a scikit-learn pipeline tuned while its sensor wears out. Each trial learns from the newest data."""

from typing import Any

import numpy as np
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import ecga

IMAGES, DIGITS = load_digits(return_X_y=True)
DAYS = 200
TRAINING = 300
SPACE = {
    "scale": ecga.Binary(),
    "components": ecga.Integer(2, 64, log=True),
    "whiten": ecga.Binary(),
    "model": ecga.Categorical(["neighbours", "ridge"]),
    "neighbours": ecga.Integer(1, 50, log=True, when={"model": ["neighbours"]}),
    "alpha": ecga.Real(1e-2, 1e5, log=True, when={"model": ["ridge"]}),
}


def pipeline(x: dict[str, Any]) -> Pipeline:
    model = RidgeClassifier(x["alpha"]) if x["model"] == "ridge" else KNeighborsClassifier(x["neighbours"])
    reduction = PCA(x["components"], whiten=x["whiten"], svd_solver="covariance_eigh")
    return make_pipeline(StandardScaler(with_std=x["scale"]), reduction, model)


def error(x: dict[str, Any], day: int, rng: np.random.Generator, tested: int = 300) -> float:
    """The share of unseen digits that are misread. Every fifth pixel grows noisier from day to day."""
    chosen = rng.choice(len(DIGITS), TRAINING + tested, replace=False)
    wear = 0.5 + 20 * day / DAYS * (np.arange(64) % 5 == 0)
    images, digits = rng.normal(IMAGES[chosen], wear), DIGITS[chosen]
    fitted = pipeline(x).fit(images[:TRAINING], digits[:TRAINING])
    return float(np.mean(fitted.predict(images[TRAINING:]) != digits[TRAINING:]))


if __name__ == "__main__":
    optimizer, rng = ecga.Optimizer(SPACE, direction="minimize", rng=0), np.random.default_rng(0)
    for day in range(DAYS):
        trial = optimizer.ask(1)
        optimizer.tell(trial, [error(x, day, rng) for x in trial])
        if day % 50 == 49:
            best = optimizer.result()
            print(f"day {day + 1}: {best.fun:.1%} ± {best.fun_err:.1%} misread with {best.x}")
