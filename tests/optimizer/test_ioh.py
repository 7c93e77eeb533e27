import ioh
import pytest

import ecga


@pytest.mark.parametrize("batch", [False, True])
def test_a_problem_runs_with_its_logger(batch, tmp_path):
    problem = ioh.get_problem("OneMax", 2, 20, ioh.ProblemClass.PBO)
    logger = ioh.logger.Analyzer(root=str(tmp_path))
    problem.attach_logger(logger)
    result = ecga.maximize(problem, max_evals=300, batch=batch, rng=0)
    assert (result.nfev, result.fun) == (problem.state.evaluations, pytest.approx(problem.optimum.y))
    logger.close()
    (log,) = tmp_path.rglob("*.dat")
    assert float(log.read_text().split()[-1]) > 0


def test_a_continuous_problem_takes_named_variables():
    problem = ioh.get_problem("Sphere", 1, 3)
    result = ecga.minimize(problem, {name: ecga.Real(-5, 5) for name in "xyz"}, max_evals=3000, rng=0)
    assert result.fun == pytest.approx(problem.optimum.y, abs=1e-3)


@pytest.mark.parametrize(
    ("solve", "keywords", "message"),
    [
        (ecga.minimize, {}, "direction"),
        (ecga.maximize, {"space": 9}, "space"),
        (ecga.maximize, {"workers": 2}, "logger"),
        (ecga.maximize, {"timeout": 2}, "timeout must be None"),
    ],
)
def test_a_call_that_contradicts_the_problem_is_refused(solve, keywords, message):
    with pytest.raises(ValueError, match=message):
        solve(ioh.get_problem("OneMax", 1, 8, ioh.ProblemClass.PBO), max_evals=5, **keywords)


def test_a_continuous_problem_brings_its_bounds_and_refuses_bits():
    problem = ioh.get_problem("Sphere", 1, 3)
    assert ecga.minimize(problem, max_evals=3000, rng=0).x == pytest.approx(problem.optimum.x, abs=0.05)
    with pytest.raises(ValueError, match=r"Real\(low=-5.0, high=5.0"):
        ecga.minimize(problem, 3, max_evals=5)


def total(low, high, **keywords):
    keywords |= {"dimension": 6, "optimization_type": ioh.OptimizationType.MAX, "lb": low, "ub": high}
    return ioh.wrap_problem(lambda x: float(sum(x)), f"total{low}{high}", ioh.ProblemClass.INTEGER, **keywords)


@pytest.mark.parametrize("batch", [False, True])
def test_an_integer_problem_brings_its_bounds(batch):
    result = ecga.maximize(total(2, 9), max_evals=1000, batch=batch, rng=0)
    assert (result.fun, result.x.tolist()) == (54, [9] * 6)


def test_bounds_may_differ_and_be_narrowed():
    problem = total(2, 9)
    assert ecga.maximize(problem, ecga.Integer(3, 4, size=6), max_evals=300, rng=0).fun == 24
    problem.bounds.ub = [3, 4, 5, 6, 7, 8]
    assert ecga.maximize(problem, max_evals=1000, rng=0).x == {f"x{index}": index + 3 for index in range(6)}


@pytest.mark.parametrize("space", [6, ecga.Integer(0, 10, size=6), ecga.Integer(0, 9, size=5), ecga.Real(0, 9, size=6)])
def test_a_space_beyond_the_bounds_is_refused(space):
    with pytest.raises(ValueError, match=r"Integer\(low=0, high=9"):
        ecga.maximize(total(0, 9), space, max_evals=5)


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("enforced", ["HIDDEN", "SOFT", "HARD"])
def test_a_problem_brings_its_constraints(enforced, batch):
    def solve(limit, **keywords):
        problem, how = total(0, 1), getattr(ioh.ConstraintEnforcement, enforced)
        problem.add_constraint(ioh.IntegerConstraint(lambda x: max(0.0, sum(x) - limit), weight=0.01, enforced=how))
        return ecga.maximize(problem, max_evals=300, batch=batch, rng=0, **keywords)

    assert (solve(2).fun, solve(2).success) == (2, True)
    assert (solve(-1).maxcv, solve(-1).success) == (1, False)
    assert solve(2, constraints=lambda x: x[..., :4].sum(axis=-1)).x.tolist() == [0, 0, 0, 0, 1, 1]


def test_a_graph_problem_is_feasible_up_to_its_budget():
    coverage = ioh.get_problem(2100, 1, 1, ioh.ProblemClass.GRAPH)
    for chosen, feasible in ((10, True), (11, False)):
        assert ecga.maximize(coverage, x0=[index < chosen for index in range(450)], max_evals=1).success == feasible
