import os
import subprocess
import wave

import numpy as np
import onnx_support
import pytest

RECOGNISER = """<Frontend> <SampleFrequency> 8000 <NumMelBins> 10 <StackFrames> 2 </Frontend>
<LayerNorm>
<Gru> <OutputDim> 16 <ParamRange> 1
<AffineTransform> <OutputDim> auto <ParamStddev> 1 <BiasRange> 0
<LogSoftmax>
<Symbols> 4 <blk> <space> a b </Symbols>
"""


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def seeded():
    """Gives a test the same random numbers, whichever tests have run before it."""
    onnx_support.random.bit_generator.state = np.random.default_rng(1).bit_generator.state


@pytest.fixture
def run():
    """Runs a command line, and returns its output, or its messages if it is meant to fail."""

    def run(command, fails=False):
        bash = ["bash", "-euo", "pipefail", "-c", command]
        done = subprocess.run(bash, capture_output=True, text=True, env=os.environ)
        assert done.returncode == (255 if fails else 0), done.stderr
        return done.stderr if fails else done.stdout

    return run


@pytest.fixture
def samples(run):
    """Writes an untrained final.nnet and a chirp in hello.wav, and returns the chirp."""
    run(f"echo '{RECOGNISER}' | nnet-initialize - final.nnet")
    chirp = (8000 * np.sin(np.arange(8000) ** 2 / 3000)).astype(np.int16)
    with wave.open("hello.wav", "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(chirp.tobytes())
    return chirp
