import _thread
import math
import multiprocessing
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pytest
from subjects import Log, drive, each_kind, ones, optimizer, summary, trap

import ecga

TRAP = ecga.problems.dynamic_trap(k=5, blocks=40, cycle=5).at(0)


@each_kind
@pytest.mark.parametrize("error", [KeyError("lost"), KeyboardInterrupt(), StopIteration()])
@pytest.mark.parametrize("where", ["fun", "constraints"])
def test_an_exception_comes_through_and_the_run_goes_on_as_if_unbroken(algorithm, error, where):
    unbroken, log, calls = Log(trap), Log(trap), iter(range(1000))

    def failing(x):
        if next(calls) == 77:
            raise error
        return log(x)

    functions = {"fun": trap, "constraints": trap}
    expected = optimizer(algorithm, detect=False).run(**functions | {where: unbroken}, max_evals=200)
    opt = optimizer(algorithm, detect=False)
    with pytest.raises(type(error)) as caught:
        opt.run(**functions | {where: failing}, max_evals=200)
    assert (caught.value, opt.result().nfev) == (error, 77)
    assert summary(opt.run(**functions | {where: failing}, max_evals=123)) == summary(expected)
    assert log.rows == unbroken.rows


@pytest.mark.parametrize("fun", [TRAP, np.count_nonzero], ids=["built in", "written in C"])
@pytest.mark.parametrize("algorithm", ["tracker", ecga.ECGA(population_size=20_000)], ids=["tracker", "ecga"])
def test_ctrl_c_stops_an_endless_run_and_changes_nothing(algorithm, fun):
    opt = optimizer(algorithm, 200, detect=False)
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        opt.run(fun, target=math.inf)
    result = opt.run(fun, max_evals=100)
    assert summary(result) == summary(optimizer(algorithm, 200, detect=False).run(fun, max_evals=result.nfev))


@pytest.fixture
def long_step():
    """An optimiser whose next `tell` ends a generation and learns a large model."""
    opt = optimizer(ecga.ECGA(population_size=20_000, tournament_size=2), 4000, detect=False)
    batch = opt.ask()
    return opt, batch, np.random.default_rng(0).random(len(batch))


def test_ctrl_c_in_model_building_keeps_the_generation(long_step):
    opt, batch, values = long_step
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):  # noqa: PT012
        opt.tell(batch, values)
        opt.ask()
    assert (opt.result().nfev, opt.result().fun) == (len(values), values.max())


def test_a_signal_is_heard_in_the_middle_of_the_statistical_models_fit():
    """Only a handler that runs inside a step is refused the optimiser."""
    opt, rng = optimizer(space=ecga.Real(0, 1, size=256), noisy=True), np.random.default_rng(0)
    points = rng.random((300, 256))
    opt.run(np.sum, constraints=lambda x: x[:8] - 0.9, max_evals=1)
    previous = signal.signal(signal.SIGALRM, lambda *_: opt._core.snapshot())
    signal.setitimer(signal.ITIMER_REAL, 0.03, 0.001)
    try:
        with pytest.raises(RuntimeError, match="middle of a step"):
            opt.observe(points, points.sum(axis=1), points[:, :8] - 0.9)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert opt.run(np.sum, constraints=lambda x: x[:8] - 0.9, max_evals=1).nfev == 2


def test_a_signal_handler_that_uses_a_busy_optimiser_gets_an_error_not_a_deadlock(long_step):
    opt, batch, values = long_step
    previous = signal.signal(signal.SIGINT, lambda *_: opt.result())
    threading.Timer(0.05, _thread.interrupt_main).start()
    try:
        with pytest.raises(RuntimeError, match="middle of a step"):  # noqa: PT012
            opt.tell(batch, values)
            opt.ask()
    finally:
        signal.signal(signal.SIGINT, previous)


@each_kind
@pytest.mark.parametrize("batch", [False, True])
def test_overwriting_the_argument_harms_nothing(algorithm, batch):
    def vandal(fun):
        return lambda x: (fun(x), x.fill(True))[0]

    def limit(x):
        return ones(x) - 18

    clean = optimizer(algorithm).run(trap, constraints=limit, max_evals=300, batch=batch)
    opt = optimizer(algorithm)
    opt.run(vandal(trap), constraints=vandal(limit), max_evals=300, batch=batch).x.fill(True)
    assert summary(opt.result()) == summary(clean)


@pytest.mark.parametrize(
    ("returned", "batch", "error", "message"),
    [
        (None, False, TypeError, "fun must return one real number, not NoneType"),
        ("3", False, TypeError, "one real number, not str"),
        (np.complex128(1), False, TypeError, "one real number"),
        ([1.0, 2.0], False, ValueError, r"one real number, not an array of shape \(2,\)"),
        (1.0, True, ValueError, r"one real number for each row, shape \(1,\), not a single number"),
        ({"loss": 1}, True, TypeError, "one real number for each row"),
    ],
)
def test_a_wrong_return_says_what_was_expected(returned, batch, error, message):
    with pytest.raises(error, match=message):
        ecga.maximize(lambda x: returned, 8, max_evals=1, batch=batch)


@pytest.mark.parametrize("one", [1, True, np.True_, np.float32(1), np.uint8(1), np.array(1.0), Decimal(1)])
def test_any_real_number_will_do(one):
    assert ecga.maximize(lambda x: one, 8, max_evals=1).fun == 1


@each_kind
@pytest.mark.parametrize(("solve", "sign"), [(ecga.maximize, 1), (ecga.minimize, -1)])
def test_infinities_rank_as_expected(algorithm, solve, sign):
    def objective(x):
        return sign * (-math.inf if x[0] else math.inf if x[1:5].all() else ones(x))

    assert solve(objective, 12, algorithm=algorithm, max_evals=600, rng=0).fun == sign * math.inf
    result = solve(lambda x: math.nan if x[0] else -sign * math.inf, 12, algorithm=algorithm, max_evals=200, rng=0)
    assert (result.fun, result.x[0]) == (-sign * math.inf, False)


def threaded_run():
    return summary(ecga.maximize(TRAP, algorithm="ecga", max_evals=15_000, rng=0))


@pytest.mark.skipif(sys.platform == "win32", reason="there is no fork")
def test_a_child_forked_after_a_threaded_run_works():
    ecga.set_threads(2)
    expected = threaded_run()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(threaded_run).get(timeout=60) == expected


def test_threads_run_their_own_optimisers():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: threaded_run(), range(4))) == [threaded_run()] * 4


@each_kind
def test_threads_share_one_optimiser(algorithm):
    opt, log = optimizer(algorithm), Log(ones)
    jobs = [lambda: drive(opt, log, 200, 3), lambda: opt.run(log, max_evals=500)] * 2
    with ThreadPoolExecutor(4) as pool:
        for future in [pool.submit(job) for job in jobs]:
            future.result()
    assert (opt.result().nfev, opt.result().fun) == (len(log.values), max(log.values))
