"""Every component's export, against ONNX Runtime and back through the importer."""

import re
import subprocess
from pathlib import Path

import linnet
import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from onnx_support import import_log, normal, printed_difference, session

SUPPORT = Path(__file__).parents[1] / "support"
LINES = (SUPPORT / "examples.txt").read_text().splitlines()
PROTOTYPES = [line.replace(" / ", "\n") for line in LINES]
WITHOUT_ONNX = re.compile("<RelativeAttention>|<CrossAttention>|<Embedding>|<Positions>")
EXAMPLES = [
    *(prototype for prototype in PROTOTYPES if not WITHOUT_ONNX.search(prototype)),
    "<Splice> <InputDim> 2 <OutputDim> 6 <BuildVector> -4 -1 0 </BuildVector>",
    "<Lstm> <InputDim> 3 <OutputDim> 4 <CellDim> 5",
    "<Convolution> <InputDim> 3 <KernelSize> 3 <Stride> 2 <PadLeft> 1 <PadRight> 1\n<Keep> <As> x\n"
    "<TimeConvolution> <KernelSize> 5\n<Gru>\n<Add> <From> x",
]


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


def checked_session():
    onnx.checker.check_model("model.onnx", full_check=True)
    return session()


def assert_imports_as_it_was():
    log = import_log("model.onnx", "back.nnet")
    assert "WARNING" not in log
    assert printed_difference(log) < 1e-4
    assert Path("back.nnet").read_bytes() == Path("model.nnet").read_bytes()


@pytest.mark.parametrize("prototype", list(filter(WITHOUT_ONNX.search, PROTOTYPES)))
def test_a_component_without_a_graph_is_refused_by_name(run, prototype):
    randomized(prototype)
    message = run("nnet-export model.nnet model.onnx", fails=True)
    assert WITHOUT_ONNX.search(message)
    assert "no ONNX form" in message


@pytest.mark.parametrize("prototype", EXAMPLES)
def test_every_component_is_exported(run, prototype):
    model = randomized(prototype)
    run("nnet-export model.nnet model.onnx")
    runner = checked_session()
    for frames, batch in ((1, 1), (13, 3)):
        x = frames_for(model, frames, batch)
        if frames == 1 and len(model.forward(x[:, 0])) == 0:
            continue  # ONNX has no convolution without outputs.
        (output,) = runner.run(["output"], {"input": x})
        assert_allclose(output, model.forward(x), rtol=1e-5, atol=1e-5)
    assert_imports_as_it_was()

    # Without its description, the graph is traced like any other, or refused.
    graph = onnx.load("model.onnx")
    graph.ClearField("metadata_props")
    onnx.save(graph, "bare.onnx")
    done = subprocess.run(["nnet-import", "bare.onnx", "back.nnet"], capture_output=True, text=True)
    if done.returncode == 0:
        assert_allclose(linnet.load("back.nnet").forward(x), output, rtol=1e-4, atol=1e-4)
    else:
        assert re.search("node 'linnet/|the check of the import|computes nothing", done.stderr)


@pytest.mark.parametrize("prototype", EXAMPLES)
def test_a_streaming_graph_gives_the_whole_result_or_is_refused_by_name(run, prototype):
    model = randomized(prototype)
    x = frames_for(model, 41, 2)
    if "look-ahead the whole" in model.info():
        refusal = run("nnet-export --streaming model.nnet a.onnx", fails=True)
        assert any(line.split()[0] in refusal for line in prototype.splitlines())
        return
    run("nnet-export --streaming model.nnet model.onnx")
    assert_imports_as_it_was()
    runner = checked_session()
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
