"""Whisper, Parakeet and Nemotron with random weights, against the transformers library."""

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


def test_whisper_is_edited_by_its_modules_names(run):
    save_whisper()
    run("nnet-import folder model && nnet-copy --weights=separate model model.txt")
    text = Path("model.txt").read_text()
    for name in ("encoder.conv1", "decoder.embed_positions", "decoder.layers.0.encoder_attn"):
        assert f"<Name> {name} " in text
    shorter = run("nnet-copy --delete=encoder.layers.0 model.txt - | nnet-info -")
    assert shorter.count("\ncomponent ") == run("nnet-info model").count("\ncomponent ") - 12
    run("nnet-copy --delete=encoder.layers.0 model.txt - | nnet-export - shorter")
    run("grep -v 'encoder.layers.1.keep ' model.txt >broken.txt")
    assert "'x3'" in run("nnet-info broken.txt", fails=True)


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


def save_parakeet(tokenizer):
    torch.manual_seed(1)
    encoder = {
        "hidden_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 24,
        "subsampling_conv_channels": 4,
        "initializer_range": 0.3,
    }
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.add_special_tokens(["<unk>", "<pad>"])
    size = tokenizer.get_vocab_size()
    config = transformers.ParakeetCTCConfig(
        vocab_size=size, pad_token_id=size - 1, encoder_config=encoder
    )
    theirs = transformers.ParakeetForCTC(config).eval()
    for name, tensor in theirs.state_dict().items():
        if tensor.dim() == 1 and tensor.is_floating_point():
            tensor += torch.rand_like(tensor) / (2 if name.endswith("var") else 10)
    theirs.save_pretrained("folder")
    extractor = transformers.ParakeetFeatureExtractor()
    extractor.save_pretrained("folder")
    tokenizer.save("folder/tokenizer.json")
    return theirs, extractor


def test_parakeet_cuts_words_as_its_tokenizer_does(run):
    random = np.random.default_rng(1)
    words = ["".join(random.choice(list("abc"), 7)) for _ in range(300)]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.train_from_iterator(words, trainers.BpeTrainer(vocab_size=60))
    save_parakeet(tokenizer)
    run("nnet-import folder model")
    text = " ".join(words[:20])
    Path("text.txt").write_text(text)
    babble(20, 1)
    lines = run("nnet-align --level=symbols model 1.wav text.txt").splitlines()
    assert [line.split()[4] for line in lines] == tokenizer.encode(text).tokens


def test_parakeet_gives_the_librarys_outputs_and_trains(run):
    vocabulary = tokenizers.models.BPE({"<unk>": 0, "▁": 1, "a": 2, "b": 3}, [])
    theirs, extractor = save_parakeet(tokenizers.Tokenizer(vocabulary))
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


# Each is a word, so that the words' times are those of all the tokens.
PIECES = ["<unk>", "▁a", "▁b", "▁c", "▁d", "▁e", "▁f", "<blank>"]
TRANSDUCERS = {
    "rnnt": ("ParakeetForRNNT", "ParakeetRNNTConfig", "ParakeetFeatureExtractor"),
    "tdt": ("ParakeetForTDT", "ParakeetTDTConfig", "ParakeetFeatureExtractor"),
    "nemotron": tuple(
        f"NemotronAsrStreaming{part}" for part in ("ForRNNT", "Config", "FeatureExtractor")
    ),
}


@torch.no_grad()
def save_transducer(kind, samples, encoder=None, **settings):
    """Returns the model, and its inputs for the samples."""
    torch.manual_seed(5)
    model_class, config_class, extractor_class = (
        getattr(transformers, name) for name in TRANSDUCERS[kind]
    )
    sizes = {
        "hidden_size": 8,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 8,
        "subsampling_conv_channels": 4,
        "num_mel_bins": 8,
        "initializer_range": 0.3,
    }
    blank = len(PIECES) - 1
    config = config_class(
        vocab_size=len(PIECES),
        blank_token_id=blank,
        pad_token_id=0,
        decoder_hidden_size=8,
        max_symbols_per_step=3,
        encoder_config=sizes | (encoder or {}),
        **settings,
    )
    model = model_class(config).eval()
    for name, tensor in model.state_dict().items():
        if not name.startswith("encoder."):
            tensor.normal_(0, 0.6)
        elif tensor.dim() == 1 and tensor.is_floating_point():
            tensor += torch.rand_like(tensor) / 10
    model.decoder.decoder_projector.bias.zero_()
    model.decoder.decoder_projector.weight /= 2
    extractor = extractor_class(feature_size=8)
    inputs = extractor(samples, sampling_rate=RATE, return_tensors="pt")
    # What all rows have in common would make one symbol win them all.
    rows = model.get_audio_features(**inputs).pooler_output[0]
    projector = model.encoder_projector
    projector.weight *= 2 / rows.std(0)[:, None]
    projector.bias.copy_((projector.bias - rows.mean(0)) * 2 / rows.std(0))
    model.joint.head.weight -= model.joint.head.weight.mean(1, keepdim=True)
    model.joint.head.bias.zero_()
    model.joint.head.bias[blank] += 2
    model.generation_config.decoder_start_token_id = blank
    if kind == "tdt":
        model.joint.head.bias[blank + 1] -= 3  # Or it would stay at one row for ever.
        model.generation_config.suppress_tokens = [blank + 1 + d for d in config.durations]
    model.save_pretrained("folder")
    extractor.save_pretrained("folder")
    vocabulary = {piece: index for index, piece in enumerate(PIECES[:-1])}
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, []))
    tokenizer.decoder = decoders.Metaspace()
    tokenizer.add_special_tokens(["<unk>", "<blank>"])
    tokenizer.save("folder/tokenizer.json")
    return model, inputs


