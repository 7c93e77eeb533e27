"""Runs the Python blocks of the README and the manual. Those of one page share a namespace."""

import re
from pathlib import Path
from textwrap import dedent

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^ *```python\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
TEXTS = {page: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


@pytest.mark.parametrize(
    "page", [page for page, text in TEXTS.items() if "```python" in text], ids=lambda page: page.name
)
def test_every_block_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, namespace = TEXTS[page], {"__name__": "__main__"}
    blocks = list(BLOCK.finditer(text))
    assert len(blocks) == text.count("```python")
    for block in blocks:
        lines_before = "\n" * text.count("\n", 0, block.start(1))  # so that a traceback points into the page
        exec(compile(lines_before + dedent(block[1]), page, "exec"), namespace)
