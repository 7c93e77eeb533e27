import copy
import logging
import math
import os
import signal
import subprocess
import threading
import time
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor

import numpy as np
import pytest
from subjects import each_kind, ones, optimizer, summary

import ecga
from watching import assert_gone, wait_for


@pytest.fixture(scope="module", params=["serial", "threads"])
def workers(request):
    with ThreadPoolExecutor(3) as executor:
        yield executor if request.param == "threads" else None


@pytest.fixture
def log(caplog):
    caplog.set_level(logging.INFO, "ecga")
    return caplog


def fragile(error):
    """Counts ones, but fails where the first bit is set: with `error`, or else with NaN."""

    def fun(x):
        if not x[..., 0].any():
            return x.sum(axis=-1)
        if error is None:
            return np.full(x.shape[:-1], math.nan)
        raise error

    return fun


@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("where", ["fun", "constraints"])
@pytest.mark.parametrize("way", [{}, {"workers": 2, "batch_size": 1}, {"timeout": 60}], ids=str)
def test_a_caught_exception_is_as_nan(way, where, batch, log):
    def run(error, **keywords):
        fun = fragile(error)
        functions = {"fun": fun} if where == "fun" else {"fun": np.count_nonzero, "constraints": lambda x: fun(x) - 6}
        if batch and where == "constraints":
            functions["fun"] = lambda x: x.sum(axis=1)
        return optimizer(space=12).run(**functions, batch=batch, max_evals=60, **keywords)

    caught = run(MemoryError("too big"), catch=(KeyError, MemoryError), **way)
    assert summary(caught) == summary(run(None, batch_size=way.get("batch_size")))
    assert caught.n_failed > 0
    assert "MemoryError: too big" in log.text


def test_several_constraints_may_fail(workers):
    fun = fragile(KeyError())
    keywords = {"constraints": lambda x: [fun(x) - 5, -1], "catch": KeyError, "workers": workers}
    assert ecga.maximize(ones, 12, max_evals=300, rng=0, **keywords).fun == 5


def test_other_exceptions_come_through_and_track_catches_too(workers):
    with pytest.raises(KeyError):
        ecga.minimize(fragile(KeyError()), 12, max_evals=99, catch=ValueError, workers=workers, rng=0)
    *_, last = optimizer(space=12).track(fragile(KeyError()), max_evals=300, catch=LookupError, workers=workers)
    assert last.fun == 11


def test_an_exception_from_a_process_keeps_its_class_and_traceback():
    class OddError(Exception):
        def __init__(self, code, text):
            super().__init__(f"{code} {text}")

    def odd(x):
        raise OddError(3, "odd")

    with pytest.raises(KeyError) as caught:
        ecga.maximize(lambda x: {}["lost"], 8, max_evals=4, timeout=60)
    assert '{}["lost"]' in str(caught.value.__cause__)
    with pytest.raises(RuntimeError, match="OddError: 3 odd"):
        ecga.maximize(odd, 8, max_evals=4, timeout=60)
    result = ecga.maximize(odd, 8, max_evals=4, timeout=60, catch=OddError)
    assert (result.n_failed, "The last failure: OddError: 3 odd." in result.message) == (4, True)


@each_kind
@pytest.mark.parametrize("batch", [False, True])
@pytest.mark.parametrize("fault", ["raises", "returns None"])
def test_one_bad_point_stops_one_run_only(algorithm, batch, fault, workers):
    bad = np.arange(24) % 2 == 0

    def fun(x):
        if (x == bad).all(axis=-1).any():
            return {}["lost"] if fault == "raises" else None
        return ones(x)

    opt = optimizer(algorithm, x0=bad)
    with pytest.raises(KeyError if fault == "raises" else TypeError):
        opt.run(fun, max_evals=50, batch=batch, batch_size=1, workers=workers)
    done, opt = opt.result().nfev, copy.deepcopy(opt)
    result = opt.run(fun, max_evals=50, batch=batch, batch_size=1, workers=workers)
    assert (result.nfev, result.n_failed > 0, result.success) == (done + 50, True, True)


def test_an_objective_that_always_raises_is_never_hushed():
    opt = optimizer()
    for _ in range(5):
        with pytest.raises(ZeroDivisionError):
            opt.run(lambda x: 1 / 0, max_evals=50)


@pytest.mark.parametrize(
    ("workers", "batch", "where"), [(None, False, "fun"), (None, True, "constraints"), (2, False, "fun")]
)
def test_a_hang_is_a_failure_and_its_processes_are_ended(workers, batch, where, tmp_path, log):
    bad = np.arange(24) % 2 == 0

    def fun(x):
        if (x == bad).all() and not (tmp_path / "pids").exists():
            child = subprocess.Popen(["sleep", "600"], start_new_session=True)
            orphan = subprocess.check_output("sleep 600 >/dev/null & echo $!", shell=True, text=True)
            (tmp_path / "pids").write_text(f"{os.getpid()} {child.pid} {orphan}")
            child.wait()
        (tmp_path / f"{os.urandom(8).hex()}.done").touch()
        return x.sum(axis=-1) - 99

    functions = {"fun": lambda x: x.sum(axis=-1)} | {where: fun}
    result = optimizer(x0=bad).run(
        **functions, batch=batch, batch_size=2 if workers else 1, workers=workers, timeout=2, max_evals=8
    )
    assert result.success
    assert result.nfev - result.n_failed == len(list(tmp_path.glob("*.done")))
    assert result.n_failed == 1
    assert "timeout of 2 s" in log.text
    assert_gone((tmp_path / "pids").read_text().split())


def test_a_crash_can_be_caught(log):
    start = np.arange(24) % 2 == 0
    opt = optimizer(x0=start)
    crash = {"fun": lambda x: os._exit(3) if (x == start).all() else x.sum(), "timeout": 60, "batch_size": 1}
    assert opt.run(**crash, catch=BrokenExecutor, max_evals=3).n_failed >= 1
    assert "exit code 3" in log.text


@pytest.mark.parametrize("keywords", [{"workers": 2, "batch_size": 20}, {"timeout": 600}], ids=str)
def test_ctrl_c_ends_the_processes(keywords, tmp_path):
    def interrupt():
        wait_for(lambda: any(tmp_path.iterdir()))
        os.kill(os.getpid(), signal.SIGINT)

    opt = optimizer()
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        opt.run(lambda x: (tmp_path / str(os.getpid())).touch() or time.sleep(600), max_evals=40, **keywords)
    assert_gone(path.name for path in tmp_path.iterdir())
    assert opt.run(ones, max_evals=30).nfev == 30


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"catch": "KeyError"}, TypeError, "exception class"),
        ({"catch": (KeyError(),)}, TypeError, "exception class"),
        ({"catch": True}, TypeError, "exception class"),
        ({"catch": BaseException}, ValueError, "Ctrl-C"),
        ({"timeout": 0}, ValueError, "above 0"),
        ({"timeout": math.nan}, ValueError, "timeout"),
        ({"timeout": "5"}, TypeError, "timeout"),
        ({"timeout": 5, "workers": ThreadPoolExecutor(1)}, ValueError, "cannot end a task"),
    ],
)
def test_what_cannot_be_done_is_refused(keywords, error, message):
    with pytest.raises(error, match=message):
        ecga.maximize(ones, 8, max_evals=5, **keywords)
