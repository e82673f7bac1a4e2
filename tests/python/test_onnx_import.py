"""Graphs that are built node by node. ONNX Runtime gives the expected outputs."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from onnx import TensorProto, helper, numpy_helper
from onnx_support import (
    CHANNELS_FIRST,
    END,
    FRAME_COUNT,
    SHAPE,
    TANH,
    TIME_FIRST,
    along_time,
    assert_same_as_onnx_runtime,
    forward,
    import_log,
    ints,
    markers,
    noise,
    normal,
    number,
    port,
    recurrent,
    session,
    step,
    subgraph,
    time_slice,
    write_graph,
)


def on_images(*steps):
    """The steps work on (batch, 1 channel, frames, 4 bands)."""
    return [
        step("Transpose", perm=[1, 0, 2]),
        step("Unsqueeze", None, ints(1)),
        *steps,
        step("Transpose", perm=[2, 0, 1, 3]),
    ]


def attention(*on_scores):
    """One head. The steps may use `scores`, and `ahead`: each key's frame less its query's."""
    return [
        *FRAME_COUNT,
        step("Range", np.array(0), None, np.array(1), outputs=["times"]),
        step("Unsqueeze", None, ints(1)),
        step("Sub", "times", None, outputs=["ahead"]),
        step("Transpose", "x", perm=[1, 0, 2], outputs=["values"]),
        step("MatMul", None, normal(4, 4), outputs=["queries"]),
        step("Transpose", "values", perm=[0, 2, 1]),
        step("MatMul", "queries", None, outputs=["scores"]),
        *on_scores,
        step("Softmax"),
        step("MatMul", None, "values"),
        step("Transpose", perm=[1, 0, 2]),
    ]


def stored_mask(mask):
    """Steps for `attention`, which cut the mask to the number of frames."""
    return [
        step("Unsqueeze", "step1", ints(0)),
        step("Concat", None, None, axis=0),
        step("Slice", mask, ints(0, 0), None),
        step("Where", None, "scores", number(-1e9)),
    ]


def scaled_by(*steps):
    """The steps turn the number of frames, or `times`, into a factor."""
    return [
        *FRAME_COUNT,
        step("Range", np.array(0), None, np.array(1)),
        step("Reshape", None, ints(-1, 1, 1), outputs=["times"]),
        step("Identity", "step1"),
        *steps,
        step("Cast", to=TensorProto.FLOAT),
        step("Mul", "x", None),
        TANH,
    ]


PLACES = np.arange(1200)
BRANCHES = {
    "then_branch": subgraph("then", [step("MatMul", "x", normal(4, 2))]),
    "else_branch": subgraph("else", [step("Sigmoid", "x")]),
}
RUNNING_SUM = subgraph(
    "body",
    [step("Add", "sum", "row", outputs=["next"]), step("Identity", outputs=["out"])],
    ["sum", "row"],
    ["next", "out"],
)

# Each has the steps, the components that they must become (if that matters), and perhaps an opset.
GRAPHS = {
    "relu-rnn": (recurrent("RNN", 1, 2, activations=["Relu", "Relu"]), "Rnn"),
    "gru-reset-first": (recurrent("GRU", 3), "GruStreams"),
    "gru": (recurrent("GRU", 3, 2, linear_before_reset=1), "Gru"),
    "lstm": (recurrent("LSTM", 4, 2, activations=["Sigmoid", "Tanh", "Tanh"] * 2), "Lstm"),
    "peepholes": (recurrent("LSTM", 4, 2, ["", "", "", normal(2, 9)]), "BlstmProjected"),
    "per-column": (
        [
            step("Sub", normal(4), None),
            step("Div", None, normal(1, 1, 4) + 3),
            step("PRelu", None, normal(4)),
            step("LayerNormalization", None, normal(4), normal(4), epsilon=0.1),
            step("Gather", None, ints(3, 0, 0), axis=2),
            step("LogSoftmax"),
        ],
        "Rescale AddShift ParametricRelu LayerNorm Copy LogSoftmax",
    ),
    "channels-first": (
        along_time(
            step("Conv", None, normal(5, 4, 1), normal(5)),
            step("BatchNormalization", None, normal(5), normal(5), normal(5), normal(5) ** 2),
            step("Relu"),
            step("Conv", None, normal(10, 1, 3), group=5, dilations=[2], pads=[4, 0]),
            step("Conv", None, normal(2, 10, 4), normal(2), pads=[1, 2]),
        ),
        "AffineTransform RectifiedLinear Convolution Convolution",
    ),
    "residual": ([TANH, step("Mul", None, number(0.5)), step("Add", None, "x")], "Keep Tanh Add"),
    "silu": ([step("Sigmoid"), step("Mul", None, "x"), step("Softmax")], "Silu Softmax"),
    "glu": (
        [
            step("Split", axis=2, outputs=["a", "b"]),
            step("Sigmoid", "b"),
            step("Mul", "a", None),
        ],
        "Glu",
    ),
    "gelu-by-erf": (
        [
            step("Div", None, number(2**0.5)),
            step("Erf"),
            step("Add", None, number(1)),
            step("Mul", "x", None),
            step("Mul", None, number(0.5)),
        ],
        "Gelu",
    ),
    "gelu": ([step("Gelu"), step("Gelu", approximate="tanh")], "Gelu Gelu", 20),
    "layer-norm-by-parts": (
        [
            step("ReduceMean", axes=[-1]),
            step("Sub", "x", None, outputs=["centred"]),
            step("Pow", None, number(2)),
            step("ReduceMean", axes=[-1]),
            step("Add", None, number(0.01)),
            step("Sqrt"),
            step("Div", "centred", None),
            step("Mul", None, normal(4)),
            step("Add", None, normal(4)),
        ],
        "LayerNorm",
    ),
    "rms-norm-by-parts": (
        [
            step("Mul", "x", "x"),
            step("ReduceMean", None, ints(2)),
            step("Add", None, number(0.01)),
            step("Sqrt"),
            step("Reciprocal"),
            step("Mul", None, "x"),
            step("Mul", None, normal(4)),
        ],
        "RmsNorm",
        18,
    ),
    "rms-norm": ([step("RMSNormalization", None, normal(4))], "RmsNorm", 23),
    "instance-norm": (
        along_time(step("InstanceNormalization", None, normal(4), normal(4))),
        "GroupNorm",
    ),
    "group-norm": (
        along_time(step("GroupNormalization", None, normal(4), normal(4), num_groups=2)),
        "GroupNorm",
        21,
    ),
    "group-norm-with-a-scale-for-each-group": (
        along_time(step("GroupNormalization", None, normal(2), normal(2), num_groups=2)),
        "GroupNorm",
        18,
    ),
    "group-norm-within-a-frame": (
        [
            step("Flatten"),
            step("GroupNormalization", None, normal(4), normal(4), num_groups=2, epsilon=0.1),
        ],
        None,
        21,
    ),
    "swish": ([step("Swish")], "Silu", 24),
    "scaled-functions": (
        [step("Swish", alpha=1.7), step("Celu", alpha=0.6), step("Selu")],
        None,
        24,
    ),
    "length-norm": ([step("LpNormalization")], "LengthNormComponent"),
    "sum-and-mean": ([TANH, step("Sum", normal(4), None, "x"), step("Mean", None, "x")], None),
    "scaled-by-the-width": (
        [
            SHAPE,
            step("Gather", None, np.array(2)),
            step("Cast", to=TensorProto.FLOAT),
            step("Sqrt"),
            step("Div", "x", None),
        ],
        "Rescale",
    ),
    "mask-of-all-frames": (scaled_by(step("Less", "times", None)), "Tanh"),
    "functions": (
        [
            step("Elu", alpha=0.3),
            step("LeakyRelu", alpha=0.2),
            step("HardSwish"),
            step("Neg"),
            step("HardSigmoid"),
            step("Log"),
            step("Abs"),
            step("Div", normal(4), None),
            step("Max", None, number(-0.4)),
            step("Min", number(0.6), None),
            step("Cast", to=TensorProto.FLOAT),
            step("Dropout"),
        ],
        None,
    ),
    "old-opset": (
        [
            step("Clip", min=-0.5, max=0.7),
            step("Pad", pads=[2, 0, 1, 0, 0, 0]),
            step("Slice", starts=[1], ends=[END], axes=[2]),
            step("Unsqueeze", axes=[3]),
            step("Softmax", axis=2),
            step("Squeeze"),
        ],
        None,
        9,
    ),
    "flattened": (
        [
            step("Flatten", axis=2),
            step("Gemm", None, normal(6, 4), normal(6), transB=1, alpha=2.0, beta=0.5),
        ],
        "AffineTransform",
    ),
    "product-for-each-band": (
        [step("Reshape", None, ints(0, 0, 2, 2)), step("MatMul", None, normal(2, 3))],
        "Convolution",
    ),
    "uneven-split-and-tile": (
        [
            step("Split", None, ints(1, 3), axis=2, outputs=["a", "b"]),
            step("Tile", "a", ints(1, 1, 3)),
            step("Sub", "b", None),
            step("Concat", None, "x", axis=2),
        ],
        None,
    ),
    "padded-columns": (
        [
            step("Pad", None, ints(0, 0, 1, 0, 0, 2), mode="reflect"),
            step("Pad", None, ints(0, 0, 1, 0, 0, 1), mode="edge"),
            step("Pad", None, ints(2, 0), "", ints(-1)),
            TANH,
        ],
        None,
        18,
    ),
    "reductions-within-a-frame": (
        [
            step("Reshape", None, ints(0, 0, 2, 2), outputs=["pairs"]),
            step("ReduceMax", axes=[3], keepdims=0, outputs=["most"]),
            step("ReduceL2", "pairs", axes=[2], keepdims=0, outputs=["length"]),
            step("ReduceSumSquare", "x", axes=[2], outputs=["energy"]),
            step("ReduceSum", "x", ints(2)),
            step("Concat", "most", "length", "energy", None, axis=2),
        ],
        None,
    ),
    "difference-of-frames": (
        [
            time_slice(1, END, outputs=["later"]),
            time_slice(0, -1, of="x"),
            step("Sub", "later", None),
        ],
        None,
    ),
    "every-third-frame": ([time_slice(0, END, 3), TANH], "Subsample Tanh"),
    "stacked-frames": (
        [
            time_slice(0, -1, 2, outputs=["even"]),
            time_slice(1, END, 2, of="x"),
            step("Concat", "even", None, axis=2),
            step("MatMul", None, normal(8, 3)),
        ],
        "Convolution",
    ),
    "reversed-twice": ([time_slice(-1, -END, -1), TANH, time_slice(-1, -END, -1)], "Tanh"),
    "padded-then-convolved": (
        along_time(step("Pad", None, ints(0, 0, 2, 0, 0, 0)), step("Conv", None, normal(3, 4, 3))),
        "Convolution",
    ),
    "zeros-joined-in-time": (
        [step("Concat", np.zeros((3, 1, 4), "float32"), "x", axis=0), step("Sigmoid")],
        None,
    ),
    "convolved-then-cut": (
        along_time(
            step("Conv", None, normal(3, 4, 3), pads=[2, 2]),
            step("Relu"),
            step("Slice", None, ints(0), ints(-2), ints(2)),
        ),
        "Convolution RectifiedLinear",
    ),
    "cut-then-convolved": (
        [time_slice(2, END), *along_time(step("Conv", None, normal(3, 4, 2), pads=[0, 1]))],
        None,
    ),
    "more-padding-than-taps": (along_time(step("Conv", None, normal(3, 4, 2), pads=[3, 4])), None),
    "same-padding": (
        along_time(
            step("Conv", None, normal(3, 4, 4), auto_pad="SAME_LOWER"),
            step("Conv", None, normal(3, 3, 2), auto_pad="SAME_UPPER", strides=[2]),
        ),
        "Convolution Convolution",
    ),
    "pooling-in-time": (
        along_time(
            step("AveragePool", kernel_shape=[3], pads=[1, 1]),
            step("AveragePool", kernel_shape=[3], pads=[2, 0], count_include_pad=1),
            step("MaxPool", kernel_shape=[2], strides=[2], ceil_mode=1),
            step("AveragePool", kernel_shape=[2], strides=[2], ceil_mode=1),
        ),
        "MeanPooling MeanPooling MaxPooling MeanPooling",
    ),
    "ceil-mode-with-overlap": (
        along_time(step("MaxPool", kernel_shape=[3], strides=[2], ceil_mode=1)),
        "MaxPooling",
    ),
    "images": (
        on_images(
            step("Conv", None, normal(3, 1, 3, 2), normal(3), strides=[2, 1], pads=[1, 0, 1, 1]),
            step("BatchNormalization", None, normal(3), normal(3), normal(3), normal(3) ** 2),
            step("MaxPool", kernel_shape=[1, 2], strides=[1, 2]),
        ),
        "Convolution MaxPooling Copy",
    ),
    "squeeze-and-excitation": (
        along_time(
            step("GlobalAveragePool"),
            step("Conv", None, normal(4, 4, 1)),
            step("Sigmoid"),
            step("Mul", "step0", None),
        ),
        "Keep SequencePooling AffineTransform Sigmoid Multiply",
    ),
    "attentive-pooling": (
        [
            step("MatMul", None, normal(4, 1)),
            step("Softmax", axis=0),
            step("Mul", "x", None),
            step("ReduceSum", None, ints(0)),
        ],
        "Keep LinearTransform Copy AttentivePooling",
    ),
    "attention": (attention(step("Div", None, number(3)), step("Identity")), None),
    "attention-in-a-window": (
        attention(
            step("GreaterOrEqual", "ahead", np.array(-3), outputs=["recent"]),
            step("LessOrEqual", "ahead", np.array(1)),
            step("And", "recent", None),
            step("Where", None, "scores", number(-1e9)),
        ),
        None,
    ),
    "attention-with-an-added-mask": (
        attention(
            step("Shape", "ahead"),
            step("ConstantOfShape", value=numpy_helper.from_array(np.float32([-np.inf]))),
            step("Trilu", None, np.array(1)),
            step("Add", "scores", None),
        ),
        None,
    ),
    "attention-with-a-stored-mask": (attention(*stored_mask(np.tri(1200, dtype=bool))), None),
    "folded-constants": (
        [
            step("Constant", value_ints=[1, 2, 3, 4]),
            step("CastLike", None, "x", outputs=["counts"]),
            step("Constant", value_float=2.5),
            step("Mul", "counts", None, outputs=["scaled"]),
            step("Floor", outputs=["floor"]),
            step("Ceil", "scaled"),
            step("Equal", "floor", None, outputs=["whole"]),
            step("Less", "counts", number(1.5)),
            step("Or", "whole", None),
            step("Not"),
            step("Where", None, "scaled", "counts", outputs=["picked"]),
            step("Sin", outputs=["sines"]),
            step("Cos", "picked"),
            step("Sum", "picked", "sines", None),
            step("Mul", "x", None),
        ],
        "Rescale",
    ),
    "folded-remainders": (
        [
            step("Mod", ints(-7, 7, 5, -1), ints(3, -3, 3, 4)),
            step("Cast", to=TensorProto.FLOAT, outputs=["floored"]),
            step("Mod", np.float32([-7, 7, 5.5, -1]), np.float32([3, -3, 3, 4]), fmod=1),
            step("Mul", "x", None),
            step("Add", None, "floored"),
        ],
        "Rescale AddShift",
    ),
    "folded-loop": (
        [
            step(
                "Scan",
                normal(4),
                normal(4, 4),
                outputs=["total", "sums"],
                body=RUNNING_SUM,
                num_scan_inputs=1,
                scan_input_directions=[1],
            ),
            step("MatMul", "x", "sums"),
            step("Add", None, "total"),
        ],
        "AffineTransform",
    ),
    "constant-branch": ([step("If", np.array(True), **BRANCHES)], "LinearTransform"),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_an_imported_graph_gives_onnx_runtimes_output(run, name):
    steps, components, *opset = GRAPHS[name]
    write_graph(steps, ("frames", 1, 4), *opset)
    run("nnet-import model.onnx model.nnet")
    for frames in (11, 30):
        assert_same_as_onnx_runtime(run, frames)
    if components:
        assert markers(run) == components.split()


REFUSALS = {
    "'step1' (Cos)": [TANH, step("Cos")],
    "'step1' (CumSum)": [TANH, step("CumSum", None, np.array(0))],
    "'step0' (Softmax)": [step("Softmax", axis=0)],
    "'step0' (LogSoftmax): it works along time": [step("LogSoftmax", axis=0)],
    "'step0' (Erf): Linnet has no component for an error function": [step("Erf")],
    "'step0' (Slice)": [time_slice(-1, -99, -1), TANH],
    "'step0' (Slice): it takes a fixed number of frames": [time_slice(0, 20), TANH],
    "'step0' (RNN)": recurrent("RNN", 1, 1, ["", normal(1, 1, 3)]),
    "'step0' (LSTM)": recurrent("LSTM", 4, clip=3.0),
    "'step0' (GRU): direction": recurrent("GRU", 3, direction="reverse"),
    "'step0' (RNN): activations": recurrent("RNN", 1, activations=["Sigmoid"]),
    "'step0' (ReduceSum): Linnet has a mean over time": [step("ReduceSum", None, ints(0))],
    "'step1' (Max): Linnet has it only with a constant": [TANH, step("Max", None, "x")],
    "'step0' (Pad): it pads with a number": [step("Pad", None, ints(1, 0, 0, 0, 0, 0), number(1))],
    "'step0' (Pad): Linnet has no component for reflection": [
        step("Pad", None, ints(2, 0, 0, 0, 0, 0), mode="reflect")
    ],
    "'step0' (Pad): mode": [step("Pad", None, ints(0, 0, 1, 0, 0, 0), mode="wrap")],
    "'step0' (Dropout): it is in training mode": [
        step("Dropout", None, number(0.5), np.array(True))
    ],
    "'step0' (Rfft): Linnet has no component for this operation of 'com.microsoft'": [
        step("Rfft", domain="com.microsoft")
    ],
    "'step1' (Conv)": [CHANNELS_FIRST, step("Conv", None, normal(2, 1, 3), pads=[1, 1])],
    "'step1' (Conv): with this stride": along_time(
        step("Conv", None, normal(3, 4, 3), auto_pad="SAME_UPPER", strides=[2])
    ),
    "'step10' (Add): it adds a bias": attention(
        step("Cast", "ahead", to=TensorProto.FLOAT), step("Add", "scores", None)
    ),
    "its mask is not one window": attention(
        step("Equal", "ahead", np.array(-2)), step("Where", None, number(-1e9), "scores")
    ),
    "'step9' (Tanh): Linnet's attention has no such step": attention(TANH),
    "'step3' (If): its branch depends": [
        *FRAME_COUNT,
        step("Greater", None, np.array(1000)),
        step("If", **BRANCHES),
    ],
    "'step0' (Scan): Linnet has no component for a loop": [
        step("Scan", normal(1, 4), "x", outputs=["a", "b"], body=RUNNING_SUM, num_scan_inputs=1),
        step("Tanh", "b"),
    ],
    "'step3' (Div): it computes with the length": [
        *FRAME_COUNT,
        step("Cast", to=TensorProto.FLOAT),
        step("Div", "x", None),
    ],
    # Each of these is the same as a plainer graph for hundreds of frames.
    "the length through node 'step9' (Div)": attention(
        step("Div", "ahead", np.array(900)),
        step("Equal", None, np.array(0)),
        step("Where", None, "scores", number(-1e9)),
    ),
    "the length through node 'step11' (Slice)": attention(
        *stored_mask(PLACES[:, None] // 1100 == PLACES // 1100)
    ),
    "the length through node 'step5' (Greater)": scaled_by(step("Greater", None, np.array(5))),
    "the length through node 'step5' (Equal)": scaled_by(step("Equal", None, np.array(777))),
    "the length through node 'step5' (Gather)": scaled_by(step("Gather", PLACES < 900, "times")),
    "the length through node 'step6' (Mul)": scaled_by(
        step("Cast", "times", to=TensorProto.FLOAT),
        step("Mul", None, number(0.001)),
        step("Less", None, number(1)),
    ),
    "'step9' (Mul): found a constant": scaled_by(
        step("Sub", "times", np.array(300)),
        step("Sub", None, np.array(300)),
        step("Less", None, np.array(300)),
    ),
    "'step0' (Slice): it takes a fixed number of frames, and": [
        time_slice(900, -END, -1),
        time_slice(-1, -END, -1),
        TANH,
    ],
    "'step0' (Add): Linnet has no component for this operation with the attribute 'axis'": [
        step("Add", None, normal(4), axis=0)
    ],
    "'step0' (Elu): found the type INT for its attribute 'alpha'": [step("Elu", alpha=2)],
    # The example has one length, so only the check at another can show this.
    "values and the graph gives": [
        step("Shape", "x", end=1),
        step("Div", None, ints(2)),
        step("Slice", "x", ints(0), None),
        TANH,
    ],
    "NaN or infinity for noise": [step("Abs"), step("Neg"), step("Log")],
    "at most 8388608 elements": [step("ConstantOfShape", ints(1 << 24))],
    "over the limit for a file of its size": [
        step("ConstantOfShape", ints(1 << 23)),
        *[step("Identity")] * 9,
    ],
}


@pytest.mark.parametrize("message", REFUSALS)
def test_anything_else_is_refused_naming_the_node(run, message):
    write_graph(REFUSALS[message])
    assert message in run("nnet-import model.onnx model.nnet", fails=True)
    assert not Path("model.nnet").exists()


def test_weights_may_lie_beside_the_graph_but_not_elsewhere(run):
    model = write_graph(GRAPHS["lstm"][0])
    onnx.save(model, "model.onnx", save_as_external_data=True, location="data", size_threshold=99)
    run("nnet-import model.onnx model.nnet")
    assert_same_as_onnx_runtime(run, 11)
    model = onnx.load("model.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../data"
    Path("model.onnx").write_bytes(model.SerializeToString())
    assert "beside the graph" in run("nnet-import model.onnx model.nnet", fails=True)


def test_a_file_that_is_no_graph_is_refused(run):
    assert "whole ONNX model" in run("echo hello >a.onnx; nnet-import a.onnx b", fails=True)


@pytest.mark.parametrize("kind", ["FLOAT", "DOUBLE", "FLOAT16", "INT32", "INT64", "INT8"])
def test_a_tensor_may_list_its_numbers(run, kind):
    tensor = helper.make_tensor("listed", getattr(TensorProto, kind), [4], [3, -2, 1, 5])
    cast = step("Cast", to=TensorProto.FLOAT)
    write_graph([step("Constant", value=tensor), cast, step("Mul", "x", None)])
    run("nnet-import model.onnx model.nnet")
    assert_same_as_onnx_runtime(run, 5)


@pytest.mark.parametrize(
    "steps",
    [
        [step("Flatten"), step("MatMul", None, normal(12, 2))],
        [step("ReduceMean", axes=[1]), TANH],
        [step("Flatten"), step("Softmax")],
        [step("Gather", None, ints(2, 0, 1), axis=1), TANH],
        [step("Add", None, normal(3, 4))],
    ],
)
def test_an_axis_whose_entries_meet_or_differ_is_part_of_the_frame(run, steps):
    write_graph(steps, ("frames", 3, 4))
    run("nnet-import --time-axis=0 model.onnx model.nnet")
    x = noise(5, 3, 4)
    want = session().run(None, {"x": x})[0]
    assert_allclose(forward(run, x.reshape(5, -1)), want.reshape(5, -1), atol=1e-5)


def test_an_axis_whose_entries_are_treated_alike_is_a_batch(run):
    write_graph(GRAPHS["lstm"][0], ("frames", 3, 4))
    run("nnet-import model.onnx model.nnet")
    x = noise(5, 3, 4)
    assert_allclose(forward(run, x[:, 2]), session().run(None, {"x": x})[0][:, 2], atol=1e-5)


def test_an_open_axis_whose_entries_meet_is_no_batch(run):
    write_graph([step("ReduceMean", axes=[1]), TANH], (6, "other", 4))
    assert "mixes the entries" in run("nnet-import --time-axis=0 model.onnx m.nnet", fails=True)


def test_an_old_graph_says_where_an_operand_lies(run):
    """ONNX Runtime has no opset 6, so it runs the same sum as today's opsets write it."""
    bias, shape = normal(2), ("frames", 1, 2, 2)
    write_graph([step("Add", None, bias, broadcast=1, axis=2)], shape, opset=6)
    run("nnet-import model.onnx model.nnet")
    write_graph([step("Add", None, bias[:, None])], shape)
    x = noise(5, 1, 2, 2)
    want = session().run(None, {"x": x})[0]
    assert_allclose(forward(run, x.reshape(5, 4)), want.reshape(5, 4), atol=1e-6)


