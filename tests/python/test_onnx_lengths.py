"""What graphs do with the length: sizes, masks, tables of positions, and one long fixed length."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from onnx import TensorProto
from onnx_support import (
    FRAME_COUNT,
    TANH,
    TIME_FIRST,
    along_time,
    assert_same_as_onnx_runtime,
    import_log,
    ints,
    markers,
    noise,
    normal,
    number,
    port,
    recording,
    recurrent,
    refusal,
    session,
    step,
    write_graph,
)

TABLE = noise(200, 1, 4)
ALL_FRAMES = [step("Shape", "x", end=1), step("Slice", TABLE, ints(0), None, ints(0))]


def table_rows(*steps):
    """The steps turn the frames' numbers into rows of the table."""
    return [
        *FRAME_COUNT,
        step("Range", np.array(0), None, np.array(1)),
        *steps,
        step("Gather", TABLE[:, 0], None),
        step("Unsqueeze", None, ints(1)),
        step("Add", "x", None),
    ]


def padding_mask(*steps):
    """As transformers makes one: a mark on the last frame, and its sum from the end. The steps may
    change the number of frames, which comes from an input `mask`."""
    return [
        step("Shape", "mask"),
        step("ConstantOfShape", value=onnx.numpy_helper.from_array(ints(0)), outputs=["zeros"]),
        step("CumSum", "mask", np.array(0)),
        step("Gather", None, ints(-1), outputs=["count"]),
        *steps,
        step("Sub", None, np.array(1)),
        step("Unsqueeze", None, ints(1)),
        step("ScatterND", "zeros", None, ints(1)),
        step("CumSum", None, np.array(0), reverse=1),
        step("Cast", to=TensorProto.BOOL),
        step("Reshape", None, ints(-1, 1, 1)),
        step("Where", None, "x", number(0)),
        TANH,
    ]


MASK = port("mask", ["frames"], TensorProto.INT64)

TABLES = {
    "sliced": [*ALL_FRAMES, step("Add", "x", None)],
    "scaled": [*ALL_FRAMES, step("Mul", number(0.3), None), step("Add", None, "x")],
    "indexed-from-the-third-row": table_rows(step("Add", None, np.array(2))),
    "channels-first": [
        step("Shape", "x", end=1),
        step("Slice", noise(4, 200), ints(0), None, ints(1), outputs=["part"]),
        step("Transpose", "x", perm=[1, 2, 0]),
        step("Add", None, "part"),
        TIME_FIRST,
    ],
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_of_positions_comes_over_whole(run, name):
    write_graph(TABLES[name])
    run("nnet-import model.onnx model.nnet")
    assert markers(run) == ["Positions"]
    for frames in (3, 198):
        assert_same_as_onnx_runtime(run, frames)


def test_a_graph_of_one_length_has_its_table_uncut(run):
    write_graph([TANH, step("Add", None, TABLE)], (200, "batch", 4))
    assert "table of positions" in import_log("--time-axis=0", "model.onnx", "model.nnet")
    assert_same_as_onnx_runtime(run, 200)


@pytest.mark.parametrize(
    "steps",
    [
        table_rows(step("Min", None, np.array(150))),
        table_rows(step("Div", None, np.array(2))),
        table_rows(step("Sub", "step1", None)),
        [*ALL_FRAMES, step("Mul", "x", None)],
    ],
)
def test_other_uses_of_a_table_are_refused(run, steps):
    write_graph(steps, ("frames", 1, 4))
    assert "node 'step" in refusal(run)


def test_sizes_may_be_multiplied(run):
    steps = [
        step("Shape", "x", end=2),
        step("ReduceProd", outputs=["rows"]),
        step("Size", "x"),
        step("Reshape", None, ints(1)),
        step("Reshape", "x", None, outputs=["flat"]),
        step("Concat", "rows", ints(4), axis=0),
        step("Reshape", "flat", None),
        step("Exp"),
    ]
    write_graph(steps, ("frames", 1, 4))
    run("nnet-import model.onnx model.nnet")
    assert markers(run) == ["Exp"]
    assert_same_as_onnx_runtime(run, 7)


def test_a_product_of_frames_is_refused(run):
    write_graph([step("ReduceProd", axes=[2])])
    assert "(ReduceProd): Linnet has it only for a list of sizes" in refusal(run)


@pytest.mark.parametrize("flags", ["", "--set=lengths=frames"])
def test_a_recurrent_nodes_lengths_need_no_flag(run, flags):
    cast = step("Cast", "lengths", to=TensorProto.INT32, outputs=["narrow"])
    steps = [cast, step("Identity", "x"), *recurrent("LSTM", 4, 2, ["narrow"])]
    write_graph(steps, inputs=[port("lengths", ["batch"], TensorProto.INT64)])
    run(f"nnet-import {flags} model.onnx model.nnet")
    assert_same_as_onnx_runtime(run, 9, {"lengths": ints(9)})


def test_a_padding_mask_of_ones_leaves_no_trace(run):
    write_graph(padding_mask(), inputs=[MASK])
    run("nnet-import --set=mask=1 model.onnx model.nnet")
    assert markers(run) == ["Tanh"]
    assert_same_as_onnx_runtime(run, 9, {"mask": np.ones(9, "int64")})


@pytest.mark.parametrize(
    "steps",
    [
        [step("Min", None, np.array(900))],
        [step("Greater", None, np.array(900)), step("Where", None, np.array(900), "count")],
    ],
)
def test_a_padding_mask_that_ends_early_in_long_utterances_is_refused(run, steps):
    write_graph(padding_mask(*steps), ("frames", 1, 4), inputs=[MASK])
    assert "(Where)" in refusal(run, "--set=mask=1")


def test_a_mask_of_a_strided_length_needs_only_a_short_example(run):
    steps = [
        step("Div", "samples", np.array(400)),
        step("Add", None, np.array(1), outputs=["rows"]),
        step("Unsqueeze", "x", ints(1)),
        step("Conv", None, normal(2, 1, 400), strides=[400], pads=[200, 200], outputs=["y"]),
        step("Shape"),
        step("Gather", None, np.array(2)),
        step("Range", np.array(0), None, np.array(1)),
        step("Less", None, "rows"),
        step("Where", None, "y", number(0)),
    ]
    write_graph(steps, (1, "n"), inputs=[port("samples", [1], TensorProto.INT64)])
    run("nnet-import --set=samples=frames model.onnx model.nnet")
    samples, output = recording(run, 2100)
    want = session().run(None, {"x": samples[None], "samples": ints(2100)})[0]
    assert_allclose(output, want[0].T, atol=1e-5)


def test_long_windows_are_evaluated_in_blocks(run):
    """Together they have more elements than one value may."""
    steps = [
        step("Conv", None, noise(2, 4, 100) / 20, strides=[2], pads=[30, 7]),
        step("MaxPool", kernel_shape=[3], strides=[2]),
    ]
    write_graph(along_time(*steps), (45000, 1, 4))
    run("nnet-import model.onnx model.nnet")
    assert_same_as_onnx_runtime(run, 45000)
