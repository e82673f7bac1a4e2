"""What is timed, and beside what. Paths are those that inputs.py makes."""

import json
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from contest import Call, Contest, Entrants, Shell

# The frames of each of nnet-bench's workloads that the peers have too.
WORKLOADS = {
    "dnn-forward": 500,
    "dnn-train": 256,
    "lstmp-forward": 500,
    "lstmp-train": 400,
    "blstm-forward": 4800,
    "blstm-train": 4800,
    "gru-forward": 500,
    "gru-train": 6400,
    "gru-stream": 1,
    "lstm-stream": 1,
}
AUDIO = {"utterances": "six utterances", "long": "one long file"}
TWO_BEST = {"nbest": 2}  # The least that asks for a beam search.
REAL_TIME = "×"  # noqa: RUF001


class Contests:
    def __init__(self, build: Path, corpus: str, peers_python: str, kaldi: str) -> None:
        self.python = str(build / "python-venv/bin/python") if corpus else sys.executable
        self.corpus, self.peers_python = corpus, peers_python
        self.kaldi = shlex.quote(kaldi or "/no-kaldi-was-named")
        self.sizes: dict[str, float] = {}

    def sections(self) -> Iterator[tuple[str, list[Contest]]]:
        yield "Standard networks", list(self.networks())
        if not self.corpus:
            return
        if subprocess.call([self.python, Path(__file__).with_name("inputs.py"), self.corpus]):
            sys.exit("The benchmarks' inputs could not be made")
        self.sizes = json.loads(Path("data/seconds.json").read_text())
        yield "Recognisers", [*self.whisper(), *self.ctc_recognisers()]
        yield "Published models", list(self.detectors())
        yield "Importing and loading", list(self.loading())
        yield "Searches and alignment", list(self.searches())
        yield "Features, corpora, scores and language models", [*self.features(), *self.text()]
        yield "Training", list(self.training())
        yield "Against Kaldi", list(self.kaldi_programs())

    def ours(self, function: str, *arguments: Any) -> Call:
        return Call(self.python, "linnet", function, arguments)

    def peer(self, library: str, function: str, *arguments: Any) -> Call:
        return Call(self.peers_python, library, function, arguments)

    def networks(self) -> Iterator[Contest]:
        def entrants(name: str, precisions: list[str]) -> tuple[Entrants, Entrants]:
            ours: Entrants = {}
            peers: Entrants = {}
            for precision in precisions:
                ours[precision] = self.ours(
                    "own_programs.workload", name, WORKLOADS[name], precision
                )
                for library, function in (("PyTorch", "pytorch"), ("ONNX Runtime", "onnx_runtime")):
                    call = self.peer(library, f"network_peers.{function}", name, precision)
                    peers[f"{library}, {precision}"] = call
            return ours, peers

        for name, frames in WORKLOADS.items():
            work = (frames, " frames/s")
            yield Contest(name, *entrants(name, ["fp32"]), work=work, mean="the ten in fp32")
            ours, peers = entrants(name, ["bf16" if "train" in name else "int8"])
            peers |= entrants(name, ["fp32"])[1]
            yield Contest(name, ours, peers, work=work, mean="the ten in bf16 or int8")
        for name in ("dnn-forward", "dnn-train", "blstm-forward", "gru-train"):
            yield Contest(name, *entrants(name, ["fp32"]), 2, (WORKLOADS[name], " frames/s"))

    def whisper_contest(self, model: str, audio: str, threads: int = 1) -> Contest:
        peers: Entrants = {
            f"OpenVINO, {kind}": self.peer("openvino", "model_peers.openvino", model, kind, audio)
            for kind in ("int8", "fp32")
        }
        peers["faster-whisper, int8"] = self.peer("ct2", "model_peers.faster_whisper", model, audio)
        ours: Entrants = {"C": self.ours("own_library.transcribe_in_c", model, audio)}
        job = f"{model}, {AUDIO[audio]}"
        mean = "Whisper, from C on one thread" if threads == 1 else ""
        return Contest(job, ours, peers, threads, (self.sizes[audio], REAL_TIME), mean)

    def whisper(self) -> Iterator[Contest]:
        for audio in AUDIO:
            contest = self.whisper_contest("whisper-tiny", audio)
            files = f"models/whisper-tiny.nnet data/{audio}/*.wav"
            contest.ours |= {
                "Python": self.ours("own_library.transcribe_in_python", "whisper-tiny", audio),
                "`nnet-transcribe`": Shell(
                    f"nnet-transcribe --num-threads=1 --language=en {files}"
                ),
                "`nnet-serve`": self.ours("own_programs.serve", "whisper-tiny", audio),
                "WebAssembly": self.ours("own_programs.node", "whisper-tiny", audio),
            }
            yield contest
        for audio in AUDIO:
            yield self.whisper_contest("whisper-base", audio)
        yield self.whisper_contest("whisper-base", "long", threads=2)

    def ctc_recognisers(self) -> Iterator[Contest]:
        for model, precision, audio, threads in (
            ("parakeet-ctc-0.6b", "int8", "utterances", 1),
            ("parakeet-ctc-0.6b", "int8", "clips", 1),
            ("parakeet-ctc-0.6b", "int8", "utterances", 2),
            ("wav2vec2", "int8", "few", 1),
            ("wav2vec2", "int8", "clips", 1),
            ("wav2vec2", "fp32", "few", 1),
        ):
            described = {"few": "two utterances", "clips": "four clips of 3 s"} | AUDIO
            peer = self.peer("ONNX Runtime", "model_peers.ctc_graph", model, precision, audio)
            yield Contest(
                f"{model} in {precision}, {described[audio]}",
                {"C": self.ours("own_library.transcribe_in_c", model, audio, precision)},
                {f"ONNX Runtime, {precision}": peer},
                threads,
                (self.sizes[audio], REAL_TIME),
            )

    def detectors(self) -> Iterator[Contest]:
        whole = 512_000
        for model, chunk in (("silero-vad", 512), ("firered-vad", 160), ("openwakeword", 1280)):
            for samples, way in ((chunk, "live"), (whole, "32 s at once")):
                function = f"model_peers.{model.replace('-', '_')}"
                yield Contest(
                    f"{model}, {way}",
                    {"C": self.ours("own_library.stream_in_c", model, samples, whole)},
                    {"ONNX Runtime": self.peer("ONNX Runtime", function, samples, whole)},
                    work=(whole / 16000, REAL_TIME),
                )

    def loading(self) -> Iterator[Contest]:
        command = "nnet-import --precision=int8 makers/whisper-base scratch.nnet"
        yield Contest(
            "import whisper-base to int8",
            {"`nnet-import`": Shell(command)},
            {
                "CTranslate2": self.peer(
                    "ct2", "model_peers.convert_for_ctranslate2", "whisper-base"
                )
            },
        )
        for model, library, function in (
            ("whisper-base", "CTranslate2", "load_ctranslate2"),
            ("parakeet-ctc-0.6b", "ONNX Runtime", "load_graph"),
            ("silero-vad", "ONNX Runtime", "load_graph"),
        ):
            yield Contest(
                f"load {model}",
                {"Python": self.ours("own_library.load", model)},
                {library: self.peer(library, f"model_peers.{function}", model)},
            )

    def searches(self) -> Iterator[Contest]:
        def ours(scores: str, **options: Any) -> Entrants:
            return {"Python": self.ours("own_library.search", scores, options)}

        for scores, described in (("scores", "30 utterances"), ("joined-scores", "those joined")):
            for job, options, function in (
                ("beam of 64", TWO_BEST, "beam"),
                ("trigrams", {"lm": "data/words.arpa"}, "beam_with_lm"),
            ):
                peer = self.peer("tools", f"tool_peers.{function}", scores)
                yield Contest(f"{job}, {described}", ours(scores, **options), {"Flashlight": peer})
            texts = f"data/{scores}"
            yield Contest(
                f"alignment, {described}",
                {"`nnet-align`": Shell(f"nnet-align --num-threads=1 data/scores.nnet {texts}")},
                {"ctc-segmentation": self.peer("tools", "tool_peers.align", scores)},
            )
        # No peer here has these, so they stand beside the search that they add to.
        plain: Entrants = {"Linnet's beam of 64": ours("joined-scores", **TWO_BEST)["Python"]}
        for job, settings in (
            ("greedy", {}),
            ("five best", {"nbest": 5}),
            ("hot words", {"hot_words": ["linnet", "new orleans", "margaret"]}),
            ("keywords", {"keywords": ["little", "people"]}),
            ("grammar", {"grammar": "data/words.gram"}),
        ):
            yield Contest(f"{job}, those joined", ours("joined-scores", **settings), plain)

    def features(self) -> Iterator[Contest]:
        for kind, options in (("fbank", "--num-mel-bins=80"), ("mfcc", "")):
            arguments = f"{options} scp:data/wav.scp ark:/dev/null"
            yield Contest(
                f"{kind} of 40 files",
                {"`wav-to-feats`": Shell(f"wav-to-feats --type={kind} {arguments}")},
                {"Kaldi": Shell(f"{self.kaldi}/compute-{kind}-feats {arguments}")},
            )
        for seconds in (1, 100):
            yield Contest(
                f"fbank of {seconds} s",
                {"Python": self.ours("own_library.filter_bank", seconds)},
                {
                    "kaldi-native-fbank": self.peer("tools", "tool_peers.native_fbank", seconds),
                    "torchaudio": self.peer("PyTorch", "tool_peers.torch_fbank", seconds),
                },
            )

    def text(self) -> Iterator[Contest]:
        yield Contest(
            "list a corpus of 20,000 files",
            {"`nnet-lm`": Shell("nnet-lm --order=1 data/corpus scratch.lm")},
            {"`find` and `cat`": Shell("find data/corpus -size +0 -name '*.txt' -exec cat {} +")},
        )
        for name, job in (("many", "20,000 utterances"), ("one", "one of 20,000 words")):
            files = f"data/{name}.ref data/{name}.hyp"
            yield Contest(
                f"score {job}",
                {"`nnet-score`": Shell(f"nnet-score {files}")},
                {
                    "Kaldi": Shell(f"{self.kaldi}/compute-wer ark:{files.replace(' ', ' ark:')}"),
                    "jiwer": self.peer("tools", "tool_peers.score", name),
                },
            )
        for name, job in (("words", "40 sentences"), ("zipf", "2 million words")):
            lmplz = f"lmplz -o 3 -S 500M --discount_fallback <data/{name}.txt >scratch.arpa"
            ours: Entrants = {"`nnet-lm`": Shell(f"nnet-lm data/{name}.txt scratch.arpa")}
            yield Contest(f"trigrams of {job}", ours, {"KenLM": Shell(lmplz)})
        yield Contest(
            "load those from ARPA",
            {"`nnet-lm`": Shell("nnet-lm --perplexity=data/words.txt data/zipf.arpa")},
            {"KenLM": Shell("query data/zipf.arpa <data/words.txt")},
        )

    def training(self) -> Iterator[Contest]:
        for model, threads in (("wav2vec2", 1), ("wav2vec2", 2), ("whisper-tiny", 1)):
            yield Contest(
                f"fine-tune all of {model}, a step on four clips of 3 s",
                {"`nnet-train`": self.ours("own_programs.fine_tune", model)},
                {"transformers": self.peer("PyTorch", "training_peers.fine_tune", model)},
                threads,
            )
        for shape in ((20, 2, 32), (200, 32, 256)):
            yield Contest(
                "a step of a GRU: {} frames, {} sequences, {} cells".format(*shape),
                {"Python": self.ours("own_library.train_gru", *shape)},
                {"PyTorch": self.peer("PyTorch", "training_peers.train_gru", *shape)},
            )
        yield Contest(
            "speed, rooms and noise for 40 files, and their features",
            {"`nnet-train`": self.ours("own_programs.augment")},
            {"soxr, SciPy and torchaudio": self.peer("PyTorch", "training_peers.augment")},
        )

    def kaldi_programs(self) -> Iterator[Contest]:
        for program, network, options in (
            ("nnet-forward", "dnn", ""),
            ("nnet-forward", "lstmp", ""),
            ("nnet-forward", "blstmp", ""),
            ("nnet-train-frmshuff", "dnn", ""),
            ("nnet-train-multistream", "lstmp", "--num-streams=8"),
        ):
            model, features = f"data/{network}.nnet", f"ark:data/{network}.ark"
            arguments = f"{model} {features} ark:/dev/null"
            if "train" in program:
                steps = f"--learn-rate=1e-5 --momentum=0.9 {options}"
                arguments = f"{steps} {features} ark:data/targets {model} scratch.nnet"
            command = f"{program} --use-gpu=no {arguments}"
            yield Contest(
                f"{network}, 8 utterances of 200 frames",
                {f"`{program}`": Shell(command)},
                {"Kaldi": Shell(f"{self.kaldi}/{command}")},
            )
