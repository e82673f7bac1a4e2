"""What the ONNX tests share. It needs only Linnet's programs."""

import re
import subprocess

import kaldiio
import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

random = np.random.default_rng(1)


def normal(*shape):
    return random.normal(size=shape).astype("float32") / 2


def noise(*shape):
    """Unlike `normal`, it gives the same numbers for the same shape."""
    return np.random.default_rng(shape).normal(size=shape).astype("float32")


def ints(*values):
    return np.array(values, "int64")


def number(value):
    return np.array(value, "float32")


def session(path="model.onnx"):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(path, options)


def forward(run, frames, model="model.nnet"):
    kaldiio.save_ark("in.ark", {"x": frames})
    run(f"nnet-forward {model} ark:in.ark ark:out.ark")
    return dict(kaldiio.load_ark("out.ark"))["x"]


def import_log(*arguments):
    """The messages of an import that succeeds."""
    done = subprocess.run(["nnet-import", *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def printed_difference(log):
    return float(re.search(r"largest difference .* is (\S+)", log)[1])


def markers(run, model="model.nnet"):
    """Of the model's components, without their brackets."""
    return re.findall(r"^component \d+ : <(\w+)>", run(f"nnet-info {model}"), re.M)


def step(kind, *inputs, outputs=None, **attributes):
    """A node. An input is a name, an array, or None for the step before, which is the default."""
    if not inputs and kind != "Constant":
        inputs = [None]
    return kind, inputs, outputs, attributes


def make_nodes(steps, constants, prefix="step"):
    """Each is named for its place, as is its output unless it lists some."""
    nodes = []
    for index, (kind, inputs, outputs, attributes) in enumerate(steps):
        names = []
        for value in inputs:
            if isinstance(value, np.ndarray):
                constants.append(numpy_helper.from_array(value, f"{prefix}_c{len(constants)}"))
                names.append(constants[-1].name)
            elif value is None:
                names.append(nodes[-1].output[0] if nodes else "x")
            else:
                names.append(value)
        name = f"{prefix}{index}"
        outputs = [name] if outputs is None else outputs
        nodes.append(helper.make_node(kind, names, outputs, name=name, **attributes))
    return nodes


def port(name, shape, kind=onnx.TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, kind, shape)


def write_graph(steps, shape=("frames", "batch", 4), opset=17, inputs=(), outputs=()):
    """Writes model.onnx, which takes `x` and gives the last step's output, and any other ports."""
    constants = []
    nodes = make_nodes(steps, constants)
    results = [
        helper.make_empty_tensor_value_info(name) for name in (nodes[-1].output[0], *outputs)
    ]
    graph = helper.make_graph(nodes, "test", [port("x", shape), *inputs], results, constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)
    onnx.save(model, "model.onnx")
    return model
