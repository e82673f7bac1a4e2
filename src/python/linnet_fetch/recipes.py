"""The commands that make Linnet's models of the makers' files.

A recipe returns the parts of its model, as files, in the order that nnet-concat joins them.
"""

import subprocess
from pathlib import Path

from linnet_fetch.messages import FetchError, say


class Workshop:
    """Runs Linnet's programs. Each step writes a new file in `work`, and returns its path."""

    def __init__(self, programs: Path, downloads: Path, work: Path) -> None:
        self.downloads = downloads
        self._programs = programs
        self._work = work
        self._steps = 0

    def run(self, program: str, *arguments: str | Path, text: str = "") -> str:
        output = self._new_path()
        command = [
            str(self._programs / program),
            "--print-args=false",
            *map(str, arguments),
            output,
        ]
        done = subprocess.run(
            command, input=text, capture_output=True, text=True, errors="replace", check=False
        )
        # A program's notes are about flags that the user of nnet-fetch does not give.
        messages = "\n".join(
            line for line in done.stderr.splitlines() if not line.startswith("LOG (")
        )
        if done.returncode < 0:
            raise FetchError(f"{program} was killed by signal {-done.returncode}; is memory short?")
        if done.returncode != 0:
            raise FetchError(messages.removeprefix(f"ERROR ({program}) "))
        if messages:
            say(messages)
        return output

    def graph(self, name: str, *options: str) -> str:
        return self.run("nnet-import", *options, self.downloads / name)

    def layer(self, prototype: str) -> str:
        return self.run("nnet-initialize", "-", text=prototype)

    def block(self, text: str) -> str:
        """A model with no layers, which carries a front end or symbols."""
        path = self._new_path()
        Path(path).write_text(f"<Nnet> </Nnet> {text}\n")
        return path

    def _new_path(self) -> str:
        self._steps += 1
        return str(self._work / f"step-{self._steps}.nnet")


def silero_vad(shop: Workshop) -> list[str]:
    return [
        # A window of 576 samples every 512, with 64 zeros before the first.
        shop.graph("silero_vad_16k_sequence.onnx", "--hop=512", "--pad-left=64"),
        shop.block("<Symbols> 1 speech </Symbols>"),
    ]


def firered_vad(shop: Workshop) -> list[str]:
    return [
        shop.block("<Frontend> <NumMelBins> 80 <Dither> 0 </Frontend>"),
        shop.run("cmvn-to-nnet", shop.downloads / "cmvn.ark"),
        shop.graph("fireredvad_stream_vad_with_cache.onnx"),
        shop.block("<Symbols> 1 speech </Symbols>"),
    ]


def speech_embedding(shop: Workshop) -> list[str]:
    return [
        shop.graph("melspectrogram.onnx", "--full-scale=32768", "--drop-peak-floor"),
        # openWakeWord does this in Python, between its two graphs.
        shop.layer("<Rescale> <InputDim> 32 <InitParam> 0.1"),
        shop.layer("<AddShift> <InputDim> 32 <InitParam> 2"),
        shop.graph("embedding_model.onnx", "--time-axis=1"),
    ]


def openwakeword(shop: Workshop) -> list[str]:
    return [
        *speech_embedding(shop),
        shop.graph("alexa_v0.1.onnx"),
        shop.block("<Symbols> 1 alexa </Symbols>"),
    ]
