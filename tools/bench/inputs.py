"""Makes the benchmarks' models and data in the current folder, unless they are there.

    inputs.py CORPUS

makers/NAME has the makers' files of each model. Put them there to spare a download.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import huggingface_hub
import linnet
import numpy as np
import soundfile
from linnet_fetch.catalogue import source_of
from samples import RATE, SCORE_SCALE

MODELS = {
    "whisper-tiny": ["int8", "fp32"],
    "whisper-base": ["int8"],
    "parakeet-ctc-0.6b": ["int8"],
    "wav2vec2": ["int8", "fp32"],
    "silero-vad": ["fp32"],
    "firered-vad": ["fp32"],
    "openwakeword": ["fp32"],
}
KALDI_NETWORKS = {
    "dnn": (440, 6, "<AffineTransform> <OutputDim> 2048 <ParamStddev> 0.03\n<Sigmoid>"),
    "lstmp": (40, 2, "<LstmProjected> <OutputDim> 512 <CellDim> 800 <ParamRange> 0.05"),
    "blstmp": (40, 2, "<BlstmProjected> <OutputDim> 400 <CellDim> 320 <ParamRange> 0.05"),
}
DATA = Path("data")
Utterance = tuple[Any, str]


def run(*command: str | Path) -> None:
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def download(name: str, folder: Path) -> None:
    source = source_of(name)
    if isinstance(source, str):
        wanted = ["*.json", "*.txt", "model.safetensors"]
        huggingface_hub.snapshot_download(source, local_dir=folder, allow_patterns=wanted)
        return
    files = source.files
    if name == "silero-vad":  # Its makers run live audio through another graph.
        files = replace(files, names=(*files.names, "silero_vad_16k_op15.onnx"))
    with tempfile.TemporaryDirectory() as work:
        shutil.copytree(files.download(Path(work)), folder)


def make_models() -> None:
    """The first precision of each is in models/, and any other in a folder of its name there."""
    for name, precisions in MODELS.items():
        makers = Path("makers", name)
        if not makers.exists():
            download(name, makers)
        for precision in precisions:
            folder = Path("models", "" if precision == precisions[0] else precision)
            if not (folder / f"{name}.nnet").exists():
                run(
                    "nnet-fetch",
                    f"--precision={precision}",
                    f"--from={makers}",
                    f"--to={folder}",
                    name,
                )


def read_corpus(folder: Path) -> list[Utterance]:
    lines = [line for path in folder.rglob("*.trans.txt") for line in path.read_text().splitlines()]
    texts = {key: text.lower() for key, text in (line.split(" ", 1) for line in lines)}
    paths = sorted(folder.rglob("*.flac"))[:40]
    if len(paths) < 40:
        sys.exit(f"{folder}: found {len(paths)} FLAC files, expected 40 or more")
    return [(soundfile.read(path, dtype="float32")[0], texts[path.stem]) for path in paths]


def joined(utterances: list[Utterance]) -> list[Utterance]:
    samples, texts = zip(*utterances, strict=True)
    return [(np.concatenate(samples), " ".join(texts))]


def write_lines(path: Path, lines: list[str], keyed: bool = False) -> None:
    keys = [f"u{index:05} " if keyed else "" for index in range(len(lines))]
    path.write_text("".join(f"{key}{line}\n" for key, line in zip(keys, lines, strict=True)))


def write_folder(name: str, utterances: list[Utterance], rate: int = RATE) -> None:
    """As one of Kaldi's data folders."""
    (DATA / name).mkdir()
    paths = [str(DATA / name / f"u{index:05}.wav") for index in range(len(utterances))]
    for path, (samples, _) in zip(paths, utterances, strict=True):
        soundfile.write(path, samples, rate, "PCM_16" if rate == RATE else "FLOAT")
    write_lines(DATA / name / "wav.scp", paths, keyed=True)
    write_lines(DATA / name / "text", [text for _, text in utterances], keyed=True)