@pytest.mark.parametrize("name", ["sr", "mode"])
def test_a_rate_that_is_set_must_be_the_front_ends(run, name):
    steps = [step("Equal", name, np.array(8000)), step("If", **BRANCHES)]
    write_graph(steps, (1, 4), inputs=[port(name, [], TensorProto.INT64)])
    command = f"nnet-import --window=4 --hop=4 --set={name}=8000 model.onnx model.nnet"
    assert "--sample-frequency=8000" in run(command, fails=True)
    assert not Path("model.nnet").exists()
    run(command.replace("--hop", "--sample-frequency=8000 --hop"))
    assert "<SampleFrequency> 8000" in run("nnet-copy --binary=false model.nnet -")


def test_a_flag_chooses_the_output(run):
    write_graph([step("Sigmoid", outputs=["inner"]), TANH], outputs=["inner"])
    assert "choose with --output" in run("nnet-import model.onnx model.nnet", fails=True)
    assert "one of step1 inner" in run("nnet-import --output=y model.onnx model.nnet", fails=True)
    run("nnet-import --output=inner model.onnx model.nnet")
    assert_same_as_onnx_runtime(run, 5, output="inner")


def test_a_flag_gives_another_input_its_value(run):
    steps = [step("Equal", "rate", np.array(8000)), step("If", **BRANCHES)]
    write_graph(steps, inputs=[port("rate", [], TensorProto.INT64)])
    assert "--set=rate=NUMBER" in run("nnet-import model.onnx model.nnet", fails=True)
    assert "found 'rate'" in run("nnet-import --set=rate model.onnx model.nnet", fails=True)
    for rate in (8000, 16000):
        run(f"nnet-import --set=rate={rate} model.onnx model.nnet")
        assert_same_as_onnx_runtime(run, 5, {"rate": np.array(rate)})


