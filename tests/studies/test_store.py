import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from small import ALGORITHMS, Inline, run, study

from ecga import ECGA, load_study, problems
from ecga.studies import store

STORED = Path(__file__).with_name("data")

# Each run notes its seed. While the file `hold` exists, those from seed 5 on never end.
SCRIPT = """
import os, time
from pathlib import Path
import ecga

def make(seed):
    with open("started", "a") as log:
        print(seed, os.getpid(), file=log)
    while seed >= 5 and Path("hold").exists():
        time.sleep(0.01)
    return ecga.problems.dynamic_trap(3, 4, 2)

study = ecga.Study({"trap": make}, ecga.ECGA(40, 4), 8, generations=6)
Path("started").write_text("")
study.run("out", workers=2, progress=False)
"""


def started(folder):
    log = folder / "started"
    return dict(map(int, line.split()) for line in log.read_text().splitlines()) if log.exists() else {}


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_killed_study_loses_and_repeats_nothing_and_leaves_no_worker(tmp_path):
    psutil = pytest.importorskip("psutil")
    (tmp_path / "hold").touch()
    (tmp_path / "script.py").write_text(SCRIPT)
    with subprocess.Popen([sys.executable, "script.py"], cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: {5, 6} <= started(tmp_path).keys())
            workers = [psutil.Process(started(tmp_path)[seed]) for seed in (5, 6)]
            with pytest.raises(ValueError, match="still running"):
                load_study(tmp_path / "out")
        finally:
            process.kill()
    assert load_study(tmp_path / "out").table["seed"].tolist() == [0, 1, 2, 3, 4]
    psutil.wait_procs(workers, timeout=30)
    assert not any(worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE for worker in workers)

    (tmp_path / "hold").unlink()
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True)
    assert sorted(started(tmp_path)) == [5, 6, 7]
    unbroken = run(
        study(problems={"trap": problems.dynamic_trap(3, 4, 2)}, algorithms=ECGA(40, 4), seeds=8, generations=6)
    )
    pd.testing.assert_frame_equal(load_study(tmp_path / "out").table, unbroken.table)
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["runs.parquet"]


@pytest.mark.parametrize("written", [False, True])
def test_a_stop_on_either_side_of_the_last_write_repeats_nothing(tmp_path, monkeypatch, written):
    publish = store.Folder.publish

    def interrupted(folder, contents):
        if written:
            publish(folder, contents)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(store.Folder, "publish", interrupted)
        with pytest.raises(KeyboardInterrupt):
            run(study(), tmp_path)
    resumed = run(study(), tmp_path, workers := Inline())
    assert workers.submitted == 0
    pd.testing.assert_frame_equal(resumed.table, run(study()).table)


def own(scale):
    return {"own": problems.from_function(lambda x: scale * x.sum(), 8, direction="maximize")}


@pytest.mark.parametrize(
    "changes",
    [
        {"problems": own(2)},
        {"algorithms": ALGORITHMS | {"rtr": ECGA(60, 4)}},
        {"seeds": 3},
        {"generations": 3},
        {"notify": False},
    ],
    ids=lambda changes: next(iter(changes)),
)
def test_a_different_study_is_refused_and_nothing_is_touched(tmp_path, changes):
    first = {"problems": own(1), "seeds": 1, "generations": 2}
    run(study(**first), tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    with pytest.raises(ValueError, match=rf"different study \(it differs in {next(iter(changes))}\)"):
        run(study(**first | changes), tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_the_table_is_plain_parquet(tmp_path):
    table = run(study(), tmp_path).table
    columns = ["problem", "algorithm", "seed", "offline_error"]
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "runs.parquet")[columns], table[columns])


def test_foreign_damaged_and_newer_files_are_refused(tmp_path):
    path = tmp_path / "runs.parquet"
    with pytest.raises(FileNotFoundError, match="holds no study"):
        load_study(tmp_path)

    run(study(), tmp_path)
    whole, table = path.read_bytes(), pq.read_table(path)
    middle = len(whole) // 4
    for damaged in (whole[:-100], whole[:middle] + bytes(200) + whole[middle + 200 :]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged"):
            load_study(tmp_path)

    pq.write_table(table.replace_schema_metadata({"ecga": json.dumps({"format": store.FORMAT + 1})}), path)
    with pytest.raises(ValueError, match="upgrade"):
        load_study(tmp_path)

    pd.DataFrame({"mine": [1]}).to_parquet(path)
    with pytest.raises(ValueError, match="not the table of a study"):
        run(study(), tmp_path)
    assert pd.read_parquet(path)["mine"].tolist() == [1]


@pytest.mark.parametrize("name", ["format-1", "format-1-killed"])
def test_stored_studies_still_open_whole(tmp_path, name):
    results = load_study(shutil.copytree(STORED / name, tmp_path / name))
    expected = json.loads((STORED / "format-1.json").read_text())
    assert results.settings == expected["settings"]
    assert results.table[list(expected["table"])].to_dict("list") == expected["table"]
    trace = results.traces()["rtr"][-1]
    assert {name: getattr(trace, name).tolist() for name in expected["trace"]} == expected["trace"]
    assert {name: getattr(trace.progress, name).tolist() for name in expected["progress"]} == expected["progress"]
    assert trace.linkage == expected["linkage"]
