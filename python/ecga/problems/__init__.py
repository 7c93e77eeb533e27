"""Problems: built-in landscapes that are evaluated natively, files, and your own functions."""

from ecga.problems.dynamic import Clock, DynamicProblem
from ecga.problems.problem import Problem, from_function

__all__ = ["Clock", "DynamicProblem", "Problem", "from_function"]
