"""The programs in docs/python.md run, and print what their comments say."""

import re
from pathlib import Path

import pytest
from support import run_python

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text()
PROGRAMS = re.findall(r"^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("number", range(len(PROGRAMS)))
def test_a_program_prints_what_the_page_says(tmp_path: Path, number: int) -> None:
    expected = re.findall(r"print\(.*\)  # (.*)", PROGRAMS[number])
    assert expected
    ran = run_python(tmp_path, PROGRAMS[number])
    assert (ran.returncode, ran.stdout.splitlines(), ran.stderr) == (0, expected, "")