def transducer_words(model, inputs, **options):
    """Each word, and the row at which it starts."""
    output = model.generate(**inputs, **options)
    rows = output.durations[0].cumsum(0) - output.durations[0]
    steps = zip(output.sequences[0].tolist(), rows.tolist(), strict=True)
    return [[PIECES[token][1:], row] for token, row in steps if PIECES[token].startswith("▁")]


def our_words(run, flags, row_seconds):
    lines = run(f"nnet-transcribe --format=ctm {flags} model 1.wav").splitlines()
    return [[line.split()[4], round(float(line.split()[2]) / row_seconds)] for line in lines]


@pytest.mark.parametrize(
    ("kind", "encoder", "settings"),
    [
        ("rnnt", {}, {"num_decoder_layers": 1, "hidden_act": "silu"}),
        ("tdt", {"attention_bias": False, "scale_input": False}, {"durations": [0, 1, 2]}),
        ("nemotron", {"sliding_window": 9, "default_num_lookahead_tokens": 2}, {}),
        (
            "nemotron",
            {
                "sliding_window": 1,
                "default_num_lookahead_tokens": 0,
                "conv_kernel_size": 4,
                "subsampling_factor": 4,
                "subsampling_conv_kernel_size": 5,
                "convolution_bias": False,
            },
            {},
        ),
    ],
)
def test_a_transducer_gives_the_librarys_rows_words_and_times(run, kind, encoder, settings):
    model, inputs = save_transducer(kind, babble(3, 1), encoder, **settings)
    run("nnet-import folder model")
    printed = run(
        "echo 1 1.wav | wav-to-feats --model=model scp:- ark:- | nnet-forward model ark:- ark,t:-"
    )
    rows = np.loadtxt(printed.partition("[")[2].partition("]")[0].splitlines())
    encoded = model.get_audio_features(**inputs)
    want = encoded.pooler_output[0, : int(encoded.attention_mask.sum())].detach()
    assert_allclose(rows, want, atol=0.01)
    words = transducer_words(model, inputs)
    assert len({word for word, _ in words}) > 2
    assert our_words(run, "", model.config.encoder_config.subsampling_factor / 100) == words


def test_nemotron_takes_each_look_ahead_of_its_processor(run):
    model, inputs = save_transducer("nemotron", babble(3, 1), {"sliding_window": 9})
    Path("folder/processor_config.json").write_text('{"supported_num_lookahead_tokens": [3, 0]}')
    run("nnet-import folder model")
    far, near = (transducer_words(model, inputs, num_lookahead_tokens=rows) for rows in (3, 0))
    assert far != near
    assert our_words(run, "", 0.08) == far
    assert our_words(run, "--look-ahead=0", 0.08) == near


@pytest.mark.parametrize(
    ("file", "setting", "value"),
    [
        ("config", "durations", [0, 2, 4, 6, 8]),
        ("config", "max_symbols_per_step", 0),
        ("config", "blank_token_id", 8),
        ("config", "num_prompts", 4),
        ("generation_config", "suppress_tokens", [3]),
        ("generation_config", "decoder_start_token_id", 1),
        ("generation_config", "repetition_penalty", 1.2),
        ("preprocessor_config", "feature_extractor_type", "WhisperFeatureExtractor"),
    ],
)
def test_a_transducer_that_is_not_understood_is_refused(run, file, setting, value):
    save_transducer("tdt", babble(1, 1))
    path = Path(f"folder/{file}.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | {setting: value}))
    assert setting in run("nnet-import folder model", fails=True)
