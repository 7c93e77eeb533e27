import bz2
import gzip
import itertools
import lzma
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ecga import problems
from ecga.problems import files, read_knapsack, read_maxcut, read_maxsat, read_qubo

DATA = Path(__file__).with_name("data")
READERS = {".cnf": read_maxsat, ".wcnf": read_maxsat, ".rudy": read_maxcut, ".sparse": read_qubo, ".kp": read_knapsack}
each_sample = pytest.mark.parametrize("sample", sorted(DATA.iterdir()), ids=lambda path: path.name)
quick = settings(derandomize=True, max_examples=50, deadline=None)


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def write(content, name="instance"):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return folder / name

    return write


def behaviour(problem):
    rows = list(itertools.product([0, 1], repeat=problem.n_bits))
    return problem.direction, problem(rows).tolist(), problem.violation(rows).tolist()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("tiny.cnf", problems.maxsat([[1, 2], [-2], [-1, 3], [2, -3, 4], [-4, 1, 3]])),
        ("top.wcnf", problems.maxsat([[-1], [-2], [-3]], [2, 3, 4], hard=[[1, 2], [2, 3]])),
        ("hard.wcnf", problems.maxsat([[-1], [-2], [-3]], [2, 3, 4], hard=[[1, 2], [2, 3]])),
        ("square.rudy", problems.maxcut([[0, 1], [1, 2], [2, 3], [3, 0], [0, 2]], [1, 2, 3, 4, -2.5])),
        ("matrix.sparse", problems.qubo([[-5, 3, 0], [3, 0, -4.5], [0, -4.5, 2]])),
        ("items.kp", problems.knapsack([10, 40, 30.5, 50], [5, 4, 6, 3], 10)),
    ],
)
def test_the_samples_read_as_written(name, expected):
    problem = READERS[Path(name).suffix](str(DATA / name))
    assert (problem.name, behaviour(problem)) == (name, behaviour(expected))


SPELLINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "padding": lambda text: text.replace(" ", "   ").replace("\n", " \n  "),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n \n"),
    "no last line end": str.rstrip,
    "comment lines": lambda text: "c p cnf 9 9\n# café\n" + text.replace("\n", "\nc 1 2 0\n% 3 4\n"),
    "comments after data": lambda text: text.replace("\n", " # note\n", 2).replace("0\n", "0 c note\n"),
    "latin-1 comment": lambda text: b"c M\xfcller\n" + text.encode(),
    "trailer": lambda text: text.removesuffix("%\n0\n") + "%\n0\n\n",
    "end-of-file mark": lambda text: text + "\x1a",
}


@each_sample
@pytest.mark.parametrize("respell", SPELLINGS.values(), ids=SPELLINGS)
def test_spelling_changes_nothing(sample, respell, save):
    read = READERS[sample.suffix]
    assert behaviour(read(save(respell(sample.read_text())))) == behaviour(read(sample))


