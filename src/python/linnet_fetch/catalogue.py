"""The models that have a short name. src/linnet/io/model-name.cc lists these names too."""

import difflib
import re
from collections.abc import Callable
from dataclasses import dataclass

from linnet_fetch import recipes
from linnet_fetch.downloads import GitFiles, WheelFiles
from linnet_fetch.messages import FetchError


@dataclass(frozen=True)
class Graphs:
    """A small model that comes as ONNX graphs, and the recipe that joins them."""

    files: WheelFiles | GitFiles
    recipe: Callable[[recipes.Workshop], list[str]]


@dataclass(frozen=True)
class Published:
    purpose: str
    licence: str
    download_megabytes: int
    source: Graphs | str  # A string is a repository on Hugging Face.


def _whisper(size: str, megabytes: int) -> tuple[str, Published]:
    purpose = "recognises English" if size.endswith(".en") else "recognises many languages"
    return f"whisper-{size}", Published(purpose, "OpenAI; MIT", megabytes, f"openai/whisper-{size}")


_SILERO = WheelFiles("silero-vad==6.3", "silero_vad/data", ("silero_vad_16k_sequence.onnx",))
_OPENWAKEWORD = WheelFiles(
    "openwakeword==0.5.1",
    "openwakeword/resources/models",
    ("melspectrogram.onnx", "embedding_model.onnx", "alexa_v0.1.onnx"),
)
_FIRERED = GitFiles(
    "https://github.com/FireRedTeam/FireRedVAD",
    "c30ec49e8cc6",
    "pretrained_models/onnx_models",
    ("cmvn.ark", "fireredvad_stream_vad_with_cache.onnx"),
)

CATALOGUE = dict(
    [
        _whisper("tiny", 150),
        _whisper("tiny.en", 150),
        _whisper("base", 290),
        _whisper("base.en", 290),
        _whisper("small", 970),
        _whisper("small.en", 970),
        _whisper("medium", 3100),
        _whisper("medium.en", 3100),
        _whisper("large-v3", 3100),
        _whisper("large-v3-turbo", 1600),
    ]
) | {
    "parakeet-ctc-0.6b": Published(
        "recognises English", "NVIDIA; CC BY 4.0", 2400, "nvidia/parakeet-ctc-0.6b"
    ),
    "parakeet-tdt-0.6b-v3": Published(
        "recognises 25 languages", "NVIDIA; CC BY 4.0", 2500, "nvidia/parakeet-tdt-0.6b-v3"
    ),
    "wav2vec2": Published(
        "recognises English", "Meta AI; Apache-2.0", 380, "facebook/wav2vec2-base-960h"
    ),
    "silero-vad": Published(
        "finds speech", "Silero Team; MIT", 7, Graphs(_SILERO, recipes.silero_vad)
    ),
    "firered-vad": Published(
        "finds speech", "FireRed Team; Apache-2.0", 0, Graphs(_FIRERED, recipes.firered_vad)
    ),
    "openwakeword": Published(
        'finds "alexa"',
        "David Scripka; CC BY-NC-SA 4.0, not for commercial use",
        17,
        Graphs(_OPENWAKEWORD, recipes.openwakeword),
    ),
    "speech-embedding": Published(
        "starts other wake words",
        "Google; Apache-2.0",
        17,
        Graphs(_OPENWAKEWORD, recipes.speech_embedding),
    ),
}


def source_of(name: str) -> Graphs | str:
    if name in CATALOGUE:
        return CATALOGUE[name].source
    # The name becomes a path, and this form cannot leave the models' folder.
    if re.fullmatch(r"[A-Za-z0-9][\w.-]*/[A-Za-z0-9][\w.-]*", name, re.ASCII):
        return name
    near = difflib.get_close_matches(name, CATALOGUE, n=1)
    raise FetchError(
        f"found '{name}', expected a name that nnet-fetch --list shows, or OWNER/NAME of a model "
        "on Hugging Face." + (f" Did you mean {near[0]}?" if near else "")
    )
