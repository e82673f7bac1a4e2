#!/usr/bin/env python3
"""Compares a published model in Linnet with its makers' package, as a whole job on audio files.

    compare-makers.py NAME DOWNLOADS MODELS FILE... [-- NNET-TRANSCRIBE-OPTION...]

NAME, DOWNLOADS and MODELS are as in egs/pretrained, and nnet-transcribe is on the PATH. The files
have one channel at 16 kHz. It needs the Python packages soundfile, torch and onnxruntime, and the
makers' own: openwakeword, silero-vad, fireredvad or transformers. Those run with their defaults.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import soundfile
import torch

RATE = 16000
Segments = list[tuple[float, float]]
# The lines that nnet-transcribe --format=json prints for one file.
Events = list[dict[str, Any]]


def openwakeword(folder: Path, files: list[Path]) -> Iterator[bool]:
    from openwakeword.model import Model

    model = Model(
        wakeword_models=[str(folder / "alexa_v0.1.onnx")],
        inference_framework="onnx",
        melspec_model_path=str(folder / "melspectrogram.onnx"),
        embedding_model_path=str(folder / "embedding_model.onnx"),
    )
    np.random.seed(0)  # A reset fills the model's window from random noise.
    for file in files:
        model.reset()
        frames = model.predict_clip(soundfile.read(file, dtype="int16")[0])
        yield any(frame["alexa_v0.1"] >= 0.5 for frame in frames)


def silero_vad(_: Path, files: list[Path]) -> Iterator[Segments]:
    from silero_vad import get_speech_timestamps, load_silero_vad

    model = load_silero_vad(onnx=True)
    for file in files:
        samples = torch.from_numpy(soundfile.read(file, dtype="float32")[0])
        found = get_speech_timestamps(samples, model)
        yield [(segment["start"] / RATE, segment["end"] / RATE) for segment in found]


class FireRedGraph:
    """The makers' ONNX graph, in the place of their PyTorch network, which is not downloaded."""

    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(path, options)

    def forward(self, features: Any) -> tuple[Any, None]:
        first, *caches = self.session.get_inputs()
        inputs = {first.name: features.numpy()}
        for cache in caches:
            shape = [size if isinstance(size, int) else 1 for size in cache.shape]
            inputs[cache.name] = np.zeros(shape, np.float32)
        return torch.from_numpy(self.session.run(None, inputs)[0]), None


def firered_vad(folder: Path, files: list[Path]) -> Iterator[Segments]:
    from unittest.mock import patch

    from fireredvad import FireRedStreamVad

    network = torch.nn.Module()
    network.forward = FireRedGraph(folder / "fireredvad_stream_vad_with_cache.onnx").forward
    with patch("fireredvad.stream_vad.DetectModel.from_pretrained", return_value=network):
        detector = FireRedStreamVad.from_pretrained(folder)
    for file in files:
        yield detector.detect_full(str(file))[1]["timestamps"]


def wav2vec2(folder: Path, files: list[Path]) -> Iterator[str]:
    from transformers import pipeline

    recogniser = pipeline("automatic-speech-recognition", str(folder), device="cpu")
    for file in files:
        yield recogniser(soundfile.read(file, dtype="float32")[0])["text"]


def compare_detections(files: list[Path], theirs: list[bool], ours: list[Events]) -> None:
    both = 0
    for file, found, events in zip(files, theirs, ours, strict=True):
        both += found and bool(events)
        if found != bool(events):
            print(f"{file}: only {'the makers' if found else 'Linnet'}")
    print(f"Files with the word: makers {sum(theirs)}, Linnet {sum(map(bool, ours))}, both {both}")


def milliseconds(segments: Segments) -> set[int]:
    return {at for start, end in segments for at in range(round(start * 1000), round(end * 1000))}


def compare_segments(_: list[Path], theirs: list[Segments], ours: list[Events]) -> None:
    makers = linnet = both = same = 0
    for expected, events in zip(theirs, ours, strict=True):
        found = [(event["start"], event["end"]) for event in events]
        their_speech, our_speech = milliseconds(expected), milliseconds(found)
        makers += len(their_speech)
        linnet += len(our_speech)
        both += len(their_speech & our_speech)
        same += sum(any(np.allclose(a, b, rtol=0, atol=0.05) for b in found) for a in expected)
    print(f"Seconds of speech: makers {makers / 1000}, Linnet {linnet / 1000}, both {both / 1000}")
    print(
        f"Segments: makers {sum(map(len, theirs))}, Linnet {sum(map(len, ours))}, "
        f"with both ends within 0.05 s {same}"
    )


def compare_transcripts(files: list[Path], theirs: list[str], ours: list[Events]) -> None:
    same = 0
    for file, expected, events in zip(files, theirs, ours, strict=True):
        found = [event["word"] for event in events]
        if found == expected.split():
            same += 1
        else:
            print(f"{file}:\n  makers: {expected}\n  Linnet: {' '.join(found)}")
    print(f"Equal transcripts: {same}; the makers' have {len(' '.join(theirs).split())} words")


def transcribe(model: Path, options: list[str], files: list[Path]) -> list[Events]:
    command = ["nnet-transcribe", "--num-threads=1", "--format=json", *options, str(model), "scp:-"]
    listing = "".join(f"{index} {file}\n" for index, file in enumerate(files))
    events: list[Events] = [[] for _ in files]
    for line in subprocess.check_output(command, input=listing, text=True).splitlines():
        event = json.loads(line)
        events[int(event["key"])].append(event)
    return events


# For each model: the makers' job, the comparison, and the options that Linnet needs.
JOBS: dict[str, tuple[Callable[..., Iterator[Any]], Callable[..., None], list[str]]] = {
    "openwakeword": (openwakeword, compare_detections, ["--keywords=alexa"]),
    "silero-vad": (silero_vad, compare_segments, []),
    "firered-vad": (firered_vad, compare_segments, []),
    "wav2vec2": (wav2vec2, compare_transcripts, []),
}


def main(arguments: list[str]) -> None:
    end = arguments.index("--") if "--" in arguments else len(arguments)
    if end < 4 or arguments[0] not in JOBS:
        sys.exit(__doc__)
    name, downloads, models, *paths = arguments[:end]
    files = [Path(path) for path in paths]
    makers, compare, options = JOBS[name]
    torch.set_num_threads(1)
    ours = transcribe(Path(models, f"{name}.nnet"), options + arguments[end + 1 :], files)
    theirs = list(makers(Path(downloads, name), files))
    print(f"{len(files)} files, {sum(soundfile.info(file).duration for file in files):.1f} s")
    compare(files, theirs, ours)


if __name__ == "__main__":
    main(sys.argv[1:])