@pytest.mark.parametrize(("suffix", "module"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compressed_files_are_read_unless_truncated(suffix, module, save):
    packed = module.compress((DATA / "top.wcnf").read_bytes())
    assert behaviour(read_maxsat(save(packed, "a" + suffix))) == behaviour(read_maxsat(DATA / "top.wcnf"))
    with pytest.raises(ValueError, match="cannot be read"):
        read_maxsat(save(packed[:-12], "a" + suffix))


CLAUSE = st.lists(st.integers(-5, 5).filter(bool), max_size=4)


@quick
@given(
    soft=st.lists(st.tuples(st.integers(1, 10**12), CLAUSE), max_size=6),
    hard=st.lists(CLAUSE, max_size=3),
    form=st.sampled_from(["cnf", "no top", "top", "2022"]),
)
def test_written_clauses_read_back(soft, hard, form, save):
    soft = [(1 if form == "cnf" else weight, clause) for weight, clause in [*soft, (7, [-5])]]
    hard = hard if form in ("top", "2022") else []
    top, count = 2**64 - 1, len(soft) + len(hard)
    header = {"cnf": f"p cnf 5 {count}", "no top": f"p wcnf 5 {count}", "top": f"p wcnf 5 {count} {top}", "2022": "c"}
    rows = [[weight] * (form != "cnf") + clause for weight, clause in soft]
    rows += [[top if form == "top" else "h", *clause] for clause in hard]
    text = "\n".join([header[form], *(" ".join(map(str, [*row, 0])) for row in rows)])
    weights, clauses = zip(*soft, strict=True)
    assert behaviour(read_maxsat(save(text))) == behaviour(problems.maxsat(clauses, weights, hard=hard))


@quick
@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5), st.floats(-1e9, 1e9)), max_size=8))
def test_written_graphs_read_back(save, edges):
    edges = [(i, j, weight) for i, j, weight in edges if i != j]
    graph = read_maxcut(save(f"5 {len(edges)}\n" + "".join(f"{i} {j} {weight}\n" for i, j, weight in edges)))
    for x in itertools.product([0, 1], repeat=5):
        assert graph(x) == pytest.approx(sum(weight for i, j, weight in edges if x[i - 1] != x[j - 1]), abs=1e-5)


@quick
@given(st.lists(st.tuples(st.floats(0, 1e9), st.floats(0, 1e9)), min_size=1, max_size=5), st.sampled_from(" \n"))
def test_written_items_read_back(save, items, separator):
    text = f"{len(items)}{separator}1e3\n" + "".join(f"{profit} {weight}\n" for profit, weight in items)
    assert behaviour(read_knapsack(save(text))) == behaviour(problems.knapsack(*np.array(items).T, 1000))


@pytest.mark.parametrize(
    ("read", "text", "message"),
    [
        (read_maxsat, "", "line 1: the file has neither"),
        (read_maxsat, "p sat 2 1\n1 0", "line 1: expected 'cnf' or 'wcnf' after 'p', but found \"sat\""),
        (read_maxsat, "p cnf 2 2\n\n1 2 0\n", "line 3: the file ends after 1 of the 2 clauses"),
        (read_maxsat, "p cnf 2 2\n1 2 0\n%\n0\n", "line 2: the file ends after 1 of the 2 clauses"),
        (read_maxsat, "p cnf 2 1\r\n1 2 0\r\n-1 0", "line 3: the header declares 1 clauses, but more follow"),
        (read_maxsat, "p cnf 2 1\n1 2", "line 2: expected a literal or the clause's closing 0"),
        (read_maxsat, "c\np cnf 2 1\n1 3 0", 'line 3: expected a literal .* from -2 to 2, but found "3"'),
        (read_maxsat, "p cnf 9999999999 1\n1 0", "line 1: expected the number of variables, .* to 1000000"),
        (read_maxsat, "p cnf 2 4000000000\n1 0", "line 2: the file ends after 1 of the 4000000000"),
        (read_maxsat, "1 2 0\n-1 2 0", "line 2: expected 'h' or the clause's weight \\(no 'p' line"),
        (read_maxsat, "h 1 2\n3 -1 0", "line 1: expected a literal .* but the line ends"),
        (read_maxsat, "h 1 2000000 0", "line 1: expected a literal .* to 1000000"),
        (read_maxsat, f"{2**52} 1 0\n{2**52} 2 0", "line 2: the soft weights must sum to less than 2"),
        (read_maxsat, "p cnf 1 1\n1 0".encode("utf-16"), "line 1: .* not UTF-8"),
        (read_maxcut, "2 1\n0 1 1", 'line 2: expected a vertex, an integer from 1 to 2, but found "0"'),
        (read_maxcut, "2 2\n1 2\n2 1 1", "line 2: expected the edge's weight, a finite number, but the line ends"),
        (read_maxcut, "2 1\n1 2 nan", "line 2: expected the edge's weight"),
        (read_maxcut, "2 2\n1 2 1", "line 2: the file ends after 1 of the 2 edges"),
        (read_maxcut, "2 1\n1 2 1\n2 1 1", "line 3: the header declares 1 edges"),
        (read_knapsack, "2 10\n1 2 3\n4 5 6", "line 2: expected nothing after an item's profit and weight"),
        (read_knapsack, "2 10\n1 2\n4,5 6", 'line 3: expected the item\'s profit, .* but found "4,5"'),
        (read_knapsack, "1 10\n1 -2", "line 2: expected the item's weight, a finite number of at least 0"),
        (read_knapsack, "3 10\n1 2\n", "line 2: the file ends after 1 of the 3 items"),
        (read_knapsack, "2 10\n1 2\n3 4\n5 6", "line 4: the header declares 2 items"),
        (read_knapsack, "3 10\n4 40\n6 50\n9 10\n1 1 0", "line 5: this solution weighs 90, .* swapped"),
        (read_knapsack, "1 10\n# Weight, value\n4 40", "line 2: the columns are headed weight first"),
        (read_knapsack, "2\n1 4 40\n2 6 50\n10", "line 2: .* A knapsack file has 'items capacity', then"),
        (read_maxcut, "2 2\n1 2 3\n2 2 -5", "line 3: an edge from vertex 2 to itself .* read_qubo"),
        (read_maxcut, "p edge 2 1\ne 1 2", "line 1: .* A MAX-CUT file has a line 'vertices edges', then"),
        (read_qubo, "2 2\n1 2 3\n2 1 3", "line 3: variables 2 and 1 have an entry already"),
        (read_qubo, "10\n50 111\n1 4 39", "line 1: .* A QUBO file has a line 'variables entries', then"),
    ],
)
def test_a_bad_file_gets_its_line_and_cause(read, text, message, save):
    with pytest.raises(ValueError, match=f"instance, {message}"):
        read(save(text))


