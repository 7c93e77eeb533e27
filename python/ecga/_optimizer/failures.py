"""Failed evaluations, as `catch` and `timeout` make them."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from ecga._optimizer.objective import Errors, Function, Objective, describe

if TYPE_CHECKING:
    from ecga._optimizer.tasks import Reply


def checked(catch: Any) -> Errors:
    kinds = tuple(catch) if isinstance(catch, Iterable) and not isinstance(catch, str) else (catch,)
    if not all(isinstance(kind, type) and issubclass(kind, BaseException) for kind in kinds):
        raise TypeError(f"catch must be an exception class or a tuple of them, not {catch!r:.80}")
    if issubclass(KeyboardInterrupt, kinds):
        raise ValueError("catch must let KeyboardInterrupt through, or Ctrl-C could not stop the run: use Exception")
    return kinds


class Failures:
    """Remembers why an evaluation last failed, and stands in for the functions in a run without workers.

    The core calls those one after the other. The constraints' answer waits here for its turn if it is known sooner:
    when `fun` has failed, or `elsewhere` has evaluated both in another process.
    """

    def __init__(self, objective: Objective) -> None:
        self.objective = objective
        self.elsewhere: Callable[[Any], Reply] | None = None
        self.reason = ""
        self._answer: list[Any] = []

    def note(self, cause: BaseException | str, rows: int) -> Any:
        """What the failed call is taken to have returned."""
        self.reason = cause if isinstance(cause, str) else describe(cause)
        import logging  # slow to import, and most runs have no failure

        logging.getLogger("ecga").info("An evaluation failed: %s", self.reason)
        return self.objective.failure(rows)

    def functions(self) -> tuple[Function, Function | None]:
        if self.elsewhere is None and not self.objective.catch:
            return self.objective.fun, self.objective.constraints
        return self._fun, None if self.objective.constraints is None else self._constraints

    def _fun(self, x: Any) -> Any:
        rows = len(x) if self.objective.batch else 1
        self._answer.clear()
        if self.elsewhere is None:
            try:
                return self.objective.fun(x)
            except self.objective.catch as error:
                self._answer.append(self.note(error, rows))
                return self._answer[0]
        reply = self.elsewhere(x)
        if reply.error is not None and not isinstance(reply.error, self.objective.catch):
            raise reply.error
        values, margins = reply.returned or [self.note(reply.error or reply.text, rows)] * 2
        self._answer.append(margins)
        return values

    def _constraints(self, x: Any) -> Any:
        if self._answer or self.objective.constraints is None:
            return self._answer.pop()
        rows = len(x) if self.objective.batch else 1
        try:
            return self.objective.constraints(x)
        except self.objective.catch as error:
            return self.note(error, rows)
