import os
import pickle
import subprocess
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from subjects import Log, drive, each_kind, every_algorithm, ones, optimizer, small, summary, trap

import ecga
from ecga import Binary, Categorical, Integer, Ordinal, Real

DATA = Path(__file__).with_name("data")
HEADER = 24


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.ecga"


def as_another_version_wrote_it(path):
    content = bytearray(path.read_bytes())
    start = content.index(b"\xa7sources\xb0") + 9
    content[start : start + 16] = b"0" * 16
    content[20:HEADER] = zlib.crc32(content[HEADER:]).to_bytes(4, "little")
    path.write_bytes(content)


@each_kind
def test_a_run_resumed_in_a_new_process_equals_the_unbroken_run(algorithm, path):
    opt = optimizer(algorithm)
    opt.run(trap, max_evals=777)
    batch = opt.ask(5)
    opt.save(path)
    program = """
import pickle, sys, ecga
from subjects import summary, trap
opt, batch = ecga.Optimizer.load(sys.argv[1]), pickle.load(sys.stdin.buffer)
opt.tell(batch, trap(batch.x))
pickle.dump(summary(opt.run(lambda x: trap(~x), max_evals=1000)), sys.stdout.buffer)
"""
    command = [sys.executable, "-c", program, path]
    child = subprocess.run(command, input=pickle.dumps(batch), capture_output=True, check=True, cwd=DATA.parent)
    opt.tell(batch, trap(batch.x))
    assert pickle.loads(child.stdout) == summary(opt.run(lambda x: trap(~x), max_evals=1000))


