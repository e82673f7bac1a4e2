"""Small random models, as the transformers library saves and runs them."""

import json
from pathlib import Path

import linnet
import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose


def save(family, **options):
    torch.manual_seed(1)
    config = getattr(transformers, f"{family}Config")(
        vocab_size=4,
        pad_token_id=3,
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=24,
        conv_dim=(8, 8),
        conv_stride=(5, 2),
        conv_kernel=(10, 3),
        num_conv_pos_embeddings=6,
        num_conv_pos_embedding_groups=2,
        initializer_range=0.3,
        **options,
    )
    model = getattr(transformers, f"{family}ForCTC")(config).eval()
    model.save_pretrained("folder", max_shard_size="8KB")
    transformers.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained("folder")
    Path("folder/vocab.json").write_text(json.dumps({"|": 0, "a": 1, "b": 2, "[PAD]": 3}))
    return model


@pytest.mark.parametrize("family", ["Wav2Vec2", "Hubert"])
@pytest.mark.parametrize("large", [False, True])
def test_a_folder_gives_the_librarys_outputs(run, family, large):
    style = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
    theirs = save(family, **(style if large else {}))
    run("nnet-import folder model")
    ours = linnet.load("model")
    assert ours.symbols == ["<space>", "a", "b", "<blk>"]
    samples = np.random.default_rng(1).uniform(-1, 1, 500).astype("float32")
    want = theirs(torch.from_numpy(samples)[None]).logits[0].log_softmax(-1).detach()
    assert_allclose(ours.forward(ours.features(samples)), want, atol=1e-4)


def test_what_is_not_used_is_refused(run):
    save("Wav2Vec2", add_adapter=True)
    assert "adapter" in run("nnet-import folder model", fails=True)
    save("Wav2Vec2")
    run("rm folder/*.safetensors*; touch folder/pytorch_model.bin")
    assert "safetensors" in run("nnet-import folder model", fails=True)


@pytest.mark.parametrize(
    ("kind", "tokens", "options"),
    [
        ("Wav2Vec2CTCTokenizer", ["<pad>", "|", "a", "b"], {}),
        ("Wav2Vec2CTCTokenizer", ["1", "_", "2", "3"], {"pad_token": "_"}),
        ("Wav2Vec2CTCTokenizer", ["É", "Ж", "|", "<pad>"], {"do_lower_case": True}),
        ("Wav2Vec2PhonemeCTCTokenizer", ["aɪ", "<pad>", "tʃ", "ə"], {"do_phonemize": False}),  # noqa: RUF001
    ],
)
def test_the_text_is_the_tokenizers(run, kind, tokens, options):
    theirs = save("Wav2Vec2")
    Path("folder/vocab.json").write_text(json.dumps({t: i for i, t in enumerate(tokens)}))
    tokenizer = getattr(transformers, kind)("folder/vocab.json", **options)
    tokenizer.save_pretrained("folder")
    run("nnet-import --binary=false folder model")
    samples = np.random.default_rng(1).uniform(-1, 1, 500).astype("float32")
    path = theirs(torch.from_numpy(samples)[None]).logits[0].argmax(-1)
    assert len(set(path.tolist())) > 2
    assert linnet.load("model").transcribe(samples) == " ".join(tokenizer.decode(path).split())


def test_the_processors_settings_come_before_older_ones(run):
    save("Wav2Vec2")
    settings = {"feature_extractor": {"sampling_rate": 8000}}
    Path("folder/processor_config.json").write_text(json.dumps(settings))
    run("nnet-import folder model")
    assert linnet.load("model").sample_rate == 8000