def test_clauses_without_a_header_have_weights_only_if_the_name_allows(save):
    for name in ("a.cnf", "A.CNF.txt", "a.dimacs"):
        with pytest.raises(ValueError, match=r"the 'p cnf' line is missing.* A MAX-SAT file has"):
            read_maxsat(save("1 -2 0\n2 3 0\n", name))
    assert read_maxsat(save("1 -2 0\n2 3 0\n", "a.cnf.wcnf"))([1, 1, 0]) == 3
    assert read_maxsat(save("h -2 0\n2 3 0\n", "a.cnf"))([1, 1, 0]) == 2


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "xztar"])
def test_an_archive_is_named_as_such(kind, tmp_path):
    archive = Path(shutil.make_archive(str(tmp_path / "all"), kind, DATA))
    for path in (archive, shutil.copy(archive, tmp_path / "disguised.cnf")):
        with pytest.raises(ValueError, match=f"is a {kind[-3:]} archive: unpack it"):
            read_maxsat(path)


@pytest.mark.parametrize("name", ["top.wcnf", "square.rudy"])
def test_a_file_cut_before_its_last_number_is_refused(name, save):
    text = (DATA / name).read_text()
    for length in range(text.rindex(" ") + 2):
        with pytest.raises(ValueError, match=r"line \d+: "):
            READERS[Path(name).suffix](save(text[:length]))


@each_sample
@quick
@given(data=st.data())
def test_a_damaged_file_is_read_or_refused_by_line(sample, save, data):
    text = sample.read_text()
    start, length = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 3))
    damaged = text[:start] + data.draw(st.text("019-.e hpc%\né\0", max_size=4)) + text[start + length :]
    try:
        outcome = READERS[sample.suffix](save(damaged))
    except ValueError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert 1 <= int(re.search(r", line (\d+): ", outcome)[1]) <= damaged.count("\n") + 1
    else:
        assert np.isfinite(outcome(np.ones(outcome.n_bits)))


def test_files_past_the_size_limit_are_refused(save, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_SIZE", 100)
    for path in save(b"c" * 101), save(gzip.compress(b"c" * 101), "a.gz"):
        with pytest.raises(ValueError, match="more than the limit of 100 bytes"):
            read_maxsat(path)
