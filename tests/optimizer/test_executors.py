import copy
import math
import os
import threading
import time
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import loky
import numpy as np
import pytest
from distributed import Client, LocalCluster
from subjects import Log, each_kind, ones, optimizer, small, summary, trap

import ecga
from watching import wait_for


@pytest.fixture(scope="module")
def threads():
    with ThreadPoolExecutor(4) as executor:
        yield executor


@each_kind
@pytest.mark.parametrize("batch", [False, True])
def test_workers_make_the_serial_run_at_a_given_batch_size(algorithm, batch, threads):
    keywords = {"max_evals": 300, "batch_size": 10, "batch": batch, "constraints": lambda x: ones(x) - 20}
    serial = summary(optimizer(algorithm).run(trap, **keywords))
    assert summary(optimizer(algorithm).run(trap, workers=threads, **keywords)) == serial


@each_kind
@pytest.mark.parametrize("batch", [False, True])
def test_seeded_runs_repeat_whatever_finishes_first(algorithm, batch, threads):
    def jittery(x):
        time.sleep(np.random.default_rng().random() / 1000)
        return trap(x)

    first, second = (optimizer(algorithm).run(jittery, workers=threads, batch=batch, max_evals=201) for _ in range(2))
    assert summary(first) == summary(second)
    assert first.nfev == 201


@each_kind
def test_all_workers_are_busy_at_once(algorithm, threads):
    opt, lock, running, most = optimizer(algorithm, 40), threading.Lock(), [0], [0]
    all_in = threading.Event()

    def objective(x):
        with lock:
            running[0] += 1
            most[0] = max(most[0], running[0])
        if most[0] == 4:
            all_in.set()
        all_in.wait(0.2)
        with lock:
            running[0] -= 1
        return trap(x)

    opt.run(objective, workers=threads, max_evals=40)
    assert most == [4]


@pytest.mark.parametrize("restored", [False, True])
def test_an_unseeded_run_goes_on_past_a_slow_evaluation(restored, threads):
    opt, calls, released = optimizer(space=100, rng=None), iter(range(1000)), threading.Event()

    def objective(x):
        if (call := next(calls)) == 150:
            released.set()
        assert call != 9 or released.wait(30)
        return ones(x)

    assert (copy.deepcopy(opt) if restored else opt).run(objective, workers=threads, max_evals=200).nfev == 200


def test_a_count_of_workers_takes_lambdas_and_sees_their_latest_state():
    opt, offset, parent = optimizer(space={"n": ecga.Integer(0, 1000)}), [0], os.getpid()
    for result in opt.track(lambda x: offset[0] + (os.getpid() != parent), workers=2, every=20, max_evals=60):
        assert result.fun == offset[0] + 1
        offset[0] -= 10
        opt.notify_change()


def test_the_standard_process_pool_takes_lambdas():
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        space = {"f": ecga.Categorical([lambda: 1, lambda: 4])}
        assert ecga.maximize(lambda x: x["f"](), space, workers=pool, max_evals=10).fun == 4


@pytest.fixture
def cluster():
    settings = {"processes": False, "dashboard_address": None, "protocol": "tcp", "host": "127.0.0.1"}
    settings["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}  # any free port
    with LocalCluster(n_workers=0, threads_per_worker=2, **settings) as local, Client(local) as client:
        yield local, client.get_executor()


def test_dask_evaluates_every_candidate_afresh_and_drops_none_that_has_begun(cluster, tmp_path):
    def objective(x, seconds=0):
        (tmp_path / os.urandom(8).hex()).touch()
        time.sleep(seconds)
        return x.sum()

    local, executor = cluster
    assert ecga.maximize(objective, 2, workers=executor, max_time=0.1).nfev == 0
    local.scale(1)
    result = ecga.maximize(objective, 2, algorithm=small("ecga"), workers=executor, max_evals=30)
    assert (result.fun, len(list(tmp_path.iterdir()))) == (2, 30)
    result = optimizer().run(lambda x: objective(x, 0.6), workers=executor, batch_size=9, max_time=0.5)
    assert result.nfev == len(list(tmp_path.iterdir())) - 30 <= 2


def test_a_cluster_that_grows_is_used_in_full(cluster, tmp_path):
    def objective(x):
        (tmp_path / os.urandom(8).hex()).touch()
        wait_for(lambda: len(list(tmp_path.iterdir())) >= 4, 30)
        return x.sum()

    local, executor = cluster
    threading.Timer(0.2, local.scale, [2]).start()
    assert optimizer(small("ecga")).run(objective, workers=executor, max_evals=8).nfev == 8


@each_kind
@pytest.mark.parametrize("batch_size", [None, 16])
@pytest.mark.parametrize("fault", [KeyError("lost"), None])
def test_a_fault_in_one_worker_keeps_what_the_others_finished(algorithm, batch_size, fault, threads):
    opt, log, calls = optimizer(algorithm), Log(ones), iter(range(10**6))

    def objective(x):
        if next(calls) != 37:
            return log(x)
        if fault is not None:
            raise fault
        return "high"

    with pytest.raises(TypeError if fault is None else KeyError):
        opt.run(objective, workers=threads, batch_size=batch_size, max_evals=200)
    kept = len(log.values)
    assert (opt.result().nfev, opt.result().fun) == (kept, max(log.values))
    assert opt.run(objective, workers=threads, max_evals=100).nfev == kept + 100


def test_a_dead_worker_is_reported_and_replaced():
    opt = optimizer()
    with pytest.raises(BrokenExecutor):
        opt.run(lambda x: os._exit(1), workers=2, max_evals=10)
    assert opt.run(lambda x: x.sum(), workers=2, max_evals=10).nfev == 10


@pytest.mark.parametrize("batch_size", [None, 60])
def test_the_deadline_withdraws_what_has_not_begun(batch_size, threads):
    log = Log(lambda x: time.sleep(0.1) or 0)
    result = optimizer(small("ecga")).run(log, workers=threads, batch_size=batch_size, max_time=0.15)
    assert result.nfev == len(log.values) < 60
    assert "max_time" in result.message


def test_a_task_that_an_executor_cannot_withdraw_is_not_begun_late(tmp_path):
    def objective(x):
        (tmp_path / os.urandom(8).hex()).touch()
        time.sleep(0.6)
        return 0

    with loky.ProcessPoolExecutor(1) as pool:
        ecga.maximize(lambda x: 0, 8, workers=pool, max_evals=1)
        result = optimizer().run(objective, workers=pool, batch_size=8, max_evals=8, max_time=0.5)
    assert result.nfev == len(list(tmp_path.iterdir())) <= 1
    assert "max_time" in result.message


def test_a_callback_stops_a_parallel_run_and_loses_nothing(threads):
    def stop(result):
        if result.nfev >= 20:
            raise StopIteration

    log = Log(lambda x: math.nan if x[0] else ones(x))
    result = optimizer(small("ecga")).run(log, workers=threads, callback=stop)
    assert 20 <= result.nfev == len(log.values) < 30
    assert result.n_failed == np.isnan(log.values).sum()
