"""nnet-fetch and linnet.fetch, with stand-ins for the hubs, so that nothing is downloaded."""

import json
import os
import runpy
import shutil
import signal
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import linnet
import pytest
from linnet_fetch.fetcher import Fetcher
from linnet_fetch.messages import FetchError
from linnet_fetch.store import Store
from transformers import Wav2Vec2Config, Wav2Vec2FeatureExtractor, Wav2Vec2Model

STAND_INS = Path(__file__).with_name("stand_ins")
MODELS = Path("cache/linnet")
WHISPER = ["preprocessor_config.json", "generation_config.json", "tokenizer.json"]


@pytest.fixture(autouse=True)
def stand_ins(scratch, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("cache").absolute()))
    monkeypatch.setenv("PYTHONPATH", str(STAND_INS), prepend=os.pathsep)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(Path.cwd()))
    client = runpy.run_path(str(STAND_INS / "huggingface_hub.py"))
    monkeypatch.setitem(sys.modules, "huggingface_hub", SimpleNamespace(**client))


@pytest.fixture
def fetcher():
    """Its programs write their command line as their model."""
    Path("programs").mkdir()
    for name in ("nnet-import", "nnet-concat", "nnet-copy"):
        Path("programs", name).write_text('#!/bin/bash\necho "$@" >"${@: -1}"\n')
        Path("programs", name).chmod(0o755)
    return Fetcher(Path("programs").absolute(), Store())


def publish(name, model_type, files):
    folder = Path("hub", name)
    folder.mkdir(parents=True)
    for file in files:
        (folder / file).write_text("{}")
    (folder / "config.json").write_text(json.dumps({"model_type": model_type}))
    return folder


def publish_silero():
    with zipfile.ZipFile("silero_vad-6.3-py3-none-any.whl", "w") as wheel:
        wheel.writestr("silero_vad/data/silero_vad_16k_sequence.onnx", "")
        wheel.writestr(
            "silero_vad-6.3.dist-info/METADATA",
            "Metadata-Version: 2.1\nName: silero-vad\nVersion: 6.3\n",
        )
        wheel.writestr("silero_vad-6.3.dist-info/WHEEL", "Wheel-Version: 1.0\n")


def given():
    return set(Path("given").read_text().split())


def stored():
    return {
        str(path.relative_to(MODELS)): path.read_bytes()
        for path in MODELS.rglob("*")
        if path.is_file() and path.name != ".nnet-fetch.lock"
    }


def test_a_real_folder_is_imported_and_then_needs_no_hub(run, capfd):
    folder = Path("hub/me/small")
    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 8,
    }
    Wav2Vec2Model(Wav2Vec2Config(conv_dim=[4] * 7, **sizes)).save_pretrained(folder)
    Wav2Vec2FeatureExtractor().save_pretrained(folder)
    path = MODELS.absolute() / "me/small.nnet"
    assert run("nnet-fetch --precision=fp32 me/small 2>log") == f"{path}\n"
    assert "me; cc-by-4.0" in Path("log").read_text()
    assert "<Attention>" in run(f"nnet-info {path}")
    assert linnet.fetch("me/other", "fp32", from_folder=folder, to_folder="own") == str(
        Path("own/me/other.nnet").absolute()
    )
    assert Path("own/me/other.nnet").read_bytes() == path.read_bytes()
    shutil.rmtree("hub")
    assert linnet.fetch("me/small") == str(path)
    assert "cc-by-4.0" in capfd.readouterr().err
    assert run("nnet-fetch --list | tail -n 1").split()[:6] == [
        "me/small",
        "-",
        "0.0",
        "MB",
        "in",
        "fp32",
    ]


def test_whisper_gets_int8_and_a_detector_and_only_its_own_files(fetcher):
    publish(
        "openai/whisper-tiny",
        "whisper",
        [*WHISPER, "model.safetensors", "pytorch_model.bin", "vocab.json"],
    )
    publish_silero()
    options = fetcher.fetch("whisper-tiny").read_text().split()[1:3]
    assert options == ["--precision=int8", f"--detector={MODELS.absolute()}/silero-vad.nnet"]
    assert given() == {*WHISPER, "config.json", "model.safetensors"}
    assert set(stored()) == {
        f"{name}.nnet{end}" for name in ("whisper-tiny", "silero-vad") for end in ("", ".json")
    }
    assert "--precision=fp16" in fetcher.fetch("whisper-tiny", "fp16").read_text()
    assert "--precision=fp16" in fetcher.fetch("whisper-tiny").read_text()


