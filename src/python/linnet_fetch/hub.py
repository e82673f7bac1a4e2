"""Takes from Hugging Face the files that nnet-import reads, and no others."""

import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from linnet_fetch.messages import FetchError

_WEIGHTS = "model.safetensors"
_INDEX = "model.safetensors.index.json"
# Newer versions of transformers write the second in place of the first.
_FRONT_ENDS = ("preprocessor_config.json", "processor_config.json")


@dataclass(frozen=True)
class Family:
    needed: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    takes_detector: bool = False


# Without a vocabulary, these give a network to fine-tune.
_WAV2VEC2 = Family(
    optional=("vocab.json", "added_tokens.json", "tokenizer_config.json", "special_tokens_map.json")
)
_TRANSDUCER = Family(("tokenizer.json",), ("generation_config.json",))
_FAMILIES = {
    "whisper": Family(("generation_config.json", "tokenizer.json"), takes_detector=True),
    "parakeet_ctc": Family(("tokenizer.json", "tokenizer_config.json")),
    "parakeet_rnnt": _TRANSDUCER,
    "parakeet_tdt": _TRANSDUCER,
    "nemotron_asr_streaming": _TRANSDUCER,
    "wav2vec2": _WAV2VEC2,
    "hubert": _WAV2VEC2,
}


def _read_json(path: Path) -> dict[str, Any]:
    try:
        value = json.loads(path.read_bytes())
    except ValueError as error:
        raise FetchError(f"{path.name}: found text that is not JSON ({error})") from error
    if not isinstance(value, dict):
        raise FetchError(f"{path.name}: found {type(value).__name__}, expected a JSON object")
    return value


def family_of(folder: Path) -> Family:
    kind = str(_read_json(folder / "config.json").get("model_type"))
    if kind not in _FAMILIES:
        raise FetchError(
            f"config.json: found the model_type '{kind}', expected one of {', '.join(_FAMILIES)}"
        )
    return _FAMILIES[kind]


@contextmanager
def _client_errors(doing: str) -> Iterator[None]:
    """The client's errors share no base class: some are those of its HTTP library."""
    try:
        yield
    except Exception as error:
        raise FetchError(f"cannot {doing}: {error}") from error


class Repository:
    """A model at one revision. Opening it gets only small files, and refuses what we cannot use."""

    def __init__(self, name: str, folder: Path) -> None:
        try:
            import huggingface_hub
        except ImportError as error:
            raise FetchError(
                "downloading from Hugging Face needs its client. To install that, run: "
                f"{shlex.quote(sys.executable)} -m pip install huggingface_hub\n"
                "If that Python takes no packages, first run: python3 -m venv ~/linnet-env && "
                "source ~/linnet-env/bin/activate, and then: pip install huggingface_hub"
            ) from error
        self._client = huggingface_hub
        self._name = name
        self._folder = folder
        with _client_errors(f"look up {name} on Hugging Face"):
            info = self._client.model_info(name)
        self._revision = info.sha
        self._present = {file.rfilename for file in info.siblings or []}
        stated = [
            tag.removeprefix("license:") for tag in info.tags or [] if tag.startswith("license:")
        ]
        self.licence = f"{name.split('/')[0]}; {', '.join(stated) or 'no licence is stated'}"

        self._require("config.json")
        self._get("config.json")
        self.family = family_of(folder)
        front_ends = [file for file in _FRONT_ENDS if file in self._present] or [_FRONT_ENDS[0]]
        optional = [file for file in self.family.optional if file in self._present]
        self._wanted = [*front_ends, *self.family.needed, *optional, *self._weights()]
        for file in self._wanted:
            self._require(file)

    def download(self) -> None:
        for file in self._wanted:
            self._get(file)

    def _require(self, file: str) -> None:
        if file not in self._present:
            raise FetchError(
                f"found no {file} in the repository, expected a model as transformers saves it"
            )

    def _get(self, file: str) -> None:
        with _client_errors(f"download {file}"):
            self._client.hf_hub_download(
                self._name, file, revision=self._revision, local_dir=self._folder
            )

    def _weights(self) -> list[str]:
        if _WEIGHTS in self._present:
            return [_WEIGHTS]
        if _INDEX not in self._present:
            raise FetchError(
                f"found no {_WEIGHTS} in the repository. Weights in pickles, such as "
                "pytorch_model.bin, are never loaded, because they can run code."
            )
        self._get(_INDEX)
        places = _read_json(self._folder / _INDEX).get("weight_map")
        shards = (
            sorted({str(shard) for shard in places.values()}) if isinstance(places, dict) else []
        )
        if not shards or any(
            "/" in shard or not shard.endswith(".safetensors") for shard in shards
        ):
            raise FetchError(
                f"{_INDEX}: found {shards}, expected the names of .safetensors files beside it"
            )
        return shards
