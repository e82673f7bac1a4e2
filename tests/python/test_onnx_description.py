"""The description that an export has in its metadata, and what import does after an edit."""

import json
import shutil
from pathlib import Path

import kaldiio
import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose
from onnx import helper, numpy_helper
from onnx_support import forward, import_log, markers, noise, printed_difference, session

STORED = Path(__file__).parents[1] / "stored"
# Tracing can follow the first, and not the Scan of the second.
TRACEABLE = "<Gru> <InputDim> 3 <OutputDim> 4 <HasBias> F <ParamRange> 1\n<Tanh>"
LOOPING = "<LstmProjected> <InputDim> 3 <OutputDim> 4 <CellDim> 5 <ParamRange> 1\n<Tanh>"


def export(run, prototype, flags=""):
    Path("proto").write_text(prototype + "\n")
    run(f"nnet-initialize proto model.nnet; nnet-export {flags} model.nnet model.onnx")
    return onnx.load("model.onnx")


def node_of(graph, kind):
    return [node for node in graph.node if node.op_type == kind][-1]


def change_initializer(graph, name, change):
    tensor = next(tensor for tensor in graph.initializer if tensor.name == name)
    values = np.asarray(change(numpy_helper.to_array(tensor)), "float32")
    tensor.CopyFrom(numpy_helper.from_array(values, name))


def body_of(model):
    return helper.get_node_attr_value(node_of(model.graph, "Scan"), "body")


def description_of(model):
    return next(entry for entry in model.metadata_props if entry.key == "linnet.description")


def refusal(run, model):
    onnx.save(model, "edited.onnx")
    message = run("nnet-import edited.onnx edited.nnet", fails=True)
    assert not Path("edited.nnet").exists()
    return message


def assert_imports_as_edited(run, model):
    """Returns the import's messages."""
    onnx.save(model, "edited.onnx")
    log = import_log("edited.onnx", "edited.nnet")
    x = noise(15, 1, 3)
    want = session("edited.onnx").run(None, {"input": x})[0][:, 0]
    assert_allclose(forward(run, x[:, 0], "edited.nnet"), want, atol=1e-5)
    assert abs(forward(run, x[:, 0]) - want).max() > 1e-3
    return log


@pytest.mark.parametrize("flags", ["", "--streaming"])
def test_a_file_is_about_the_size_of_its_weights(run, flags):
    layers = [
        "<LstmProjected> <InputDim> 80 <OutputDim> 128 <CellDim> 256",
        "<DeepFsmn> <HidSize> 256 <LOrder> 20 <ROrder> 2",
        "<GruStreams> <OutputDim> 128",
        "<Convolution> <Channels> 128 <KernelSize> 5 <PadLeft> 4",
        "<AdditiveMarginSoftmax> <OutputDim> 500",
    ]
    export(run, "\n".join(layers), flags)
    assert Path("model.onnx").stat().st_size < 1.02 * Path("model.nnet").stat().st_size
    assert 0 < printed_difference(import_log("model.onnx", "back.nnet")) < 1e-3
    run("cmp model.nnet back.nnet")


@pytest.mark.parametrize("flags", ["", "--streaming"])
@pytest.mark.usefixtures("samples")
def test_the_front_end_and_the_symbols_come_back(run, flags):
    run(f"nnet-export {flags} final.nnet model.onnx; nnet-import model.onnx back.nnet")
    run("cmp final.nnet back.nnet")


@pytest.mark.parametrize(
    "prototype",
    [
        # At the usual length, the windows of the first layer are over the limit on a value.
        "<Convolution> <InputDim> 1 <Channels> 2 <KernelSize> 8000 <Stride> 10\n"
        "<Subsample> <Stride> 40\n<Splice> <OutputDim> 4 <ReadVector> [ 0 1 ]",
        # Some of these logarithms are NaN for any input.
        "<AffineTransform> <InputDim> 3 <OutputDim> 20 <ParamStddev> 1 <BiasMean> 0\n<Log>",
    ],
)
def test_a_network_that_is_hard_to_check_comes_back(run, prototype):
    export(run, prototype)
    run("nnet-import model.onnx back.nnet; cmp model.nnet back.nnet")


def test_tools_may_save_the_graph_in_another_way(run):
    model = onnx.shape_inference.infer_shapes(export(run, LOOPING))
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 1
    for index, node in enumerate(model.graph.node):
        node.name = f"renamed{index}"
    onnx.save(model, "saved.onnx", save_as_external_data=True, location="data", size_threshold=99)
    run("nnet-import saved.onnx back.nnet; cmp model.nnet back.nnet")


def test_edited_weights_come_over(run):
    model = export(run, LOOPING)
    for tensor in model.graph.initializer:
        if "weights" in tensor.name:
            change_initializer(model.graph, tensor.name, lambda old: noise(*old.shape))
    assert "WARNING" not in assert_imports_as_edited(run, model)


def test_an_edited_node_is_traced(run):
    model = export(run, TRACEABLE)
    node = node_of(model.graph, "Tanh")
    node.op_type = "Sigmoid"
    assert f"'{node.name}' (Sigmoid) has been changed" in assert_imports_as_edited(run, model)
    assert markers(run, "edited.nnet") == ["Gru", "Sigmoid"]


def test_a_bias_in_place_of_the_exporters_zeros_is_traced(run):
    model = export(run, TRACEABLE)
    change_initializer(model.graph, node_of(model.graph, "GRU").input[3], lambda old: old + 1)
    assert "(GRU) has been changed" in assert_imports_as_edited(run, model)


