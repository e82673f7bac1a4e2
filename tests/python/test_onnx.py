from pathlib import Path

import linnet
import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose
from onnx import helper, numpy_helper

SUPPORT = Path(__file__).parents[1] / "support"
EXAMPLES = [
    *(line.replace(" / ", "\n") for line in (SUPPORT / "examples.txt").read_text().splitlines()),
    "<Splice> <InputDim> 2 <OutputDim> 6 <BuildVector> -4 -1 0 </BuildVector>",
    "<Lstm> <InputDim> 3 <OutputDim> 4 <CellDim> 5",
    "<Convolution> <InputDim> 3 <KernelSize> 3 <Stride> 2 <PadLeft> 1 <PadRight> 1\n<Keep> <As> x\n"
    "<TimeConvolution> <KernelSize> 5\n<Gru>\n<Add> <From> x",
]
random = np.random.default_rng(1)


def normal(*shape):
    return random.normal(size=shape).astype("float32") / 2


def randomized(prototype):
    Path("nested.proto").write_text((SUPPORT / "nested.proto").read_text())
    model = linnet.Model.from_text(prototype)
    for name, tensor in model.parameters().items():
        values = normal(*tensor.shape)
        tensor.detach().copy_from(abs(values) + 0.1 if name.endswith("running_var") else values)
    model.save("model.nnet")
    return model


def frames_for(model, *shape):
    x = normal(*shape, model.input_dim)
    return abs(x) if "<KlHmm>" in model.info() else x  # It takes probabilities.


def session(path="model.onnx"):
    onnx.checker.check_model(path, full_check=True)
    return onnxruntime.InferenceSession(path)


