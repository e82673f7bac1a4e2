"""Linnet's jobs through its C and Python interfaces."""

import ctypes
from typing import Any

import linnet
import numpy as np
from samples import RATE, audio_of, require_transcripts
from worker import THREADS, Job

LIBRARY = ctypes.CDLL("../lib/liblinnet.so")
LIBRARY.linnet_last_error.restype = ctypes.c_char_p
LIBRARY.linnet_session_next_result.restype = ctypes.POINTER(ctypes.c_char_p)  # Its text is first.
LIBRARY.linnet_set_num_threads(THREADS)
linnet.set_num_threads(THREADS)


def new(function: str, *arguments: Any) -> ctypes.c_void_p:
    call = getattr(LIBRARY, f"linnet_{function}")
    call.restype = ctypes.c_void_p
    if handle := call(*arguments):
        return ctypes.c_void_p(handle)
    raise RuntimeError(LIBRARY.linnet_last_error())


def address_of(samples: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(samples.ctypes.data)


def transcribe_in_c(model: str, audio: str, precision: str = "int8") -> Job:
    options = new("options_new")
    if model.startswith("whisper"):
        LIBRARY.linnet_options_set(options, b"language", b"en")
    path = f"models/{'fp32/' if precision == 'fp32' else ''}{model}.nnet"
    session = new("session_new", new("recognizer_load", path.encode(), options))
    recordings = audio_of(audio)

    def transcribe() -> None:
        heard = []
        for samples in recordings:
            LIBRARY.linnet_session_accept(session, address_of(samples), len(samples), RATE)
            LIBRARY.linnet_session_finish(session)
            while result := LIBRARY.linnet_session_next_result(session):
                heard.append(result[0].decode())
        require_transcripts(audio, heard)

    return transcribe


def transcribe_in_python(model: str, audio: str) -> Job:
    recognizer = linnet.Recognizer(f"models/{model}.nnet", language="en")
    recordings = audio_of(audio)
    return lambda: require_transcripts(audio, [recognizer.transcribe(x).text for x in recordings])


def stream_in_c(model: str, chunk: int, length: int) -> Job:
    stream = new("stream_new", new("model_load", f"models/{model}.nnet".encode(), None))
    chunks = audio_of("long")[0][:length].reshape(-1, chunk)
    addresses = [address_of(samples) for samples in chunks]
    accept = LIBRARY.linnet_stream_accept_audio

    def run() -> None:
        frames = sum(accept(stream, address, chunks.shape[1], RATE) for address in addresses)
        if frames + LIBRARY.linnet_stream_finish(stream) <= 0:
            raise RuntimeError(f"{model} gave no output")

    return run


def load(model: str) -> Job:
    return lambda: linnet.Recognizer(f"models/{model}.nnet")


def search(scores: str, options: dict[str, Any]) -> Job:
    recognizer = linnet.Recognizer("data/scores.nnet", **options)
    recordings = audio_of(scores)

    def run() -> None:
        heard = [recognizer.transcribe(samples).text for samples in recordings]
        if "keywords" not in options and "grammar" not in options:
            require_transcripts(scores, heard)

    return run


def filter_bank(seconds: int) -> Job:
    samples = np.resize(audio_of("long")[0], seconds * RATE)
    return lambda: linnet.features(samples, rate=RATE, num_mel_bins=80, dither=0)


def train_gru(frames: int, sequences: int, cells: int) -> Job:
    gru = linnet.nn.Gru(40, cells, layers=2)
    head = linnet.Model.from_text(f"<AffineTransform> <InputDim> {cells} <OutputDim> 30")
    adam = linnet.optim.AdamW(gru.parameters() | head.parameters(), learn_rate=1e-4)
    features = linnet.nn.Init.gaussian(0, 1).draw([frames, sequences, 40], seed=1)
    labels = [list(range(1, frames // 10 + 1))] * sequences

    def step() -> None:
        adam.clear_grads()
        hidden, _ = gru.seq(linnet.pack(features, [frames] * sequences))
        linnet.ctc_losses(head(hidden), labels).mean().backward()
        adam.step()

    return step
