"""Graphs as ONNX Runtime's own tools quantise them."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose
from onnx import TensorProto
from onnx_support import (
    along_time,
    forward,
    import_log,
    ints,
    noise,
    normal,
    number,
    refusal,
    session,
    step,
    write_graph,
)
from onnxruntime import quantization

WIDTH = 64


def weights(*shape):
    return normal(*shape) / 4


def write_float_graph():
    steps = [
        *along_time(step("Conv", None, normal(WIDTH, 4, 3), normal(WIDTH), pads=[1, 1])),
        step("MatMul", None, weights(WIDTH, WIDTH), outputs=["sums"]),
        step("Div", None, number(2**0.5)),
        step("Erf"),
        step("Add", None, number(1)),
        step("Mul", "sums", None),
        step("Mul", None, number(0.5)),
        step(
            "LSTM",
            None,
            weights(1, 4 * WIDTH, WIDTH),
            weights(1, 4 * WIDTH, WIDTH),
            hidden_size=WIDTH,
        ),
        step("Squeeze", None, ints(1)),
        step("MatMul", None, weights(WIDTH, WIDTH)),
        step("Add", None, weights(WIDTH)),
    ]
    onnx.save(onnx.shape_inference.infer_shapes(write_graph(steps, ("frames", 1, 4))), "float.onnx")


def optimize():
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = "fused.onnx"
    onnxruntime.InferenceSession("model.onnx", options)
    Path("fused.onnx").replace("model.onnx")


@pytest.mark.parametrize(
    ("kind", "per_channel", "fused"),
    [("QUInt8", False, False), ("QInt8", True, False), ("QInt8", True, True)],
)
def test_dynamic_quantisation_gives_an_int8_file(run, kind, per_channel, fused):
    write_float_graph()
    # Eight bits in the weights can overflow in ONNX Runtime's products on some processors.
    quantization.quantize_dynamic(
        "float.onnx",
        "model.onnx",
        per_channel=per_channel,
        reduce_range=True,
        weight_type=quantization.QuantType[kind],
    )
    if fused:
        optimize()
    assert "stored in int8" in import_log("model.onnx", "model.nnet")
    run("nnet-import --precision=fp32 model.onnx wide.nnet")
    assert Path("model.nnet").stat().st_size < Path("wide.nnet").stat().st_size / 2
    x = noise(20, 1, 4)
    want = session().run(None, {"x": x})[0][:, 0]
    for model in ("wide.nnet", "model.nnet"):
        # The two round each product's input in their own ways.
        assert np.linalg.norm(forward(run, x[:, 0], model) - want) < 0.04 * np.linalg.norm(want)


def test_weights_alone_may_be_quantised(run):
    """ONNX Runtime would round the input too, so the definition gives the expected output."""
    stored, scales, zeros = (40 * noise(4, 3)).astype("int8"), abs(normal(3)) / 20, ints(3, 0, -7)
    dequantized = step("DequantizeLinear", stored, scales, zeros.astype("int8"))
    write_graph([dequantized, step("MatMul", "x", None)])
    run("nnet-import --precision=fp32 model.onnx model.nnet")
    assert_allclose(forward(run, noise(9, 4)), noise(9, 4) @ ((stored - zeros) * scales), atol=1e-5)


def test_rounded_values_must_get_their_scale_back(run):
    steps = [
        step("DynamicQuantizeLinear", outputs=["rounded", "scale", "zero"]),
        step("MatMulInteger", "rounded", (40 * noise(4, 3)).astype("int8"), "zero"),
        step("Cast", to=TensorProto.FLOAT),
    ]
    write_graph(steps, ("frames", 1, 4))
    assert "would differ from the graph" in refusal(run)


def test_static_quantisation_is_refused_in_favour_of_the_float_file(run):
    scale, zero = number(0.1), np.array(0, "int8")
    write_graph(
        [step("QuantizeLinear", None, scale, zero), step("DequantizeLinear", None, scale, zero)]
    )
    message = refusal(run)
    assert "'step0' (QuantizeLinear): the graph is statically quantised" in message
    assert "float file" in message