def test_parakeet_gets_its_shards_and_no_detector(fetcher):
    files = [
        "processor_config.json",
        "tokenizer.json",
        "tokenizer_config.json",
        "1.safetensors",
        "2.safetensors",
    ]
    index = (
        publish("me/bird", "parakeet_ctc", [*files, "spare.safetensors"])
        / "model.safetensors.index.json"
    )
    index.write_text(json.dumps({"weight_map": {"a": "1.safetensors", "b": "2.safetensors"}}))
    assert "--detector" not in fetcher.fetch("me/bird").read_text()
    assert given() == {*files, "config.json", index.name}
    index.write_text(json.dumps({"weight_map": {"a": "../1.safetensors"}}))
    with pytest.raises(FetchError, match="expected the names of .safetensors files"):
        fetcher.fetch("me/bird", "fp32")


@pytest.mark.parametrize("model_type", ["parakeet_rnnt", "parakeet_tdt", "nemotron_asr_streaming"])
def test_a_transducer_gets_the_settings_of_its_search(fetcher, model_type):
    files = [
        "processor_config.json",
        "generation_config.json",
        "tokenizer.json",
        "model.safetensors",
    ]
    publish("me/bird", model_type, [*files, "bird.nemo"])
    assert "--detector" not in fetcher.fetch("me/bird").read_text()
    assert given() == {*files, "config.json"}


@pytest.mark.parametrize(
    ("model_type", "files", "message"),
    [
        ("llama", ["model.safetensors"], "found the model_type 'llama', expected one of whisper"),
        ("whisper", [*WHISPER, "pytorch_model.bin"], "pickles"),
        ("whisper", [*WHISPER[:2], "model.safetensors"], "found no tokenizer.json"),
    ],
)
def test_what_would_not_import_is_refused_before_its_weights(model_type, files, message):
    publish("me/model", model_type, files)
    with pytest.raises(linnet.Error, match=message):
        linnet.fetch("me/model")
    assert given() == {"config.json"}
    assert not stored()


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        ("SIGINT", -signal.SIGINT, ""),
        ("SIGTERM", -signal.SIGTERM, ""),
        ("ENOSPC", 255, "No space left"),
        ("", 255, "ERROR (nnet-fetch) me/model: "),  # nnet-import refuses these files.
    ],
)
def test_a_failure_leaves_the_older_model_and_nothing_else(fetcher, fault, status, message):
    publish("me/model", "hubert", ["preprocessor_config.json", "model.safetensors"])
    fetcher.fetch("me/model")
    before = stored()
    done = subprocess.run(
        ["nnet-fetch", "--precision=fp32", "me/model"],
        env=os.environ | {"FAULT": fault},
        capture_output=True,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # A background job ignores it.
    )
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert stored() == before


def test_the_next_fetch_clears_up_after_one_that_was_killed(fetcher):
    publish("me/model", "hubert", ["preprocessor_config.json", "model.safetensors"])
    subprocess.run(["nnet-fetch", "me/model"], env=os.environ | {"FAULT": "SIGKILL"})
    assert stored()
    fetcher.fetch("me/model")
    assert set(stored()) == {"me/model.nnet", "me/model.nnet.json"}


def test_mistakes_say_what_to_do(run, monkeypatch):
    assert "Did you mean whisper-base?" in run("nnet-fetch wav2vec2 wisper-base", fails=True)
    assert "expected a name" in run("nnet-fetch ../model", fails=True)
    assert "found the precision 'int4'" in run("nnet-fetch --precision=int4 wav2vec2", fails=True)
    assert "cannot look up no/such" in run("nnet-fetch no/such", fails=True)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(linnet.Error, match="-m pip install huggingface_hub"):
        linnet.fetch("whisper-base")
