"""The heads of wav2vec2 and HuBERT other than CTC's, against the transformers library."""

import json
import wave
from pathlib import Path

import linnet
import numpy as np
import pytest
import torch
import transformers
from numpy.testing import assert_allclose

LARGE = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}
LABELS = {index: f"class {index}" for index in range(12)}  # As text, "10" sorts before "2".


def save(name, **options):
    torch.manual_seed(1)
    kind = getattr(transformers, name)
    config = kind.config_class(
        hidden_size=16,
        num_hidden_layers=3,
        num_attention_heads=2,
        intermediate_size=24,
        conv_dim=(8, 8),
        conv_stride=(5, 2),
        conv_kernel=(10, 3),
        num_conv_pos_embeddings=6,
        num_conv_pos_embedding_groups=2,
        classifier_proj_size=7,
        tdnn_dim=(10, 9, 11),
        tdnn_kernel=(3, 2, 1),
        tdnn_dilation=(1, 3, 1),
        xvector_output_dim=5,
        initializer_range=0.3,
        **options,
    )
    model = kind(config).eval()
    # Biases, norms and the layers' weights all start as constants, which would hide a mistake.
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.dim() == 1:
                parameter += 0.3 * torch.randn_like(parameter)
    model.save_pretrained("folder")
    transformers.Wav2Vec2FeatureExtractor(do_normalize=False).save_pretrained("folder")
    return model


def edit_config(**changes):
    path = Path("folder/config.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def noise(count):
    return (np.random.default_rng(1).integers(-30000, 30000, count) / 32768).astype("float32")


def their_rows(model, samples):
    with torch.no_grad():
        output = model(torch.from_numpy(samples)[None])
    return np.atleast_2d(output.get("embeddings", output.logits)[0])


def our_rows(samples):
    model = linnet.load("model")
    return np.asarray(model.forward(model.features(samples)))


def write_wav(samples):
    with wave.open("noise.wav", "wb") as file:
        file.setparams((1, 2, 16000, 0, "NONE", ""))
        file.writeframes((samples * 32768).astype(np.int16).tobytes())


@pytest.mark.parametrize(
    "name",
    [
        "Wav2Vec2ForSequenceClassification",
        "HubertForSequenceClassification",
        "Wav2Vec2ForAudioFrameClassification",
        "Wav2Vec2ForXVector",
    ],
)
@pytest.mark.parametrize("style", [{}, LARGE], ids=["base", "large"])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_head_gives_the_librarys_outputs(run, name, style, weighted):
    theirs = save(name, num_labels=3, use_weighted_layer_sum=weighted, **style)
    run("nnet-import folder model")
    # An x-vector pools only two frames of the shorter, where n - 1 is far from n.
    for count in (80, 900):
        assert_allclose(our_rows(noise(count)), their_rows(theirs, noise(count)), atol=1e-4)


def test_a_sum_of_layers_is_as_in_the_version_that_saved_it(run):
    theirs = save("Wav2Vec2ForAudioFrameClassification", use_weighted_layer_sum=True, **LARGE)
    samples = noise(500)
    today = their_rows(theirs, samples)
    # With this setting the library sums the last layer after its norm, as it did before 5.16.
    theirs.config.tie_last_hidden_states = True
    formerly = their_rows(theirs, samples)
    assert np.abs(today - formerly).max() > 0.1
    for version, tie, want in [
        ("4.57.0.dev0", None, formerly),
        ("5.15.1", None, formerly),
        ("5.16.0", None, today),
        ("5.16.0", True, formerly),
        ("4.57.0", False, today),
    ]:
        edit_config(transformers_version=version, tie_last_hidden_states=tie)
        run("nnet-import folder model")
        assert_allclose(our_rows(samples), want, atol=1e-4)
    edit_config(transformers_version=None, tie_last_hidden_states=None)
    assert "transformers_version" in run("nnet-import folder model", fails=True)


def test_ctc_ignores_the_sum_of_layers_as_the_library_does(run):
    theirs = save("Wav2Vec2ForCTC", vocab_size=2, use_weighted_layer_sum=True)
    Path("folder/vocab.json").write_text(json.dumps({"<pad>": 0, "a": 1}))
    run("nnet-import folder model")
    want = torch.from_numpy(their_rows(theirs, noise(500))).log_softmax(-1)
    assert_allclose(our_rows(noise(500)), want, atol=1e-4)


def test_an_utterance_gets_the_name_of_its_class(run):
    theirs = save("HubertForSequenceClassification", id2label=LABELS)
    edit_config(finetuning_task="audio-classification", problem_type="single_label_classification")
    run("nnet-import --binary=false folder model")
    assert linnet.load("model").symbols == [f"class_{index}" for index in range(12)]
    write_wav(noise(900))
    best = their_rows(theirs, noise(900)).argmax()
    assert run("nnet-transcribe model noise.wav").split()[-1] == f"class_{best}"


def test_frames_get_segments_with_the_names_of_their_classes(run):
    theirs = save("Wav2Vec2ForAudioFrameClassification", id2label={0: "quiet", 1: "loud"})
    with torch.no_grad():
        theirs.classifier.bias[1] = 100
    theirs.save_pretrained("folder")
    run("nnet-import folder model")
    write_wav(noise(4000))
    segments = run("nnet-transcribe --segments=all model noise.wav")
    assert "loud" in segments
    assert "quiet" not in segments


def test_two_classes_without_names_and_a_lone_score(run):
    save("Wav2Vec2ForSequenceClassification")
    run("nnet-import folder model")
    assert linnet.load("model").symbols == ["LABEL_0", "LABEL_1"]
    theirs = save("Wav2Vec2ForSequenceClassification", num_labels=1)
    run("nnet-import folder model")
    assert not linnet.load("model").symbols
    assert_allclose(our_rows(noise(500)), their_rows(theirs, noise(500)), atol=1e-4)


def test_an_x_vector_of_a_single_frame_is_finite(run):
    save("Wav2Vec2ForXVector")
    run("nnet-import folder model")
    rows = our_rows(noise(70))
    assert rows.shape == (1, 5)
    assert np.isfinite(rows).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"id2label": {"0": "a b", "1": "a_b"}}, "comes twice"),
        ({"id2label": {"0": "a", "2": "b"}}, "no name for output 1"),
        ({"id2label": {"0": "a", "1": " "}}, "empty name"),
        ({"id2label": {"0": "a", "1": "<blank>"}}, "reserved"),
        ({"id2label": {"0": "a", "1": "b", "2": "c"}}, "classifier.weight"),
        ({"problem_type": "multi_label_classification"}, "problem_type"),
        ({"use_weighted_layer_sum": True}, "layer_weights"),
        ({"architectures": ["MyOwnClassifier"]}, "no place for the tensor 'classifier.bias'"),
        ({"architectures": ["Wav2Vec2ForXVector"], "tdnn_kernel": [1]}, "tdnn_kernel"),
    ],
)
def test_what_is_not_understood_is_refused(run, changes, message):
    save("Wav2Vec2ForSequenceClassification")
    edit_config(**changes)
    assert message in run("nnet-import folder model", fails=True)
