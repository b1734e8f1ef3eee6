"""The Python examples in the manual run, on the demo's artifacts."""

import re
import subprocess
import sys

import pytest
from conftest import ROOT

EXAMPLES = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in sorted((ROOT / "docs").rglob("*.md"))
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_prints_a_result(code, demo, work):
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=work, text=True)
    assert printed.strip()
    assert "Empty DataFrame" not in printed and " 0 rows" not in printed