def make_audio(corpus: list[Utterance], random: Any) -> dict[str, float]:
    """Returns each set's seconds."""
    long_enough = [each for each in corpus if len(each[0]) >= 3 * RATE][:4]
    clips = [(samples[: 3 * RATE], " ".join(text.split()[:5])) for samples, text in long_enough]
    sets = {
        "all": corpus,
        "utterances": corpus[:6],
        "few": corpus[:2],
        "long": joined(corpus[6:14]),
        "clips": clips,
    }
    for name, utterances in sets.items():
        write_folder(name, utterances)
    shutil.copy(DATA / "all/wav.scp", DATA)
    write_folder("noises", [(random.normal(0, 0.1, 20 * RATE), "")])
    echoes = random.normal(0, 0.1, RATE // 2) * np.geomspace(1, 1e-3, RATE // 2)
    write_folder("rooms", [(np.concatenate([[0.9], echoes]), "")])
    return {name: sum(len(each[0]) for each in part) / RATE for name, part in sets.items()}


def make_scores(corpus: list[Utterance]) -> None:
    """Parakeet's outputs as audio, and a model that only gives them back."""
    parakeet = linnet.load("models/parakeet-ctc-0.6b.nnet")
    symbols = list(parakeet.symbols)
    write_lines(DATA / "symbols", symbols)
    scores = [
        (SCORE_SCALE * parakeet.forward(parakeet.features(samples)).ravel(), text)
        for samples, text in corpus[:30]
    ]
    size = len(symbols)
    rate = 12 * size  # Near Parakeet's 12.5 rows a second.
    write_folder("scores", scores, rate)
    write_folder("joined-scores", joined(scores), rate)
    (DATA / "scores.proto").write_text(
        f"<Frontend> <Type> samples <SampleFrequency> {rate} <FrameSamples> {size}\n"
        f"<ShiftSamples> {size} </Frontend>\n<Symbols> {size} {' '.join(symbols)} </Symbols>\n"
        f"<Rescale> <InitParam> {1 / SCORE_SCALE}\n<LogSoftmax>\n"
    )
    run("nnet-initialize", DATA / "scores.proto", DATA / "scores.nnet")


def make_texts(corpus: list[Utterance], random: Any) -> None:
    texts = [text for _, text in corpus]
    write_lines(DATA / "words.txt", texts)
    vocabulary = sorted({word for text in texts for word in text.split()})
    rule = f"public <any> = ({' | '.join(vocabulary)})+;"
    write_lines(DATA / "words.gram", ["#JSGF V1.0;", "grammar words;", rule])

    shares = 1 / np.arange(1, 100_001)  # Zipf's law.
    numbers = random.choice(len(shares), (100_000, 20), p=shares / shares.sum())
    misheard = np.where(random.random(numbers.shape) < 0.1, numbers + 1, numbers)
    said, heard = ([" ".join(f"w{n}" for n in row) for row in rows] for rows in (numbers, misheard))
    write_lines(DATA / "zipf.txt", said)
    for name in ("words", "zipf"):
        run("nnet-lm", DATA / f"{name}.txt", DATA / f"{name}.arpa")
    for suffix, lines in (("ref", said), ("hyp", heard)):
        write_lines(DATA / f"many.{suffix}", lines[:20_000], keyed=True)
        write_lines(DATA / f"one.{suffix}", [" ".join(lines[:1000])], keyed=True)

    soundfile.write(DATA / "short.flac", corpus[0][0][:1600], RATE)
    for reader in range(400):
        chapter = DATA / f"corpus/{reader}/1"
        chapter.mkdir(parents=True)
        keys = [f"{reader}-1-{index:04}" for index in range(50)]
        for key in keys:
            (chapter / f"{key}.flac").hardlink_to(DATA / "short.flac")
        write_lines(chapter / f"{reader}-1.trans.txt", [f"{key} {texts[0]}" for key in keys])


def make_kaldi_jobs(random: Any) -> None:
    for name, (inputs, count, layer) in KALDI_NETWORKS.items():
        first = layer.replace("<OutputDim>", f"<InputDim> {inputs} <OutputDim>")
        head = ["<AffineTransform> <OutputDim> 2000 <ParamStddev> 0.03", "<Softmax>"]
        write_lines(DATA / "proto", [first, *[layer] * (count - 1), *head])
        run("nnet-initialize", DATA / "proto", DATA / f"{name}.nnet")
        with linnet.TableWriter(f"ark:{DATA}/{name}.ark") as table:
            for index in range(8):
                table.write(f"u{index:05}", random.normal(size=(200, inputs)).astype(np.float32))
    targets = [" ".join(f"[ {n} 1 ]" for n in row) for row in random.integers(2000, size=(8, 200))]
    write_lines(DATA / "targets", targets, keyed=True)


def main(corpus_folder: str) -> None:
    corpus, random = read_corpus(Path(corpus_folder)), np.random.default_rng(0)
    make_models()
    source = DATA / "source"
    if source.exists() and source.read_text() == corpus_folder:
        return
    print("Making the inputs, which takes a few minutes", file=sys.stderr)
    shutil.rmtree(DATA, ignore_errors=True)
    DATA.mkdir()
    (DATA / "seconds.json").write_text(json.dumps(make_audio(corpus, random)))
    make_texts(corpus, random)
    make_kaldi_jobs(random)
    make_scores(corpus)
    source.write_text(corpus_folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
