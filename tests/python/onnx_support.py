"""What the ONNX tests share. It needs only Linnet's programs."""

import re
import subprocess
import wave
from pathlib import Path

import kaldiio
import numpy as np
import onnx
import onnxruntime
from numpy.testing import assert_allclose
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


def write_graph(
    steps,
    shape=("frames", "batch", 4),
    opset=17,
    inputs=(),
    outputs=(),
    kind=onnx.TensorProto.FLOAT,
):
    """Writes model.onnx, which takes `x` and gives the last step's output, and any other ports."""
    constants = []
    nodes = make_nodes(steps, constants)
    results = [
        helper.make_empty_tensor_value_info(name) for name in (nodes[-1].output[0], *outputs)
    ]
    graph = helper.make_graph(nodes, "test", [port("x", shape, kind), *inputs], results, constants)
    opsets = [helper.make_opsetid(domain, 1) for domain in {node.domain for node in nodes} - {""}]
    opsets.append(helper.make_opsetid("", opset))
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    onnx.save(model, "model.onnx")
    return model


END = 2**62
TANH = step("Tanh")
CHANNELS_FIRST = step("Transpose", perm=[1, 2, 0])
TIME_FIRST = step("Transpose", perm=[2, 0, 1])
SHAPE = step("Shape", "x")
FRAME_COUNT = [SHAPE, step("Gather", None, np.array(0))]


def recurrent(kind, gates, directions=1, extra=(), **attributes):
    rows = 3 * gates
    weights = [normal(directions, rows, 4), normal(directions, rows, 3)]
    attributes.setdefault("direction", "bidirectional" if directions == 2 else "forward")
    inputs = [None, *weights, normal(directions, 2 * rows), *extra]
    return [
        step(kind, *inputs, hidden_size=3, **attributes),
        step("Transpose", perm=[0, 2, 1, 3]),
        step("Reshape", None, ints(0, 0, -1)),
    ]


def along_time(*steps):
    """The steps work on (batch, channels, frames)."""
    return [CHANNELS_FIRST, *steps, TIME_FIRST]


def time_slice(first, end, stride=1, of=None, **options):
    return step("Slice", of, ints(first), ints(end), ints(0), ints(stride), **options)


def subgraph(name, steps, inputs=(), outputs=None):
    constants = []
    nodes = make_nodes(steps, constants, name)
    results = [port(output, None) for output in outputs or nodes[-1].output]
    return helper.make_graph(nodes, name, [port(i, None) for i in inputs], results, constants)


def assert_same_as_onnx_runtime(run, frames, others=None, output=None, tolerance=2e-5):
    x = noise(frames, 1, 4)
    want = session().run(output and [output], {"x": x, **(others or {})})[0]
    assert_allclose(forward(run, x[:, 0]), want.reshape(len(want), -1), tolerance, tolerance)


def refusal(run, flags=""):
    """The message of an import that fails, without the command line before it."""
    message = run(f"nnet-import {flags} model.onnx model.nnet", fails=True).splitlines()[-1]
    assert not Path("model.nnet").exists()
    return message


def model_text(run, model="model.nnet"):
    return run(f"nnet-copy --binary=false {model} -")


def write_wav(name, samples):
    with wave.open(name, "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes(samples.tobytes())


def recording(run, length=800):
    """Returns some samples between -1 and 1, and the model's output for them."""
    samples = (3000 * noise(length)).astype("int16")
    write_wav("noise.wav", samples)
    run("echo x noise.wav | wav-to-feats --model=model.nnet scp:- ark:feats.ark")
    return samples.astype("float32") / 32768, forward(run, dict(kaldiio.load_ark("feats.ark"))["x"])
