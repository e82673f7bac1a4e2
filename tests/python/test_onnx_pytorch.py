"""Speech networks as PyTorch exports them. ONNX Runtime gives the expected outputs."""

import re
from collections import OrderedDict

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from onnx_support import forward, import_log, markers, noise, recording, session
from torch import nn
from torch.nn import functional

WIDTH = 8


class Encoder(nn.Module):
    """Self-attention with a fused projection, and a gated depthwise convolution."""

    def __init__(self, causal):
        super().__init__()
        self.causal = causal
        self.norm = nn.LayerNorm(WIDTH)
        self.projection = nn.Linear(WIDTH, 3 * WIDTH)
        self.expansion = nn.Conv1d(WIDTH, 2 * WIDTH, 1)
        self.depthwise = nn.Conv1d(WIDTH, WIDTH, 5, padding=2, groups=WIDTH)
        self.batch_norm = nn.BatchNorm1d(WIDTH)

    def forward(self, x):
        heads = self.projection(self.norm(x)).unflatten(-1, (3, 2, WIDTH // 2))
        queries, keys, values = heads.permute(2, 0, 3, 1, 4).unbind()
        mixed = functional.scaled_dot_product_attention(
            queries, keys, values, is_causal=self.causal
        )
        x = x + mixed.transpose(1, 2).flatten(2)
        gated = functional.glu(self.expansion(x.transpose(1, 2)), dim=1)
        y = functional.silu(self.batch_norm(self.depthwise(gated)))
        return functional.gelu(x + 0.5 * y.transpose(1, 2))


class ImagesThenGru(nn.Module):
    def __init__(self):
        super().__init__()
        self.images = nn.Sequential(
            nn.Conv2d(1, 3, 3, stride=(2, 1), padding=1),
            nn.Hardtanh(0, 2),
            nn.AvgPool2d((1, 2)),
        )
        self.gru = nn.GRU(3 * WIDTH // 2, 5, batch_first=True)

    def forward(self, x):
        return self.gru(self.images(x[:, None]).transpose(1, 2).flatten(2))[0].log_softmax(-1)


class SpeakerEmbedding(nn.Module):
    """Group normalisation, and the mean and deviation under attention over time."""

    def __init__(self):
        super().__init__()
        self.frames = nn.Sequential(nn.Conv1d(WIDTH, 6, 3, dilation=2), nn.GroupNorm(2, 6))
        self.scores = nn.Conv1d(6, 6, 1)
        self.embedding = nn.Linear(12, 4)

    def forward(self, x):
        x = self.frames(x.transpose(1, 2))
        weights = self.scores(x.tanh()).softmax(2)
        mean = (weights * x).sum(2)
        deviation = ((weights * x * x).sum(2) - mean**2).clamp(min=1e-4).sqrt()
        return functional.normalize(self.embedding(torch.cat([mean, deviation], 1)))


def export(module, example, time_axis=1, dynamo=False):
    for parameter in module.parameters():
        nn.init.uniform_(parameter, -0.7, 0.7)
    if dynamo:
        axes = {"dynamic_shapes": [{time_axis: torch.export.Dim.DYNAMIC}]}
    else:
        axes = {"dynamic_axes": {"x": {time_axis: "time"}} if time_axis else None}
    torch.onnx.export(
        module.eval(), (example,), "model.onnx", input_names=["x"], dynamo=dynamo, **axes
    )


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(1)


NETWORKS = {
    "encoder": (lambda: Encoder(causal=False), "LayerNorm Attention Glu Silu Gelu"),
    "causal-encoder": (lambda: Encoder(causal=True), "Attention"),
    "images": (ImagesThenGru, "Convolution Clip MeanPooling Gru"),
    "speaker": (SpeakerEmbedding, "GroupNorm AttentivePooling"),
}


@pytest.mark.parametrize(
    ("name", "dynamo"), [*((name, False) for name in NETWORKS), ("encoder", True)]
)
def test_a_network_comes_over(run, name, dynamo):
    make, components = NETWORKS[name]
    export(make(), torch.randn(1, 20, WIDTH), dynamo=dynamo)
    run("nnet-import model.onnx model.nnet")
    assert set(components.split()) <= set(markers(run))
    for frames in (9, 34):
        x = noise(1, frames, WIDTH)
        want = session().run(None, {"x": x})[0]
        assert_allclose(forward(run, x[0]), want.reshape(-1, want.shape[-1]), atol=5e-5)


class Spectrum(nn.Module):
    """A Fourier transform by a convolution, as models that take samples export it."""

    SIZE = 32
    BINS = SIZE // 2 + 1

    def __init__(self, padding, pad_mode):
        super().__init__()
        self.padding, self.pad_mode = padding, pad_mode
        angles = torch.outer(torch.arange(self.BINS), torch.arange(self.SIZE)) / self.SIZE
        waves = torch.cat([(2 * torch.pi * angles).cos(), -(2 * torch.pi * angles).sin()])
        self.register_buffer("waves", (waves * torch.hann_window(self.SIZE))[:, None])

    def forward(self, samples):
        """Gives the power as (batch, frames, bins)."""
        padded = functional.pad(samples[:, None], self.padding, self.pad_mode)
        parts = functional.conv1d(padded, self.waves, stride=self.SIZE // 2)
        return (parts[:, : self.BINS] ** 2 + parts[:, self.BINS :] ** 2).transpose(1, 2)


class LogBands(nn.Module):
    def __init__(self, pad_mode, top_db=None):
        super().__init__()
        self.spectrum = Spectrum((16, 16), pad_mode)
        self.register_buffer("filters", torch.rand(Spectrum.BINS, 5))
        self.top_db = top_db
        self.out = nn.Linear(5, 3)

    def forward(self, samples):
        logs = (self.spectrum(samples) @ self.filters).clamp(min=1e-6).log()
        if self.top_db is not None:
            logs = torch.maximum(logs, logs.max() - self.top_db)
        return self.out(logs)


class WindowOfSpectra(nn.Module):
    """Takes one window of samples, and pads it by itself."""

    def __init__(self, pad_mode):
        super().__init__()
        self.spectrum = Spectrum((0, 16), pad_mode)
        self.out = nn.Linear(4 * Spectrum.BINS, 3)

    def forward(self, window):
        return self.out(self.spectrum(window).sqrt().flatten(1))


@pytest.mark.parametrize("pad_mode", ["constant", "reflect"])
def test_a_spectrum_and_its_filters_become_the_front_end(run, pad_mode):
    export(LogBands(pad_mode), torch.randn(1, 320))
    assert "takes samples" in import_log("model.onnx", "model.nnet")
    assert markers(run) == ["Clip", "Log", "AffineTransform"]
    samples, output = recording(run)
    assert_allclose(output, session().run(None, {"x": samples[None]})[0][0], atol=1e-4)
    assert "takes a recording" in run("nnet-import --hop=8 model.onnx other.nnet", fails=True)


def test_a_floor_under_the_peak_is_left_out_only_on_request(run):
    export(LogBands("constant", top_db=80), torch.randn(1, 320))
    assert "--drop-peak-floor" in run("nnet-import model.onnx model.nnet", fails=True)
    run("nnet-import --drop-peak-floor model.onnx model.nnet")
    samples, output = recording(run)
    assert_allclose(output, session().run(None, {"x": samples[None]})[0][0], atol=1e-4)


@pytest.mark.parametrize("pad_mode", ["constant", "reflect"])
def test_spectra_within_a_window_become_the_front_end(run, pad_mode):
    export(WindowOfSpectra(pad_mode), torch.randn(1, 64), time_axis=None)
    run("nnet-import --window=64 --hop=48 --pad-left=16 model.onnx model.nnet")
    assert "Convolution" not in markers(run)
    samples, output = recording(run)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(samples, (16, 0)), 64)[::48]
    runner = session()
    want = [runner.run(None, {"x": window[None]})[0][0] for window in windows]
    assert_allclose(output, want, atol=1e-4)


def test_components_take_their_modules_names(run):
    export(Encoder(causal=False), torch.zeros(1, 9, WIDTH))
    names = re.findall(r"<Name> (\S+)", run("nnet-import model.onnx - | nnet-info -"))
    assert {"norm", "projection", "expansion", "depthwise"} <= set(names)


def test_a_network_that_kaldi_can_read_gets_no_names(run):
    export(nn.Sequential(OrderedDict(fc=nn.Linear(4, 3), end=nn.Tanh())), torch.zeros(1, 9, 4))
    assert "<Name>" not in run("nnet-import model.onnx - | nnet-info -")
