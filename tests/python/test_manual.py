"""Runs the manual's examples, and checks their types against the stubs."""

import re
from pathlib import Path

import linnet
import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["python.md", "import-export.md", "deploying.md"])
@pytest.mark.usefixtures("samples")
def test_the_examples_run(run, page):
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)
    if page == "deploying.md":  # Its shell commands build Linnet.
        blocks = [block for block in blocks if block[0] == "python"]
    assert blocks
    for index, (language, code) in enumerate(blocks):
        if language == "python":
            Path(f"example{index}.py").write_text(code)
        run(f"python example{index}.py" if language == "python" else code)
    run("mypy --strict --ignore-missing-imports example*.py")


def test_the_stubs_are_sound(run):
    Path("stubs.pyi").write_text(Path(linnet.__file__).with_name("_core.pyi").read_text())
    assert "Success" in run("mypy --config-file= --disable-error-code=override stubs.pyi")
