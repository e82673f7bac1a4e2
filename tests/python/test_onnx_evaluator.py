"""Operations with seeded random attributes. ONNX Runtime gives the expected values.

An import is checked against Linnet's own evaluation of the graph, which reads attributes as the
import does. That evaluation also folds constants, so a node with constant inputs shows its result.
"""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from onnx import TensorProto
from onnx_support import forward, ints, noise, number, session, step, write_graph

NODES = 24


class Draws:
    """Random nodes. Each method gives one step, for the opset that the draws were made with."""

    def __init__(self, seed, opset):
        self.random = np.random.default_rng(seed)
        self.opset = opset

    def values(self, *shape):
        return self.random.normal(size=shape).astype("float32")

    def between(self, low, high, count=None):
        return self.random.integers(low, high + 1, count).tolist()

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def some(self, **attributes):
        """The others keep their defaults."""
        return {name: value for name, value in attributes.items() if self.random.random() < 0.7}

    def array(self):
        return self.values(*self.between(2, 4, 3))

    def axes(self, rank):
        chosen = self.random.permutation(rank)[: self.between(1, rank)]
        return [int(axis) - self.pick(0, rank) for axis in chosen]

    def windows(self, count, dilates):
        taps = self.between(2, 4, count)
        attributes = self.some(strides=[self.between(1, size) for size in taps])
        rule = self.pick("NOTSET", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
        if rule == "NOTSET":
            attributes["pads"] = [self.between(0, size - 1) for size in taps * 2]
        if dilates and not rule.startswith("SAME"):
            attributes |= self.some(dilations=self.between(1, 2, count))
        return {"kernel_shape": taps, "auto_pad": rule, **attributes}

    def convolution(self):
        count, groups = self.between(1, 2), self.between(1, 2)
        attributes = self.windows(count, dilates=True)
        x = self.values(2, 2 * groups, *self.between(7, 10, count))
        weights = self.values(3 * groups, 2, *attributes["kernel_shape"])
        bias = self.pick("", self.values(3 * groups))
        return step("Conv", x, weights, bias, group=groups, **attributes)

    def pooling(self):
        count, kind = self.between(1, 2), self.pick("MaxPool", "AveragePool")
        attributes = self.windows(count, dilates=kind == "MaxPool" or self.opset >= 19)
        attributes["ceil_mode"] = self.between(0, 1)
        if kind == "AveragePool" and not (attributes["ceil_mode"] and "pads" in attributes):
            attributes["count_include_pad"] = self.between(0, 1)
        return step(kind, self.values(1, 2, *self.between(7, 10, count)), **attributes)

    def product(self):
        flags = self.some(transA=self.between(0, 1), transB=self.between(0, 1))
        bias = self.values(*self.pick((), (3,), (3, 1), (3, 3)))
        factors = self.some(alpha=0.7, beta=-1.5)
        return step("Gemm", self.values(3, 3), self.values(3, 3), bias, **flags, **factors)

    def function(self):
        alpha, beta = self.random.uniform(0.2, 2, 2)
        kind = self.pick("Elu", "Celu", "Selu", "LeakyRelu", "HardSigmoid")
        second = {"Selu": {"gamma": beta}, "HardSigmoid": {"beta": beta / 3}}.get(kind, {})
        return step(kind, self.array(), **self.some(alpha=alpha, **second))

    def softmax(self):
        kind = self.pick("Softmax", "LogSoftmax", "LpNormalization")
        return step(kind, self.array(), **self.some(axis=self.between(-3, 2)))

    def reduction(self):
        kind = self.pick("ReduceMean", "ReduceMax", "ReduceL2", "ReduceSumSquare", "ReduceSum")
        keep = self.some(keepdims=self.between(0, 1))
        if self.opset < (13 if kind == "ReduceSum" else 18):
            return step(kind, self.array(), **keep, **self.some(axes=self.axes(3)))
        return step(kind, self.array(), self.pick("", ints(*self.axes(3))), **keep)

    def norm(self):
        x, epsilon = self.values(2, 6, 3), self.some(epsilon=0.3)
        kind = self.pick("Instance", "Batch", *(("Layer", "Group") if self.opset >= 21 else ()))
        if kind == "Layer":
            axis = self.between(-3, 2)
            scale, bias = self.values(2, *x.shape[axis:])
            return step("LayerNormalization", x, scale, bias, axis=axis, **epsilon)
        statistics = [self.values(6), self.values(6) ** 2 + 0.1] if kind == "Batch" else []
        groups = {"num_groups": self.pick(1, 2, 3, 6)} if kind == "Group" else {}
        inputs = [x, *self.values(2, 6), *statistics]
        return step(f"{kind}Normalization", *inputs, **groups, **epsilon)

    def slice(self):
        axes = self.axes(3)
        bounds = [ints(*self.between(-7, 7, len(axes))) for _ in range(2)]
        steps = [self.pick(-2, -1, 1, 2) for _ in axes]
        return step("Slice", self.values(4, 5, 3), *bounds, ints(*axes), ints(*steps))

    def pad(self):
        mode = self.pick("constant", "reflect", "edge")
        pads = ints(*self.between(-1, 2, 4))
        return step("Pad", self.values(5, 6), pads, self.pick("", number(1.5)), mode=mode)

    def move(self):
        x, axis = self.array(), self.some(axis=self.between(-3, 2))
        return self.pick(
            step("Flatten", x, **axis),
            step("Gather", x, ints(*self.between(-2, 1, 4)).reshape(2, 2), **axis),
            step("Transpose", x, **self.some(perm=self.random.permutation(3).tolist())),
            step("Tile", x, ints(*self.between(1, 2, 3))),
            step("Concat", x, -x, axis=self.between(-3, 2)),
            step("Reshape", x, ints(0, -1)),
        )

    def recurrent(self):
        kind, gates = self.pick(("RNN", 1), ("GRU", 3), ("LSTM", 4))
        directions = self.between(1, 2)
        inputs = [self.values(directions, 2 * gates, size) for size in (3, 2)]
        inputs += [self.pick("", self.values(directions, 4 * gates)), ""]
        inputs += [self.pick("", self.values(directions, 2, 2))]
        attributes = {"direction": "forward" if directions == 1 else "bidirectional"}
        if kind == "LSTM":
            inputs += [self.values(directions, 2, 2), self.pick("", self.values(directions, 6))]
        if kind == "GRU":
            attributes |= self.some(linear_before_reset=self.between(0, 1))
        return step(kind, self.values(4, 2, 3), *inputs, hidden_size=2, **attributes)


KINDS = "convolution pooling product function softmax reduction norm slice pad move recurrent"


@pytest.mark.parametrize("opset", [12, 21])
@pytest.mark.parametrize("kind", KINDS.split())
def test_the_evaluation_agrees_with_onnx_runtime(run, kind, opset):
    draws = Draws(list(kind.encode()), opset)
    steps, parts = [], []
    for index in range(NODES):
        result = f"step{len(steps)}"
        parts += [f"values{index}", f"shape{index}"]
        steps += [
            getattr(draws, kind)(),
            step("Reshape", result, ints(-1), outputs=[parts[-2]]),
            step("Shape", result),
            step("Cast", to=TensorProto.FLOAT, outputs=[parts[-1]]),
        ]
    steps += [step("Concat", *parts, axis=0, outputs=["all"])]
    write_graph(
        [*steps, step("Gather", "x", ints(0), axis=2), step("Add", None, "all")], opset=opset
    )
    run("nnet-import --time-axis=0 model.onnx model.nnet")
    x = np.zeros((1, 1, 4), "float32")
    assert_allclose(forward(run, x[0]), session().run(None, {"x": x})[0][0], 1e-4, 1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_windows_along_time_agree_with_onnx_runtime(run, seed):
    draws = Draws(seed, 19)
    kind, (x, *weights), _, attributes = draws.pooling() if seed % 2 else draws.convolution()
    if attributes["auto_pad"].startswith("SAME"):
        attributes.pop("strides", None)  # With one, the padding may depend on the length.
    write_graph([step(kind, None, *weights, **attributes)], (1, x.shape[1], "t", *x.shape[3:]), 19)
    run("nnet-import model.onnx model.nnet")
    for frames in (12, 13, 14):
        x = noise(1, x.shape[1], frames, *x.shape[3:])
        want = session().run(None, {"x": x})[0][0].swapaxes(0, 1)
        found = forward(run, x[0].swapaxes(0, 1).reshape(frames, -1))
        assert_allclose(found, want.reshape(len(want), -1), atol=2e-5)