@pytest.mark.parametrize("prototype", EXAMPLES)
def test_every_component_is_exported(run, prototype):
    model = randomized(prototype)
    run("nnet-export model.nnet model.onnx")
    for frames, batch in ((1, 1), (13, 3)):
        x = frames_for(model, frames, batch)
        if frames == 1 and len(model.forward(x[:, 0])) == 0:
            continue  # ONNX has no convolution without outputs.
        (output,) = session().run(["output"], {"input": x})
        assert_allclose(output, model.forward(x), rtol=1e-5, atol=1e-5)
    run("nnet-import model.onnx back.nnet")
    assert_allclose(linnet.load("back.nnet").forward(x), output, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("prototype", EXAMPLES)
def test_a_streaming_graph_gives_the_whole_result_or_is_refused_by_name(run, prototype):
    model = randomized(prototype)
    x = frames_for(model, 41, 2)
    if "look-ahead the whole" in model.info():
        refusal = run("nnet-export --streaming model.nnet a.onnx", fails=True)
        assert any(line.split()[0] in refusal for line in prototype.splitlines())
        return
    run("nnet-export --streaming model.nnet model.onnx; nnet-import model.onnx back.nnet")
    assert_allclose(linnet.load("back.nnet").forward(x), model.forward(x), rtol=1e-4, atol=1e-4)
    runner = session()
    slots = [slot for slot in runner.get_inputs() if slot.name.startswith("state_")]
    has_end = any(slot.name == "last" for slot in runner.get_inputs())
    states = {s.name: np.zeros((s.shape[0] or 0, 2, s.shape[2]), "float32") for s in slots}
    outputs = []
    chunks = np.split(x, [20, 25, 34] if has_end else [1, 3, 10])
    for chunk in chunks:
        names = ["output", *(f"next_{name}" for name in states)]
        end = {"last": np.array([chunk is chunks[-1]])} if has_end else {}
        output, *next_states = runner.run(names, {"input": chunk, **states, **end})
        states = dict(zip(states, next_states, strict=True))
        outputs.append(output)
    assert_allclose(np.concatenate(outputs), model.forward(x), rtol=1e-5, atol=1e-5)


def test_a_gru_module_becomes_a_graph_and_a_model_again(run):
    gru = linnet.nn.Gru(3, 5, 2, bidirectional=True, bias_hh=linnet.nn.Init.uniform(-1, 1))
    gru.to_model().save("model.nnet")
    run("nnet-export model.nnet model.onnx; nnet-import model.onnx back.nnet")
    x = normal(9, 2, 3)
    output = gru.seq(linnet.tensor(x))[0].numpy()
    assert_allclose(session().run(None, {"input": x})[0], output, atol=1e-5)
    assert_allclose(linnet.load("back.nnet").forward(x), output, atol=1e-6)


def write_graph(*steps):
    """Each step is an operation, its inputs and its attributes. None stands for the step before."""
    nodes, constants, last = [], [], "x"
    for index, (kind, inputs, attributes) in enumerate(steps):
        names = []
        for value in inputs:
            if isinstance(value, np.ndarray):
                constants.append(numpy_helper.from_array(value, f"c{len(constants)}"))
            names.append(constants[-1].name if isinstance(value, np.ndarray) else value)
        names = [last if name is None else name for name in names]
        last = f"step{index}"
        nodes.append(helper.make_node(kind, names, [last], name=last, **attributes))
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, ["frames", "batch", 4])
    y = helper.make_empty_tensor_value_info(last)
    graph = helper.make_graph(nodes, "test", [x], [y], constants)
    opsets = [helper.make_opsetid("", 17)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
    onnx.save(model, "model.onnx", save_as_external_data=True, location="data", size_threshold=99)


def ints(*values):
    return np.array(values, "int64")


def recurrent(kind, gates, directions=1, extra=(), **attributes):
    rows = 3 * gates
    weights = [normal(directions, rows, 4), normal(directions, rows, 3)]
    direction = "bidirectional" if directions == 2 else "forward"
    inputs = [None, *weights, normal(directions, 2 * rows), *extra]
    return [
        (kind, inputs, {"hidden_size": 3, "direction": direction, **attributes}),
        ("Transpose", [None], {"perm": [0, 2, 1, 3]}),
        ("Reshape", [None, ints(0, 0, -1)], {}),
    ]


CHAINS = {
    "relu-rnn": recurrent("RNN", 1, 2, activations=["Relu", "Relu"]),
    "gru-reset-first": recurrent("GRU", 3),
    "lstm": recurrent("LSTM", 4, 2),
    "peepholes": recurrent("LSTM", 4, 2, ["", "", "", normal(2, 9)]),
    "per-column": [
        ("Sub", [normal(4), None], {}),
        ("Div", [None, normal(1, 1, 4) + 3], {}),
        ("PRelu", [None, normal(4)], {}),
        ("LayerNormalization", [None, normal(4), normal(4)], {"epsilon": 0.1}),
        ("Gather", [None, ints(3, 0, 0)], {"axis": 2}),
        ("LogSoftmax", [None], {}),
    ],
    "channels-first": [
        ("Transpose", [None], {"perm": [1, 2, 0]}),
        ("Conv", [None, normal(5, 4, 1), normal(5)], {}),
        ("BatchNormalization", [None, normal(5), normal(5), normal(5), normal(5) ** 2], {}),
        ("Relu", [None], {}),
        ("Conv", [None, normal(10, 1, 3)], {"group": 5, "dilations": [2], "pads": [4, 0]}),
        ("Conv", [None, normal(2, 10, 4), normal(2)], {"pads": [1, 2]}),
        ("Transpose", [None], {"perm": [2, 0, 1]}),
    ],
    "residual": [("Tanh", [None], {}), ("Add", [None, "x"], {})],
    "softmax-of-sum": [("Sigmoid", [None], {}), ("Mul", [None, "x"], {}), ("Softmax", [None], {})],
    "flattened": [
        ("Reshape", [None, ints(-1, 4)], {}),
        ("Gemm", [None, normal(6, 4), normal(6)], {"transB": 1, "alpha": 2.0, "beta": 0.5}),
    ],
}


@pytest.mark.parametrize("name", CHAINS)
def test_an_imported_chain_gives_onnx_runtimes_output(run, name):
    write_graph(*CHAINS[name])
    run("nnet-import model.onnx model.nnet")
    x = normal(11, 2, 4)
    want = onnxruntime.InferenceSession("model.onnx").run(None, {"x": x})[0]
    assert_allclose(linnet.load("model.nnet").forward(x), want.reshape(11, 2, -1), atol=1e-5)


TANH = ("Tanh", [None], {})
REVERSED = ("Slice", [None, ints(-1), ints(-99), ints(0), ints(-1)], {})
REFUSALS = {
    "'step1' (Cos)": [TANH, ("Cos", [None], {})],
    "'step1' (CumSum)": [TANH, ("CumSum", [None, np.array(0)], {})],
    "'step0' (Softmax)": [("Softmax", [None], {"axis": 0})],
    "'step0' (Slice)": [REVERSED, TANH],
    "'step0' (RNN)": recurrent("RNN", 1, 1, ["", normal(1, 1, 3)]),
    "'step0' (LSTM)": recurrent("LSTM", 4, clip=3.0),
    "at most 8388608 elements": [("ConstantOfShape", [ints(1 << 24)], {})],
    "over the limit for a file of its size": [
        ("ConstantOfShape", [ints(1 << 23)], {}),
        *[("Tanh", [None], {})] * 9,
    ],
    "'step1' (Conv)": [
        ("Transpose", [None], {"perm": [1, 2, 0]}),
        ("Conv", [None, normal(2, 1, 3)], {"pads": [1, 1]}),
    ],
}


@pytest.mark.parametrize("message", REFUSALS)
def test_anything_else_is_refused_naming_the_node(run, message):
    write_graph(*REFUSALS[message])
    assert message in run("nnet-import model.onnx model.nnet", fails=True)
    assert not Path("model.nnet").exists()


def test_a_graph_cannot_read_files_elsewhere(run):
    write_graph(*CHAINS["lstm"])
    model = onnx.load("model.onnx", load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../data"
    Path("model.onnx").write_bytes(model.SerializeToString())
    assert "beside the graph" in run("nnet-import model.onnx model.nnet", fails=True)
    assert "whole ONNX model" in run("echo hello >a.onnx; nnet-import a.onnx b", fails=True)


def test_an_edited_graph_is_not_replaced_by_the_network_that_it_carries(run):
    randomized("<Lstm> <InputDim> 3 <OutputDim> 4 <CellDim> 5\n<Tanh>")
    run("nnet-export model.nnet model.onnx")
    model = onnx.load("model.onnx")
    assert "linnet.network" in [entry.key for entry in model.metadata_props]
    next(node for node in model.graph.node if node.op_type == "Tanh").op_type = "Sigmoid"
    onnx.save(model, "model.onnx")
    assert "changed since its export" in run("nnet-import model.onnx back.nnet", fails=True)
