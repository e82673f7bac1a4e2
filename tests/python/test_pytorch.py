"""Models that PyTorch itself exports and loads. These need only Linnet's programs."""

import kaldiio
import onnxruntime
import pytest
import safetensors.torch as safetensors
import torch
from numpy.testing import assert_allclose
from torch import nn


class Tagger(nn.Module):
    def __init__(self, kind, options):
        super().__init__()
        self.rnn = kind(6, 9, **options)
        width = (self.rnn.proj_size or 9) * (2 if self.rnn.bidirectional else 1)
        self.norm = nn.LayerNorm(width)
        self.fc = nn.Linear(width, 4)

    def forward(self, x):
        return self.fc(self.norm(self.rnn(x)[0]).relu()).log_softmax(-1)


MODULES = [
    (nn.GRU, {}),
    (nn.GRU, {"num_layers": 2, "bidirectional": True, "batch_first": True}),
    (nn.LSTM, {"num_layers": 3, "bias": False}),
    (nn.LSTM, {"num_layers": 2, "bidirectional": True, "batch_first": True}),
    (nn.RNN, {"num_layers": 2, "nonlinearity": "relu"}),
]
PROJECTED = (nn.LSTM, {"num_layers": 2, "bidirectional": True, "proj_size": 5})


def assert_same_output(run, module):
    x = torch.randn(17, 6)
    kaldiio.save_ark("in", {"u": x.numpy()})
    run("nnet-forward model.nnet ark:in ark:out")
    assert_allclose(dict(kaldiio.load_ark("out"))["u"], module(x).detach(), atol=1e-5)


@pytest.mark.parametrize(("kind", "options"), [*MODULES, PROJECTED])
def test_a_state_dict_comes_over_and_goes_back(run, kind, options):
    torch.manual_seed(1)
    module = Tagger(kind, options)
    safetensors.save_file(module.state_dict(), "in.safetensors")
    flags = f"--nonlinearity={options.get('nonlinearity', 'tanh')}"
    run(f"nnet-import {flags} --layers=rnn,norm,relu,fc,log-softmax in.safetensors model.nnet")
    assert_same_output(run, module)
    run("nnet-export --names=rnn,norm,fc model.nnet out.safetensors")
    other = Tagger(kind, options)
    other.load_state_dict(safetensors.load_file("out.safetensors"))
    assert_same_output(run, other)
    run("nnet-export model.nnet model.onnx")
    x = torch.randn(8, 1, 6)
    (output,) = onnxruntime.InferenceSession("model.onnx").run(None, {"input": x.numpy()})
    assert_allclose(output[:, 0], module(x[:, 0]).detach(), atol=1e-5)


@pytest.mark.parametrize(("kind", "options"), MODULES)
@pytest.mark.parametrize("exporter", ["static", "dynamic", "dynamo"])
def test_an_exported_graph_comes_over(run, kind, options, exporter):
    torch.manual_seed(1)
    module = Tagger(kind, options).eval()
    axes = {"x": {0: "first", 1: "second"}} if exporter == "dynamic" else None
    example = (torch.randn(5, 2, 6),)
    dynamo = exporter == "dynamo"
    torch.onnx.export(
        module, example, "in.onnx", input_names=["x"], dynamic_axes=axes, dynamo=dynamo
    )
    if dynamo and kind is nn.RNN:  # This exporter unrolls a plain RNN, frame by frame.
        assert "node '" in run("nnet-import in.onnx model.nnet", fails=True)
        return
    run("nnet-import in.onnx model.nnet")
    assert_same_output(run, module)


@pytest.mark.parametrize("kind", ["rms-norm", "prelu", "layer-norm"])
def test_a_lone_vector_of_weights_needs_its_kind(run, kind):
    kinds = {
        "rms-norm": nn.RMSNorm(6),
        "prelu": nn.PReLU(6),
        "layer-norm": nn.LayerNorm(6, bias=False),
    }
    module = nn.Sequential(kinds[kind], nn.Linear(6, 2))
    nn.init.uniform_(module[0].weight, -1, 1)
    safetensors.save_file(module.state_dict(), "weights.safetensors")
    assert f":{kind}" in run("nnet-import weights.safetensors model", fails=True)
    run(f"nnet-import --layers=0:{kind},1 weights.safetensors model")
    x = torch.randn(5, 6)
    kaldiio.save_ark("in.ark", {"x": x.numpy()})
    run("nnet-forward model ark:in.ark ark:out.ark")
    assert_allclose(dict(kaldiio.load_ark("out.ark"))["x"], module(x).detach(), atol=1e-5)


class OneStep(nn.Module):
    """A cell between two layers, with its state passed in and out."""

    def __init__(self, kind, bias):
        super().__init__()
        self.first, self.cell, self.last = nn.Linear(6, 5), kind(5, 7, bias), nn.Linear(7, 3)

    def forward(self, x, *state):
        both = len(state) == 2
        state = self.cell(self.first(x).relu(), state if both else state[0])
        state = state if both else (state,)
        return self.last(state[0]), *state


@pytest.mark.parametrize("exporter", ["fixed", "dynamic", "dynamo"])
@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("kind", [nn.LSTMCell, nn.GRUCell])
def test_a_cell_with_its_state_outside_becomes_a_layer(run, kind, bias, exporter):
    torch.manual_seed(1)
    module = OneStep(kind, bias).eval()
    zeros = [torch.zeros(1, 7) for _ in range(2 if kind is nn.LSTMCell else 1)]
    names = ["x", "h", "c"][: 1 + len(zeros)]
    axes = {name: {0: "batch"} for name in names} if exporter == "dynamic" else None
    options = {"input_names": names, "dynamic_axes": axes, "dynamo": exporter == "dynamo"}
    torch.onnx.export(module, (torch.randn(1, 6), *zeros), "in.onnx", **options)
    run("nnet-import in.onnx model.nnet")

    def step_by_step(frames):
        outputs, state = [], zeros
        for frame in frames:
            output, *state = module(frame[None], *state)
            outputs.append(output)
        return torch.cat(outputs)

    assert_same_output(run, step_by_step)


class OpenWindow(OneStep):
    def forward(self, samples, state):
        return super().forward(samples[:, -6:], state)


def test_a_window_of_open_length_needs_its_flag(run):
    example = (torch.randn(1, 10), torch.zeros(1, 7))
    options = {"input_names": ["x", "h"], "dynamic_axes": {"x": {1: "samples"}}, "dynamo": False}
    torch.onnx.export(OpenWindow(nn.GRUCell, True).eval(), example, "in.onnx", **options)
    assert "--window" in run("nnet-import in.onnx model.nnet", fails=True)
    assert "--hop" in run("nnet-import --window=10 in.onnx model.nnet", fails=True)
    model = run("nnet-import --window=10 --hop=6 --binary=false in.onnx -")
    assert "<FrameSamples> 10 <ShiftSamples> 6" in " ".join(model.split())
