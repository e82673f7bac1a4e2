"""Linnet's jobs in programs that time themselves, or that stay for more than one job."""

import atexit
import json
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from contest import MissingError
from worker import THREADS, Job


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise (MissingError if "--precision:" in done.stderr else RuntimeError)(done.stderr.strip())
    return done.stdout


def workload(name: str, frames: int, precision: str) -> Job:
    command = ["nnet-bench", f"--num-threads={THREADS}", f"--precision={precision}", name]
    return lambda: frames / float(output_of(*command).split()[-1])


def epoch_seconds(*arguments: str) -> float:
    """The second epoch's, when all memory has been allocated."""
    with tempfile.TemporaryDirectory(dir=".") as folder:
        options = ["--epochs=2", "--valid-fraction=0", f"--num-threads={THREADS}", "--use-gpu=no"]
        output_of("nnet-train", *options, *arguments, folder)
        last = Path(folder, "metrics.jsonl").read_text().splitlines()[-1]
    return float(json.loads(last)["seconds"])


def fine_tune(model: str) -> Job:
    own = "--language=en" if model.startswith("whisper") else "--case=upper"
    options = [own, "--batch-size=4", "--learn-rate=1e-5"]
    return lambda: epoch_seconds(*options, f"models/fp32/{model}.nnet", "data/clips")


def augment() -> Job:
    """With a network so small that it hardly counts."""
    Path("small.proto").write_text(
        "<Frontend> <Type> fbank <NumMelBins> 80 <Dither> 0 </Frontend>\n"
        "<AffineTransform> <OutputDim> auto\n"
    )
    Path("data/labelled").mkdir(exist_ok=True)
    listing = Path("data/all/wav.scp").read_text()
    Path("data/labelled/wav.scp").write_text(listing)
    labels = [f"{line.split()[0]} {n % 2}\n" for n, line in enumerate(listing.splitlines())]
    Path("data/labelled/utt2label").write_text("".join(labels))
    options = ["--speed-change=0.1", "--time-stretch=0", "--freq-masks=0"]
    options += ["--rooms=data/rooms", "--rooms-share=1", "--noise=data/noises", "--noise-share=1"]
    return lambda: epoch_seconds(*options, "small.proto", "data/labelled")


def node(model: str, audio: str) -> Job:
    script = Path(__file__).with_name("transcribe.mjs")
    library = Path("../web/linnet.js").resolve()
    files = sorted(Path("data", audio).glob("*.wav"))
    return lambda: float(output_of("node", script, library, f"models/{model}.nnet", *files))


def serve(model: str, audio: str) -> Job:
    command = ["nnet-serve", "--port=0", "--language=en", f"--num-threads={THREADS}"]
    server = subprocess.Popen([*command, f"models/{model}.nnet"], stderr=subprocess.PIPE, text=True)
    atexit.register(server.terminate)
    assert server.stderr
    port = next(line for line in server.stderr if "Listening on" in line).split(":")[-1].strip()
    start = b"--cut-here\r\nContent-Disposition: form-data; name=file\r\n\r\n"
    uploads = [
        urllib.request.Request(
            f"http://127.0.0.1:{port}/v1/audio/transcriptions",
            start + path.read_bytes() + b"\r\n--cut-here--",
            {"Content-Type": "multipart/form-data; boundary=cut-here"},
        )
        for path in sorted(Path("data", audio).glob("*.wav"))
    ]
    client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return lambda: [json.load(client.open(upload))["text"] for upload in uploads]
