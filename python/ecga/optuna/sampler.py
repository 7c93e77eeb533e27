"""Optuna's interface for samplers."""

import copy
import threading
from typing import Any

from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.study import Study, StudyDirection
from optuna.trial import FrozenTrial

from ecga import _checks
from ecga.optuna import ranges
from ecga.optuna.search import Search, draw


class Sampler(BaseSampler):
    """Chooses an Optuna study's trials with the tracker: `optuna.create_study(sampler=ecga.optuna.Sampler())`.

    It serves studies of one objective. Threads may share it, and it pickles.

    Args:
        seed: Makes a study repeat, if its trials run one at a time.
    """

    def __init__(self, *, seed: int | None = None) -> None:
        self._seed = _checks.seed(None if seed is None else _checks.integer("seed", seed, 0))
        self._searches: dict[object, Search] = {}
        self._unpickled: dict[object, Search] = {}
        self._lock = threading.RLock()

    def recommendation(self, study: Study) -> dict[str, Any]:
        """The parameters that are believed best now. Under noise or drift, `study.best_params` are the luckiest ever.

        Raises:
            ValueError: No trial is complete, or the study has several objectives.
        """
        with self._lock:
            search = self._updated(study)
            point = search.optimizer and search.optimizer.result().x
            disused = search.parameters.disused()
        return {name: value for name, value in point.items() if name not in disused} if point else study.best_params

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        _check_single_objective(study)

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        with self._lock:
            known = self._updated(study).parameters.by_name
            return {name: each.searched for name, each in known.items()}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        with self._lock:
            search = self._updated(study)
            if not trial.system_attrs.get("fixed_params"):  # an enqueued trial would not run the point as asked
                search.ask(trial.number)
            point = search.point(trial.number)
        if not point:
            return {name: draw(self._seed, study, trial, name, each) for name, each in search_space.items()}
        return {name: point[name] for name in search_space if name in point}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        """Optuna comes here with a parameter that is new, or whose range in this trial lacks the chosen value."""
        with self._lock:
            point = self._search(study, _trials(study)).point(trial.number)
        if param_name in point:
            return ranges.nearest(param_distribution, point[param_name])
        return draw(self._seed, study, trial, param_name, param_distribution)

    def _updated(self, study: Study) -> Search:
        search = self._search(study, trials := _trials(study))
        search.update(study, trials)
        return search

    def _search(self, study: Study, trials: list[FrozenTrial]) -> Search:
        _check_single_objective(study)
        # A name alone is not enough: it can be used again, or in another storage.
        key = study.study_name, trials[0].datetime_start if trials else None
        if key not in self._searches:
            kept = self._unpickled.pop(key, None)
            # If the study went on meanwhile, other copies may be at work, and all would choose the same points.
            if kept is None or not 0 <= len(trials) - kept.listed <= 1:
                kept = Search(study.direction == StudyDirection.MAXIMIZE, self._seed)
            self._searches[key] = kept
        return self._searches[key]

    def __getstate__(self) -> tuple[int, dict[object, Search]]:
        with self._lock:
            return self._seed, copy.deepcopy(self._unpickled | self._searches)  # other threads go on

    def __setstate__(self, state: tuple[int, dict[object, Search]]) -> None:
        self._seed, self._unpickled = state
        self._searches, self._lock = {}, threading.RLock()


def _trials(study: Study) -> list[FrozenTrial]:
    """Under Hyperband, `get_trials` would give those of one bracket only."""
    return study._get_trials(deepcopy=False)


def _check_single_objective(study: Study) -> None:
    if (count := len(study.directions)) > 1:
        raise ValueError(
            f"ecga.optuna.Sampler optimises one objective, and this study has {count}: "
            "combine them, or make the others constraints with trial.set_constraint"
        )
