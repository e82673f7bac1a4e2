"""Reads what inputs.py has made."""

from pathlib import Path
from typing import Any

import soundfile

RATE = 16000
# The searches are timed without a network: their "audio" is log-probabilities times this.
SCORE_SCALE = 1 / 256


def files_of(name: str) -> list[Path]:
    return sorted(Path("data", name).glob("*.wav"))


def audio_of(name: str) -> list[Any]:
    return [soundfile.read(path, dtype="float32")[0] for path in files_of(name)]


def texts_of(name: str) -> list[str]:
    return [line.partition(" ")[2] for line in Path("data", name, "text").read_text().splitlines()]


def require_transcripts(name: str, heard: list[str]) -> None:
    """So that nobody wins by leaving speech out."""
    words, wanted = (len(" ".join(texts).split()) for texts in (heard, texts_of(name)))
    if name != "clips" and not 0.9 * wanted <= words <= 1.1 * wanted:
        raise ValueError(f"{name}: found {words} words, expected about {wanted}")
