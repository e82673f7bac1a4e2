"""Whisper and Parakeet with random weights, against the transformers library."""

import json
import re
from pathlib import Path

import linnet
import numpy as np
import pytest
import soundfile
import tokenizers
import torch
import transformers
from numpy.testing import assert_allclose
from tokenizers import decoders, pre_tokenizers, trainers

TEXT = "It's the cat that sat on the mat, 20 times. Grüße, 日本語! किताब की किताब"
SPECIAL = "endoftext startoftranscript en de translate transcribe startofprev nospeech notimestamps"
RATE = 16000
WINDOW_SECONDS = 2


def babble(seconds, seed):
    """Noise that is loudest at first, so that the loudest so far is the loudest of all."""
    rng = np.random.default_rng(seed)
    bursts = [
        np.convolve(rng.normal(size=1600), rng.normal(size=8), "same") * rng.uniform(0.001, 0.01)
        for _ in range(int(10 * seconds))
    ]
    bursts[0] = 0.9 * np.sin(np.arange(1600) / 9)
    soundfile.write(f"{seed}.wav", np.concatenate(bursts), RATE)
    return soundfile.read(f"{seed}.wav", dtype="float32")[0]


def whisper_tokenizer():
    learner = tokenizers.Tokenizer(tokenizers.models.BPE())
    learner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    learner.train_from_iterator(
        [TEXT], trainers.BpeTrainer(vocab_size=300, initial_alphabet=alphabet)
    )
    model = json.loads(learner.to_str())["model"]
    tokenizer = transformers.WhisperTokenizer(model["vocab"], [tuple(m) for m in model["merges"]])
    tokenizer.add_special_tokens(
        {"additional_special_tokens": [f"<|{n}|>" for n in SPECIAL.split()]}
    )
    tokenizer.add_tokens([f"<|{0.02 * step:.2f}|>" for step in range(50 * WINDOW_SECONDS + 1)])
    return tokenizer


def save_whisper(multilingual=True):
    torch.manual_seed(1)
    tokenizer = whisper_tokenizer()
    ids = {name: tokenizer.convert_tokens_to_ids(f"<|{name}|>") for name in SPECIAL.split()}
    ends = {f"{role}_token_id": ids["endoftext"] for role in ("bos", "eos", "pad")}
    ends["decoder_start_token_id"] = ids["startoftranscript"]
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 24}
    config = transformers.WhisperConfig(
        vocab_size=len(tokenizer),
        d_model=16,
        max_source_positions=50 * WINDOW_SECONDS,
        max_target_positions=24,
        init_std=0.4,
        begin_suppress_tokens=None,
        **{f"{part}_{key}": n for part in ("encoder", "decoder") for key, n in sizes.items()},
        **ends,
    )
    model = transformers.WhisperForConditionalGeneration(config).eval()
    languages = {
        "lang_to_id": {f"<|{code}|>": ids[code] for code in ("en", "de")},
        "task_to_id": {task: ids[task] for task in ("translate", "transcribe")},
    }
    model.generation_config = transformers.GenerationConfig(
        max_length=24,
        is_multilingual=multilingual,
        no_timestamps_token_id=ids["notimestamps"],
        prev_sot_token_id=ids["startofprev"],
        max_initial_timestamp_index=10,
        suppress_tokens=[ids["startoftranscript"], ids["startofprev"]],
        begin_suppress_tokens=[ids["endoftext"]],
        **(languages if multilingual else {}),
        **ends,
    )
    extractor = transformers.WhisperFeatureExtractor(chunk_length=WINDOW_SECONDS)
    model.save_pretrained("folder")
    transformers.WhisperProcessor(extractor, tokenizer).save_pretrained("folder")


def letters(text):
    return re.sub("[^A-Za-z0-9]", "", text)


def whisper_text(folder, samples, prompt=None, **options):
    processor = transformers.WhisperProcessor.from_pretrained(folder)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(folder)
    is_long = len(samples) > WINDOW_SECONDS * RATE
    inputs = processor(
        samples,
        sampling_rate=RATE,
        return_tensors="pt",
        return_attention_mask=True,
        truncation=False,
        padding="longest" if is_long else "max_length",
    )
    if prompt:
        options["prompt_ids"] = processor.get_prompt_ids(prompt, return_tensors="pt")
    tokens = model.generate(
        **inputs, return_timestamps=is_long, force_unique_generate_call=not is_long, **options
    )[0].tolist()
    start = model.generation_config.decoder_start_token_id
    tokens = tokens[tokens.index(start) :] if start in tokens else tokens
    text_tokens = [token for token in tokens if token < model.generation_config.eos_token_id]
    return letters(processor.tokenizer.backend_tokenizer.decode(text_tokens))


def our_text(run, flags, audio):
    return letters(run(f"nnet-transcribe --guards=false {flags} {audio}").partition(" ")[2])


