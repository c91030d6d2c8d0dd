"""Runs every Python block of the README and the docs as a program of its own."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def blocks():
    for page in sorted([*ROOT.glob("README.md"), *ROOT.glob("docs/**/*.md")]):
        text = page.read_text()
        for block in re.finditer(r"(?ms)^```python\n(.*?)^```$", text):
            line = text.count("\n", 0, block.start()) + 1
            yield pytest.param(block[1], id=f"{page.name}:{line}")


@pytest.mark.parametrize("source", list(blocks()))
def test_block_runs_to_its_end(source, tmp_path):
    (tmp_path / "example.py").write_text(source)
    command = [sys.executable, "example.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    # A loop logs some failures and carries on.
    assert "Traceback" not in done.stderr or "# logs a traceback" in source, done.stderr
