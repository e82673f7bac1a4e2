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
    if exporter == "dynamo":
        pytest.importorskip("onnxscript")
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