def test_whisper_gives_the_librarys_text(run):
    save_whisper()
    run("nnet-import folder model")
    short, long = babble(1.3, 1), babble(6.5, 2)
    cases = [
        ("", short, {"task": "transcribe"}),
        ("--language=de --translate", short, {"language": "de", "task": "translate"}),
        ("--language=en --prompt='the cat'", short, {"language": "en", "prompt": "the cat"}),
        ("--language=en", long, {"language": "en"}),
    ]
    texts = set()
    for flags, samples, options in cases:
        want = whisper_text("folder", samples, **options)
        assert our_text(run, f"{flags} model", "1.wav" if samples is short else "2.wav") == want
        texts.add(want)
    assert len(texts) == len(cases)

    ours = linnet.load("model")
    extractor = transformers.WhisperFeatureExtractor.from_pretrained("folder")
    want = extractor(short, sampling_rate=RATE).input_features[0].T
    assert_allclose(ours.features(short), want, atol=1e-4)


def test_an_english_whisper_takes_no_language(run):
    save_whisper(multilingual=False)
    run("nnet-import folder model")
    want = whisper_text("folder", babble(1.3, 1))
    assert want
    assert our_text(run, "model", "1.wav") == want
    assert "only en" in run("nnet-transcribe --language=de model 1.wav", fails=True)


def test_whisper_is_trained_on_the_librarys_loss_and_written_back(run):
    save_whisper()
    samples = babble(1.3, 1)
    run("mkdir data && cp 1.wav data && nnet-import folder model")
    processor = transformers.WhisperProcessor.from_pretrained(
        "folder", language="de", task="transcribe"
    )
    text = "It's that cat, 20 किताब"
    Path("data/1.txt").write_text(text)
    run("nnet-train --language=de --epochs=3 --learn-rate=0.01 --valid-fraction=0 model data exp")
    start = "startoftranscript de transcribe notimestamps".split()
    labels = [processor.tokenizer.convert_tokens_to_ids(f"<|{name}|>") for name in start][1:]
    labels += processor.tokenizer.encode(" " + text, add_special_tokens=False)
    labels.append(processor.tokenizer.eos_token_id)
    theirs = transformers.WhisperForConditionalGeneration.from_pretrained("folder")
    features = processor(samples, sampling_rate=RATE, return_tensors="pt").input_features
    want = theirs(features, labels=torch.tensor([labels])).loss.item()
    first_epoch = json.loads(Path("exp/metrics.jsonl").read_text().splitlines()[0])
    assert first_epoch["loss"] == pytest.approx(want, rel=1e-4)

    run("nnet-export exp/final.nnet back")
    want = whisper_text("back", samples, language="de")
    assert want != whisper_text("folder", samples, language="de")
    assert our_text(run, "--language=de exp/final.nnet", "1.wav") == want
    back = transformers.AutoProcessor.from_pretrained("back").tokenizer
    assert back.encode(TEXT, add_special_tokens=False) == processor.tokenizer.encode(
        TEXT, add_special_tokens=False
    )
    assert "expected a new or empty folder" in run("nnet-export model back", fails=True)
    run("nnet-copy --binary=false model - | sed '0,/<Epsilon> 1e-05/s//<Epsilon> 0.1/' >edited")
    assert "<Epsilon> 0.1" in run("nnet-export edited other", fails=True)
    assert not list(Path().glob("other*"))


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("scale_embedding", True, "scale_embedding"),
        ("decoder_layers", 1, "no place for the tensor"),
        ("encoder_ffn_dim", 25, "fc1.weight"),
    ],
)
def test_a_whisper_that_is_not_understood_is_refused(run, setting, value, message):
    save_whisper()
    config = Path("folder/config.json")
    config.write_text(json.dumps(json.loads(config.read_text()) | {setting: value}))
    assert message in run("nnet-import folder model", fails=True)


def test_parakeet_gives_the_librarys_outputs_and_trains(run):
    torch.manual_seed(1)
    encoder = {
        "hidden_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 24,
        "subsampling_conv_channels": 4,
        "initializer_range": 0.3,
    }
    config = transformers.ParakeetCTCConfig(vocab_size=5, pad_token_id=4, encoder_config=encoder)
    theirs = transformers.ParakeetForCTC(config).eval()
    for name, tensor in theirs.state_dict().items():
        if tensor.dim() == 1 and tensor.is_floating_point():
            tensor += torch.rand_like(tensor) / (2 if name.endswith("var") else 10)
    theirs.save_pretrained("folder")
    extractor = transformers.ParakeetFeatureExtractor()
    extractor.save_pretrained("folder")
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.BPE({"<unk>": 0, "▁": 1, "a": 2, "b": 3}, [])
    )
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.add_special_tokens(["<unk>", "<pad>"])
    tokenizer.save("folder/tokenizer.json")
    run("nnet-import folder model")

    ours = linnet.load("model")
    assert ours.symbols == ["<silent:unk>", "▁", "a", "b", "<blk>"]
    # The last frame reaches past the end.
    samples = babble(1.7, 1)[:-150]
    inputs = extractor(samples, sampling_rate=RATE, return_tensors="pt")
    features = inputs.input_features[:, : int(inputs.attention_mask.sum())]
    assert_allclose(ours.features(samples), features[0], atol=2e-3)
    want = theirs(features).logits[0].log_softmax(-1).detach()
    assert_allclose(ours.forward(features[0].numpy()), want, atol=1e-4)

    run("mkdir data && cp 1.wav data && echo ab ba >data/1.txt")
    run("nnet-train --epochs=60 --learn-rate=0.02 --valid-fraction=0 model data exp")
    assert run("nnet-transcribe exp/final.nnet 1.wav") == "1 ab ba\n"