@each_kind
def test_a_noisy_constrained_run_resumes_exactly_from_any_point(algorithm):
    def run(resume):
        opt, noise, rows = optimizer(algorithm), np.random.default_rng(0), []
        for step in range(500):
            batch = opt.ask(3)
            x = batch.x ^ (step // 100 % 2 == 1)
            opt.tell(batch, trap(x) + (step > 350) * noise.normal(size=len(x)), ones(x) - 20)
            rows.append(x.tobytes())
            opt = pickle.loads(pickle.dumps(opt)) if resume and step % 3 == 0 else opt
        return rows, summary(opt.result())

    assert run(resume=True) == run(resume=False)


@each_kind
@pytest.mark.parametrize("exact", [True, False])
def test_lost_batches_are_asked_again(algorithm, exact, path):
    opt, log = optimizer(algorithm), Log(ones)
    lost = opt.ask(5)
    opt.save(path)
    if not exact:
        as_another_version_wrote_it(path)
    opt = ecga.Optimizer.load(path)
    for _ in range(100):
        batch = opt.ask(8)
        assert len(batch) > 0
        opt.tell(batch, log(batch.x))
    assert {row.tobytes() for row in lost.x} <= set(log.rows)


@every_algorithm
def test_another_version_keeps_the_lasting_part_and_goes_on(algorithm, path):
    opt = optimizer(algorithm)
    opt.run(lambda x: trap(~x), max_evals=300)
    opt.notify_change()
    before = opt.run(trap, max_evals=700)
    batch = opt.ask(1)
    opt.save(path)
    as_another_version_wrote_it(path)
    loaded = ecga.Optimizer.load(path)
    assert (summary(loaded.result()), loaded.algorithm) == (summary(before), algorithm)
    loaded.tell(batch, trap(batch.x))
    result = loaded.run(trap, max_evals=500)
    assert (result.nfev, result.changes) == (1501, [300])
    assert result.fun >= before.fun
    assert len(loaded.run(lambda x: -trap(x), max_evals=300).changes) == 2


def test_another_version_keeps_a_stale_recommendation_stale(path):
    opt = optimizer()
    x = opt.run(ones, max_evals=100).x
    opt.notify_change()
    opt.save(path)
    as_another_version_wrote_it(path)
    loaded = ecga.Optimizer.load(path)
    assert np.isnan(loaded.result().fun)
    assert loaded.run(lambda x: -ones(x), max_evals=1).fun == -ones(x)


def test_plain_categories_come_back_with_their_types(path):
    choices = ["a'b", "naïve", None, True, 1, 1.0, b"x", (1, ("b", 2.5)), [1], {"k": ()}]
    space = {
        "c": Categorical(choices),
        "n": Integer(-(2**63), 5),
        "r": Real(0.1, 0.3, 7),
        "b": Binary(),
        "v": Binary(2),
        "numpy": Ordinal([np.int8(1), np.float32(0.1), np.str_("a"), np.bytes_(b"b"), np.True_], size=2),
        "log": Real(1, 2, log=True, when={"c": [1.0, [1]], "b": [True]}),
        "step": Integer(0, 9, step=3, size=4, when={"n": [4, 5]}),
    }
    optimizer(space=space).save(path)
    assert repr(ecga.Optimizer.load(path).space) == repr(space)


def test_other_categories_need_the_space(path):
    space = {"kernel": Categorical([np.sin, np.cos, "none"])}
    opt = optimizer(space=space)
    opt.run(lambda x: x["kernel"] is np.cos, max_evals=10)
    opt.save(path)
    with pytest.raises(ValueError, match=r"load\(path, space=space\)"):
        ecga.Optimizer.load(path)
    with pytest.raises(ValueError, match="space must be the one"):
        ecga.Optimizer.load(path, {"kernel": Categorical([np.sin, np.cos])})
    assert ecga.Optimizer.load(path, space=space).result().x["kernel"] is np.cos


OBJECTS = """
import dataclasses, datetime, enum, fractions, functools, math, pathlib
import numpy as np

@dataclasses.dataclass
class Config:
    tags: set

class Model:
    def __init__(self, depth): self._depth, self.me = depth, self
    def fit(self): self.fitted = True

def scaler(factor): return lambda x: x * factor
def first(x): return x
def second(x): return x
Colour = enum.Enum("Colour", "red green")

choices = [
    np.sin, np.cos, math.sin, first, second, lambda x: x, lambda x: -x, scaler(1), scaler(2), Model, Config,
    functools.partial(first, 1), functools.partial(first, 2), Model(1), Model(2), Model(1).fit, Model(2).fit,
    Config({"a", "b", "c"}), Config({"a", "b", "d"}), np.arange(2000), np.arange(2000) % 1999, np.float32, np.float64,
    Colour.red, Colour.green, fractions.Fraction(1, 2), fractions.Fraction(1, 3), pathlib.Path("a"), pathlib.Path("b"),
    math.inf, -math.inf, datetime.date(2000, 1, 1), datetime.date(2000, 1, 2), [first], [second], {"x", "y"}, {"x"},
]
"""


def objects():
    exec(OBJECTS, names := {"__name__": "__main__"})
    return names["choices"]


def test_objects_are_known_again_in_another_process_and_told_from_others(path):
    program = f"""{OBJECTS}
import sys, ecga
opt = ecga.Optimizer(ecga.Categorical(choices), direction="maximize")
choices[13].fit()
opt.save(sys.argv[1])
"""
    subprocess.run([sys.executable, "-c", program, path], check=True, env=os.environ | {"PYTHONHASHSEED": "1"})
    choices = objects()
    ecga.Optimizer.load(path, Categorical(choices))
    for level in range(1, len(choices)):
        other = Categorical([*choices[:level], choices[level - 1], *choices[level + 1 :]])
        with pytest.raises(ValueError, match=f"choice {level} of 'x' was another .* set_space"):
            ecga.Optimizer.load(path, other)
    assert ecga.Optimizer.load(path, other, strict=False).space is other


@pytest.mark.parametrize(
    "other",
    [
        {"a": Categorical(np.array([16, 32, 128])), "b": Real(1, 2)},
        {"a": Ordinal(np.array([16, 32, 64])), "b": Real(1, 2)},
        {"a": Categorical(np.array([16, 32, 64])), "b": Real(1, 2, log=True)},
        {"a": Categorical(np.array([16, 32, 64])), "b": Real(1, 2, when={"a": 16})},
        {"a": Categorical(np.array([16, 32, 64])), "c": Real(1, 2)},
        18,
    ],
)
def test_another_space_is_refused_but_not_another_order(other, path):
    space = {"a": Categorical(np.array([16, 32, 64])), "b": Real(1, 2)}
    optimizer(space=space).save(path)
    with pytest.raises(ValueError, match=r"space must be the one .* set_space"):
        ecga.Optimizer.load(path, other, strict=False)
    assert ecga.Optimizer.load(path, dict(reversed(space.items()))).space == space


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow fewer names")
@pytest.mark.parametrize("name", ["a" * 255, "語" * 85, "🙂" * 63, os.fsdecode(b"\xff" * 255), "[*] \n"], ids=len)
def test_any_valid_name_will_do(name, tmp_path):
    optimizer().save(tmp_path / name)
    assert (ecga.Optimizer.load(tmp_path / name).space, list(tmp_path.iterdir())) == (Binary(24), [tmp_path / name])


def test_a_save_clears_up_after_a_killed_one_but_not_after_one_under_way(path):
    program = """
import os, sys, ecga
os.fsync = lambda _: (print(flush=True), input())
ecga.Optimizer(5, direction="maximize").save(sys.argv[1])
"""
    with subprocess.Popen([sys.executable, "-c", program, path], stdin=-1, stdout=-1) as child:
        child.stdout.readline()
        optimizer().save(path)
        assert len(list(path.parent.iterdir())) == 2
        child.kill()
    optimizer().save(path)
    assert list(path.parent.iterdir()) == [path]


def test_saves_at_the_same_time_all_succeed(path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(optimizer().save, [path] * 100))
    assert (ecga.Optimizer.load(path).space, list(path.parent.iterdir())) == (Binary(24), [path])


def test_every_truncation_and_every_flipped_byte_is_refused(path):
    opt = optimizer(small("ecga", 4), 8)
    drive(opt, ones, 3, 2)
    opt.save(path)
    content = path.read_bytes()
    for position in range(len(content)):
        cut, flipped = path.with_name(f"cut{position}"), path.with_name(f"flipped{position}")
        cut.write_bytes(content[:position])
        with pytest.raises(ValueError, match=f"cut{position}: the checkpoint is truncated"):
            ecga.Optimizer.load(cut)
        flipped.write_bytes(content[:position] + bytes([content[position] ^ 1]) + content[position + 1 :])
        with pytest.raises(ValueError, match="is corrupt" if position >= 20 else "checkpoint"):
            ecga.Optimizer.load(flipped)


def test_a_newer_a_foreign_and_an_oversized_file_are_refused(path):
    optimizer().save(path)
    path.write_bytes(b"ECGACKPT\x03" + path.read_bytes()[9:])
    with pytest.raises(ValueError, match="version 3, newer than 2; upgrade"):
        ecga.Optimizer.load(path)
    path.write_bytes(pickle.dumps(optimizer()))
    with pytest.raises(ValueError, match="not an ecga checkpoint"):
        ecga.Optimizer.load(path)
    os.truncate(path, 2**32 + 1)
    with pytest.raises(ValueError, match="at most 4,294,967,296 bytes"):
        ecga.Optimizer.load(path)
    path.unlink()


def test_a_failed_save_leaves_the_earlier_file_and_no_litter(path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    opt = optimizer()
    opt.save(path)
    opt.run(ones, max_evals=10)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*state\.ecga'"):
        opt.save(path)
    assert (ecga.Optimizer.load(path).result().nfev, list(path.parent.iterdir())) == (0, [path])


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links and modes")
def test_saving_keeps_a_link_and_the_permissions(path):
    path.touch(0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    optimizer().save(link)
    assert (link.is_symlink(), path.stat().st_mode & 0o777, path.stat().st_size > 0) == (True, 0o600, True)


def test_a_missing_folder_is_named_plainly(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent.state'$"):
        optimizer().save(tmp_path / "absent" / "state")
