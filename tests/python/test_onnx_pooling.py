"""Graphs that sum an utterance up: by a last state, a maximum, or the frame at one end."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from onnx_support import (
    END,
    SHAPE,
    TANH,
    along_time,
    assert_same_as_onnx_runtime,
    forward,
    ints,
    markers,
    model_text,
    noise,
    normal,
    port,
    recurrent,
    refusal,
    session,
    step,
    subgraph,
    time_slice,
    write_graph,
)


def last_state(kind, gates, directions=1, **attributes):
    """Gives (1, batch, each direction's state)."""
    layer = recurrent(kind, gates, directions, outputs=["all", "last"], **attributes)[0]
    return [layer, step("Transpose", "last", perm=[1, 0, 2]), step("Reshape", None, ints(1, 1, -1))]


GRAPHS = {
    "lstm": (last_state("LSTM", 4), "last"),
    "both-directions": (last_state("GRU", 3, 2, linear_before_reset=1), "first"),
    "state-times-frames": (
        [*last_state("RNN", 1), step("MatMul", None, normal(3, 4)), step("Mul", None, "x")],
        "last",
    ),
    "maximum": ([TANH, step("ReduceMax", axes=[0])], "max"),
    "minimum": ([step("ReduceMin", axes=[0])], "max"),
    "maximum-of-all": ([step("ReduceMax"), step("Sub", "x", None), step("Exp")], "max"),
    "global-maximum": (along_time(step("GlobalMaxPool")), "max"),
    "last-by-index": ([TANH, step("Gather", None, np.array(-1))], "last"),
    "last-by-slice": ([*recurrent("RNN", 1), time_slice(-1, END)], "last"),
    "less-the-first": ([time_slice(0, 1), step("Sub", "x", None)], "first"),
    "layer-after-pooling": ([step("ReduceMax", axes=[0]), *last_state("LSTM", 4)], "max"),
    "joined-to-constants": (
        [*last_state("RNN", 1), step("Concat", None, normal(1, 1, 2), axis=2)],
        "last",
    ),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_pooling_gives_onnx_runtimes_output(run, name):
    steps, statistic = GRAPHS[name]
    write_graph(steps, ("frames", 1, 4))
    run("nnet-import model.onnx model.nnet")
    assert f"<Statistics> {statistic}" in model_text(run)
    for frames in (1, 11, 130):
        assert_same_as_onnx_runtime(run, frames)


def test_a_cell_state_is_refused(run):
    write_graph([recurrent("LSTM", 4, outputs=["all", "h", "c"])[0], step("Tanh", "c")])
    assert "'step1' (Tanh): it uses an LSTM's last cell state" in refusal(run)


def test_the_first_of_a_batch_is_not_taken_for_the_first_frame(run):
    write_graph([step("Gather", None, np.array(0)), TANH], ("batch", "frames", 4))
    assert "--time-axis" in refusal(run)
    run("nnet-import --time-axis=1 model.onnx model.nnet")
    assert markers(run) == ["Tanh"]


def test_a_maximum_over_everything_does_not_make_the_batch_time(run):
    levelled = [step("ReduceMax"), step("Sub", "x", None)]
    shape = ("batch", 4, "frames")
    write_graph([*levelled, step("ReduceSum", None, ints(2))], shape)
    assert "no plain sum" in refusal(run)
    write_graph([*levelled, step("Conv", None, normal(3, 4, 3), pads=[1, 1])], shape)
    run("nnet-import model.onnx model.nnet")
    x = noise(1, 4, 9)
    assert_allclose(forward(run, x[0].T), session().run(None, {"x": x})[0][0].T, atol=1e-5)


def test_one_step_without_state_is_refused(run):
    write_graph(last_state("RNN", 1), (1, 1, 4))
    assert "starts anew" in refusal(run)


def test_the_last_state_of_one_step_is_that_frames_output(run):
    """As PyTorch scripts an LSTMCell: the states pass through an If on the number of axes."""
    squeezed = [
        step("Squeeze", "next_h", ints(0), outputs=["flat_h"]),
        step("Squeeze", "next_c", ints(0), outputs=["flat_c"]),
    ]
    kept = [
        step("Identity", "next_h", outputs=["same_h"]),
        step("Identity", "next_c", outputs=["same_c"]),
    ]
    steps = [
        step("Unsqueeze", None, ints(0)),
        recurrent("LSTM", 4, 1, ["", "h", "c"], outputs=["all", "next_h", "next_c"])[0],
        SHAPE,
        step("Size"),
        step("Equal", None, np.array(2)),
        step(
            "If",
            outputs=["last_h", "last_c"],
            then_branch=subgraph("then", squeezed, outputs=["flat_h", "flat_c"]),
            else_branch=subgraph("else", kept, outputs=["same_h", "same_c"]),
        ),
        step("MatMul", "last_h", normal(3, 2)),
    ]
    states = [port(name, [1, 1, 3]) for name in "hc"]
    write_graph(steps, (1, 4), inputs=states, outputs=["next_h", "next_c"])
    run("nnet-import model.onnx model.nnet")
    assert markers(run) == ["Lstm", "LinearTransform"]
    x, outputs, runner = noise(6, 4), [], session()
    h = c = np.zeros((1, 1, 3), "float32")
    for frame in x:
        output, h, c = runner.run(None, {"x": frame[None], "h": h, "c": c})
        outputs.append(output[0])
    assert_allclose(forward(run, x), outputs, atol=1e-5)
