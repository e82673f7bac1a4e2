"""Nodes that stand for several: attention, and what ONNX Runtime's optimiser fuses."""

import numpy as np
import pytest
from onnx_support import (
    CHANNELS_FIRST,
    FRAME_COUNT,
    TANH,
    along_time,
    assert_same_as_onnx_runtime,
    ints,
    normal,
    refusal,
    step,
    write_graph,
)

SWAP = step("Transpose", perm=[1, 0, 2])


def fused(kind, *inputs, **attributes):
    return step(kind, *inputs, domain="com.microsoft", **attributes)


def attention(query_heads, key_heads, *others, **attributes):
    return [
        step("Transpose", "x", perm=[1, 0, 2], outputs=["rows"]),
        step("MatMul", "rows", normal(4, 3 * query_heads), outputs=["q"]),
        step("MatMul", "rows", normal(4, 3 * key_heads), outputs=["k"]),
        step("MatMul", "rows", normal(4, 3 * key_heads), outputs=["v"]),
        step(
            "Attention",
            "q",
            "k",
            "v",
            *others,
            q_num_heads=query_heads,
            kv_num_heads=key_heads,
            **attributes,
        ),
        SWAP,
    ]


NEAR_FRAMES = [
    *FRAME_COUNT,
    step("Range", np.array(0), None, np.array(1), outputs=["times"]),
    step("Unsqueeze", None, ints(1)),
    step("Sub", "times", None),
    step("Abs"),
    step("Less", None, np.array(3), outputs=["near"]),
]

GRAPHS = {
    "attention": attention(2, 2),
    "causal-attention-with-shared-keys": attention(4, 2, is_causal=1, scale=0.4),
    "masked-attention": [*NEAR_FRAMES, *attention(2, 1, "near")],
    "attention-on-heads": [
        step("Reshape", None, ints(0, 0, 2, 2)),
        step("Transpose", perm=[1, 2, 0, 3]),
        step("Attention", None, None, None),
        step("Transpose", perm=[2, 0, 1, 3]),
    ],
    "attention-with-weights": [
        SWAP,
        fused("Attention", None, normal(4, 12), normal(12), num_heads=2, unidirectional=1),
        SWAP,
    ],
    "convolutions": along_time(
        fused("FusedConv", None, normal(4, 4, 3), normal(4), pads=[1, 1], activation="Relu"),
        fused(
            "FusedConv",
            None,
            normal(4, 4, 1),
            normal(4),
            "step0",
            activation="LeakyRelu",
            activation_params=[0.3],
        ),
        fused("FusedConv", None, normal(3, 4, 2), activation="Clip", activation_params=[-0.5, 1.0]),
        fused(
            "FusedConv",
            None,
            normal(3, 3, 1),
            activation="HardSigmoid",
            activation_params=[0.3, 0.4],
        ),
    ),
    "gemm": [
        step("Flatten"),
        fused(
            "FusedGemm",
            None,
            normal(3, 4),
            normal(3),
            transB=1,
            activation="LeakyRelu",
            activation_alpha=0.2,
        ),
    ],
    "matmul": [
        CHANNELS_FIRST,
        fused("FusedMatMul", None, normal(3, 4), transA=1, transB=1, alpha=0.7),
        SWAP,
    ],
    "attention-by-matmul": [
        fused("FusedMatMul", "x", "x", transBatchA=1, transBatchB=1, transB=1, alpha=0.5),
        step("Softmax", outputs=["shares"]),
        step("Transpose", "x", perm=[1, 0, 2]),
        step("MatMul", "shares", None),
        SWAP,
    ],
    "weights-on-the-left": along_time(step("MatMul", normal(3, 4), None)),
    "gelus": [
        fused("Gelu"),
        fused("BiasGelu", None, normal(4)),
        fused("FastGelu", None, normal(4)),
        fused("QuickGelu", alpha=1.5),
    ],
    "skip-and-norm": [
        TANH,
        fused(
            "SkipLayerNormalization",
            None,
            "x",
            normal(4),
            normal(4),
            normal(4),
            epsilon=0.1,
            outputs=["y", "", "", "sum"],
        ),
        step("Mul", "y", "sum"),
    ],
}


@pytest.mark.parametrize("name", GRAPHS)
def test_a_composite_gives_onnx_runtimes_output(run, name):
    write_graph(GRAPHS[name], ("frames", 1, 4), opset=23)
    run("nnet-import model.onnx model.nnet")
    for frames in (5, 30):
        assert_same_as_onnx_runtime(run, frames)


REFUSALS = {
    "(Attention): it caps its scores": attention(2, 2, softcap=5.0),
    "(Attention): it takes a cache": attention(1, 1, "", normal(1, 1, 2, 3), normal(1, 1, 2, 3)),
    "(FusedConv): Linnet has no component for the activation 'Softsign'": along_time(
        fused("FusedConv", None, normal(4, 4, 1), activation="Softsign")
    ),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_what_a_composite_does_beyond_that_is_refused(run, message):
    write_graph(REFUSALS[message], ("frames", 1, 4), opset=23)
    assert message in refusal(run)
