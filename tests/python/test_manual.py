"""Runs the manual's examples, and checks their types against the stubs."""

import re
from pathlib import Path

import linnet
import pytest
import torch
from torch import nn

DOCS = Path(__file__).parents[2] / "docs"


class Detector(nn.Module):
    """A stand-in with the inputs of Silero's file: samples, a state, and the rate."""

    def __init__(self):
        super().__init__()
        self.cell = nn.GRUCell(576, 4)

    def forward(self, samples, state, sr):
        state = self.cell(samples[:, -576:], state)
        return torch.sigmoid(state * (sr / 16000)), state


def write_detector(path):
    torch.manual_seed(1)
    example = (torch.randn(1, 576), torch.zeros(1, 4), torch.tensor(16000))
    options = {"input_names": ["input", "state", "sr"], "dynamic_axes": {"input": {1: "samples"}}}
    torch.onnx.export(Detector().eval(), example, path, dynamo=False, **options)


@pytest.mark.parametrize("page", ["python.md", "import-export.md", "deploying.md"])
@pytest.mark.usefixtures("samples")
def test_the_examples_run(run, page):
    blocks = re.findall(r"^```(python|sh)\n(.*?)^```", (DOCS / page).read_text(), re.M | re.S)
    if page == "deploying.md":  # Its shell commands build Linnet.
        blocks = [block for block in blocks if block[0] == "python"]
    if page == "import-export.md":
        write_detector("silero_vad.onnx")
    assert blocks
    for index, (language, code) in enumerate(blocks):
        if language == "python":
            Path(f"example{index}.py").write_text(code)
        run(f"python example{index}.py" if language == "python" else code)
    run("mypy --strict --ignore-missing-imports example*.py")


def test_the_stubs_are_sound(run):
    Path("stubs.pyi").write_text(Path(linnet.__file__).with_name("_core.pyi").read_text())
    assert "Success" in run("mypy --config-file= --disable-error-code=override stubs.pyi")