def test_another_output_is_traced(run):
    model = export(run, TRACEABLE)
    model.graph.output[0].name = node_of(model.graph, "Tanh").input[0]
    assert "outputs or opset have been changed" in assert_imports_as_edited(run, model)


@pytest.mark.parametrize("flags", ["", "--streaming"])
def test_an_edited_node_that_cannot_be_traced_is_refused_by_name(run, flags):
    model = export(run, LOOPING, flags)
    node = node_of(model.graph, "Tanh")
    node.op_type = "Sigmoid"
    assert f"'{node.name}' (Sigmoid) has been changed" in refusal(run, model)


def test_an_edit_that_noise_cannot_show_is_refused_by_name(run):
    model = export(run, LOOPING)
    body = body_of(model)
    change_initializer(body, node_of(body, "Clip").input[2], lambda limit: limit - 1)
    assert "(Scan) has been changed" in refusal(run, model)


@pytest.mark.parametrize("flags", ["", "--streaming"])
def test_the_comparison_fails_where_the_checksums_agree(run, flags):
    model = export(run, LOOPING, flags)
    description = description_of(model)
    description.value = description.value.replace("<Tanh>", "<Sigmoid>")
    assert "the model would differ from the graph" in refusal(run, model)


def test_the_printed_difference_is_measured(run):
    model = export(run, "<Clip> <InputDim> 3 <Min> -1.0 <Max> 0.5")
    assert printed_difference(import_log("model.onnx", "back.nnet")) == 0
    description = description_of(model)
    description.value = description.value.replace("0.5", "0.5003")
    onnx.save(model, "edited.onnx")
    assert printed_difference(import_log("edited.onnx", "back.nnet")) == 0.0003


def first_run(description):
    return next(item for item in description["network"] if isinstance(item, dict))["runs"][0]


DAMAGE = {
    "a newer Linnet": lambda d: d.update(version=2),
    "it is damaged": lambda d: d.pop("nodes"),
    "expected a checksum": lambda d: d.update(interface="x"),
    "was exported with": lambda d: d["nodes"].append(1),
    "expected an integer": lambda d: d["network"].insert(2, None),
    "expected the output dimension": lambda d: d["network"].insert(2, "<Odd>"),
    "no initializer 'other'": lambda d: first_run(d).update(initializer="other"),
    "do not fit": lambda d: first_run(d).update(sizes=[2**30, 2**30], strides=[0, 0]),
    "do not fit in the 60 values": lambda d: first_run(d).update(first=1),
    "a stride for each size": lambda d: first_run(d).update(strides=[]),
    "twice": lambda d: first_run(d).update(sizes=[60], strides=[0]),
    "59 values for a parameter of 20 x 3": lambda d: first_run(d).update(sizes=[59], strides=[1]),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_description_is_refused(run, message):
    model = export(run, LOOPING)
    description = json.loads(description_of(model).value)
    DAMAGE[message](description)
    description_of(model).value = json.dumps(description)
    assert message in refusal(run, model)


@pytest.mark.parametrize(
    "name",
    [
        "0.2-onnx/carried",
        "0.2-onnx/carried-streaming",
        "0.2-onnx/traced",
        "0.3-onnx/described",
        "0.3-onnx/described-streaming",
    ],
)
def test_a_stored_export_gives_its_stored_output(run, name):
    """Each release wrote its own folder. The archives have ONNX Runtime's output for the graph."""
    log = import_log(STORED / f"{name}.onnx", "model.nnet")
    assert "WARNING" not in log
    assert 0 < printed_difference(log) < 1e-4
    stored = dict(kaldiio.load_ark(str(STORED / f"{name}.ark")))
    assert_allclose(forward(run, stored["input"]), stored["output"], atol=1e-5)
    text = " ".join(run("nnet-copy --binary=false model.nnet -").split())
    assert "<NumMelBins> 6" in text
    assert "<Symbols> 4 <blk> <space> a é </Symbols>" in text


@pytest.fixture(params=["carried", "carried-streaming"])
def old_export(request):
    return onnx.load(shutil.copy(STORED / f"0.2-onnx/{request.param}.onnx", "."))


def test_an_old_export_with_an_edited_node_is_refused(run, old_export):
    node_of(old_export.graph, "Tanh").op_type = "Sigmoid"
    assert "the model would differ from the graph" in refusal(run, old_export)


def test_an_old_export_with_one_edited_weight_is_refused(run, old_export):
    def nudge(weights):
        weights = weights.copy()
        weights[0, 0] += 1e-6
        return weights

    change_initializer(old_export.graph, node_of(old_export.graph, "MatMul").input[1], nudge)
    assert "<AffineTransform>: the graph's 'linearity' has been" in refusal(run, old_export)


def test_an_old_export_with_an_edited_limit_is_refused(run, old_export):
    body = next(
        attribute.g
        for node in old_export.graph.node
        for attribute in node.attribute
        if any(inner.op_type == "Clip" for inner in attribute.g.node)
    )
    change_initializer(body, node_of(body, "Clip").input[2], lambda limit: limit - 1)
    assert "<LstmProjected>: the graph's clipping limits" in refusal(run, old_export)


def test_a_stream_that_loses_its_state_is_refused(run):
    model = onnx.load(STORED / "0.2-onnx/carried-streaming.onnx")
    node = next(node for node in model.graph.node if node.output[0] == "next_state_1")
    node.input[0] = "state_1"
    assert "in chunks, with the graph's state carried" in refusal(run, model)
