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
    ],
)
def test_a_call_that_contradicts_the_problem_is_refused(solve, keywords, message):
    with pytest.raises(ValueError, match=message):
        solve(ioh.get_problem("OneMax", 1, 8, ioh.ProblemClass.PBO), max_evals=5, **keywords)


def test_a_continuous_problem_refuses_plain_bits():
    with pytest.raises(ValueError, match="dict of 3 Real variables"):
        ecga.minimize(ioh.get_problem("Sphere", 1, 3), max_evals=5)
