"""Graphs that take samples: STFT, pre-emphasis and 16-bit inputs."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from onnx import TensorProto
from onnx_support import (
    END,
    TANH,
    import_log,
    ints,
    markers,
    model_text,
    noise,
    normal,
    number,
    recording,
    refusal,
    session,
    step,
    write_graph,
)

SIZE = 32
BINS = SIZE // 2 + 1
HANN = np.hanning(SIZE + 1)[:-1].astype("float32")
HAMMING = np.hamming(SIZE).astype("float32")


def cut(first, end, of=None, **options):
    return step("Slice", of, ints(first), ints(end), ints(1), **options)


def padded(mode):
    return step("Pad", None, ints(0, SIZE // 2, 0, SIZE // 2), mode=mode)


def stft(window=HANN, **attributes):
    return [
        step("Unsqueeze", None, ints(2)),
        step("STFT", None, np.array(8), window, np.array(SIZE), outputs=["parts"], **attributes),
    ]


POWER = [step("ReduceSumSquare", axes=[-1], keepdims=0)]
POWERS = {
    "sum-of-squares": POWER,
    "length": [step("ReduceL2", axes=[-1], keepdims=0)],
    "squared-length": [step("ReduceL2", axes=[-1], keepdims=0), step("Pow", None, number(2))],
    "squares-summed": [step("Pow", None, number(2)), step("ReduceSum", None, ints(3), keepdims=0)],
    "part-by-part": [
        step("Gather", "parts", np.array(0), axis=3),
        step("Mul", None, None, outputs=["real"]),
        step("Gather", "parts", np.array(1), axis=3),
        step("Mul", None, None),
        step("Add", "real", None),
    ],
}
BANDS = [step("MatMul", None, abs(noise(BINS, 5))), step("Log")]

EMPHASES = {
    "first-sample-kept": [
        cut(0, -1, "x"),
        step("Mul", None, number(0.97), outputs=["before"]),
        cut(1, END, "x"),
        step("Sub", None, "before", outputs=["others"]),
        cut(0, 1, "x"),
        step("Concat", None, "others", axis=1),
    ],
    "shifted": [
        step("Pad", None, ints(0, 1, 0, -1)),
        step("Mul", None, number(-0.9)),
        step("Add", "x", None),
    ],
    "convolved-with-a-gain": [
        step("Unsqueeze", None, ints(1)),
        step("Conv", None, np.float32([[[-1.9, 2]]]), pads=[1, 0]),
        step("Squeeze", None, ints(1)),
    ],
}


def assert_same_on_a_recording(run, length=803):
    samples, output = recording(run, length)
    want = session().run(None, {"x": samples[None]})[0][0]
    assert_allclose(output, want.reshape(len(want), -1), atol=2e-4)


@pytest.mark.parametrize("name", POWERS)
def test_an_stft_becomes_the_front_end(run, name):
    write_graph([padded("reflect"), *stft(), *POWERS[name], *BANDS], ("batch", "samples"))
    run("nnet-import model.onnx model.nnet")
    assert markers(run) == ["Log"]
    assert_same_on_a_recording(run)


@pytest.mark.parametrize("steps", [stft(""), stft(onesided=0)])
def test_an_stft_whose_parts_are_used_is_a_fixed_convolution(run, steps):
    write_graph([*steps, TANH], (1, "samples"))
    run("nnet-import model.onnx model.nnet")
    assert "<LearnRateCoef> 0 " in model_text(run)
    assert_same_on_a_recording(run)


@pytest.mark.parametrize("mode", ["constant", "reflect"])
@pytest.mark.parametrize("name", EMPHASES)
def test_pre_emphasis_joins_the_front_end(run, name, mode):
    write_graph([*EMPHASES[name], padded(mode), *stft(), *POWER, *BANDS], (1, "samples"))
    run("nnet-import model.onnx model.nnet")
    assert markers(run) == ["Log"]
    for length in (800, 803):
        assert_same_on_a_recording(run, length)


@pytest.mark.parametrize("shape", [(1, "samples"), (1, 803)])
def test_pre_emphasis_that_the_front_end_would_change_stays_in_the_network(run, shape):
    write_graph([*EMPHASES["first-sample-kept"], *stft(HAMMING), *POWER, *BANDS], shape)
    run("nnet-import --time-axis=1 model.onnx model.nnet")
    assert markers(run)[:2] == ["Convolution", "Convolution"]
    assert_same_on_a_recording(run)


def test_a_graph_may_take_16_bit_samples(run):
    scaled = [step("Cast", to=TensorProto.FLOAT), step("Div", None, number(32768))]
    write_graph(
        [*scaled, padded("reflect"), *stft(), *POWER, *BANDS], (1, "n"), kind=TensorProto.INT16
    )
    assert "takes 16-bit samples" in refusal(run, "--full-scale=1")
    assert "from -32768 to 32768" in import_log("model.onnx", "model.nnet")
    assert markers(run) == ["Log"]
    samples, output = recording(run)
    want = session().run(None, {"x": (32768 * samples[None]).astype("int16")})[0][0]
    assert_allclose(output, want, atol=2e-4)


def test_frames_that_a_reshape_cuts_make_a_convolution(run):
    steps = [
        step("Reshape", None, ints(-1, 4, 300)),
        step("Transpose", perm=[0, 2, 1]),
        step("Conv", None, normal(3, 300, 1), normal(3)),
        step("Transpose", perm=[0, 2, 1]),
    ]
    write_graph(steps, (1, 1200))
    run("nnet-import --time-axis=1 model.onnx model.nnet")
    assert markers(run) == ["Convolution"]
    assert_same_on_a_recording(run, 1200)