def test_a_flag_names_the_time_axis(run):
    steps = [step("Conv", None, normal(3, 4, 3), pads=[2, 0]), TIME_FIRST]
    write_graph(steps, ("batch", 4, "frames"))
    assert "expected 0 to 2" in run("nnet-import --time-axis=3 model.onnx model.nnet", fails=True)
    run("nnet-import --time-axis=2 model.onnx model.nnet")
    x = noise(1, 4, 9)
    assert_allclose(forward(run, x[0].T), session().run(None, {"x": x})[0][:, 0], atol=1e-5)


def test_a_graph_of_one_length_gives_a_model_of_any(run):
    steps = GRAPHS["channels-first"][0]
    write_graph(steps, (20, 1, 4))
    assert "exactly 20 frames" in import_log("model.onnx", "model.nnet")
    write_graph(steps)
    assert_same_as_onnx_runtime(run, 33)


def test_a_cell_that_is_written_out_becomes_a_layer(run):
    steps = [
        step("Gemm", "x", normal(12, 4), normal(12), transB=1, outputs=["from_input"]),
        step("Gemm", "h", normal(12, 3), normal(12), transB=1),
        step("Add", "from_input", None),
        step("Split", axis=1, outputs=["i", "f", "g", "o"]),
        step("Sigmoid", "f"),
        step("Mul", None, "c", outputs=["kept"]),
        step("Sigmoid", "i", outputs=["opened"]),
        step("Tanh", "g"),
        step("Mul", "opened", None),
        step("Add", "kept", None, outputs=["next_c"]),
        step("Tanh", outputs=["squashed"]),
        step("Sigmoid", "o"),
        step("Mul", None, "squashed", outputs=["next_h"]),
        step("MatMul", None, normal(3, 2)),
    ]
    states = [port(name, [1, 3]) for name in "hc"]
    write_graph(steps, (1, 4), inputs=states, outputs=["next_h", "next_c"])
    run("nnet-import model.onnx model.nnet")
    assert markers(run) == ["Lstm", "LinearTransform"]
    x, outputs, runner = noise(6, 4), [], session()
    h = c = np.zeros((1, 3), "float32")
    for frame in x:
        output, h, c = runner.run(None, {"x": frame[None], "h": h, "c": c})
        outputs.append(output[0])
    assert_allclose(forward(run, x), outputs, atol=1e-5)


def test_a_cache_of_frames_becomes_padding(run):
    steps = [
        step("Concat", "cache", "x", axis=0, outputs=["both"]),
        time_slice(-2, END, outputs=["next"]),
        step("Transpose", "both", perm=[1, 2, 0]),
        step("Conv", None, normal(3, 4, 3)),
        TIME_FIRST,
    ]
    write_graph(steps, inputs=[port("cache", [2, "batch", 4])], outputs=["next"])
    run("nnet-import model.onnx model.nnet")
    assert markers(run) == ["Convolution"]
    x, cache, outputs = noise(15, 1, 4), np.zeros((2, 1, 4), "float32"), []
    for chunk in np.split(x, 3):
        output, cache = session().run(None, {"x": chunk, "cache": cache})
        outputs.append(output[:, 0])
    assert_allclose(forward(run, x[:, 0]), np.concatenate(outputs), atol=1e-5)
