"""Wav2Vec2ForCTC as transformers and PyTorch's two exporters write it."""

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from onnx_support import markers, recording, session
from transformers import Wav2Vec2Config, Wav2Vec2ForCTC


def small_wav2vec2(has_mask):
    """It has the usual strides. Only the models in the large style take a mask."""
    config = Wav2Vec2Config(
        vocab_size=6,
        hidden_size=8,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=12,
        conv_dim=[6] * 7,
        num_conv_pos_embeddings=4,
        num_conv_pos_embedding_groups=2,
        do_stable_layer_norm=has_mask,
        feat_extract_norm="layer" if has_mask else "group",
    )
    torch.manual_seed(1)
    model = Wav2Vec2ForCTC(config).eval()
    for parameter in model.parameters():
        torch.nn.init.uniform_(parameter, -0.7, 0.7)
    return model


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize("has_mask", [False, True])
def test_wav2vec2_comes_over(run, has_mask, dynamo):
    example = {"x": torch.randn(2, 4000)}
    if has_mask:
        example["mask"] = torch.ones(2, 4000, dtype=torch.int64)
    if dynamo:
        axes = {"dynamic_shapes": [[torch.export.Dim.DYNAMIC] * 2] * len(example)}
    else:
        axes = {"dynamic_axes": {name: {0: "batch", 1: "samples"} for name in example}}
    torch.onnx.export(
        small_wav2vec2(has_mask),
        tuple(example.values()),
        "model.onnx",
        input_names=list(example),
        dynamo=dynamo,
        **axes,
    )
    run(f"nnet-import {'--set=mask=1' if has_mask else ''} model.onnx model.nnet")
    assert "Attention" in markers(run)
    for length in (400, 70001):
        samples, output = recording(run, length)
        mask = {"mask": np.ones((1, length), "int64")} if has_mask else {}
        assert_allclose(output, session().run(None, {"x": samples[None], **mask})[0][0], atol=2e-4)
