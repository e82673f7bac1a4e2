#!/usr/bin/env python3
"""Checks a build on a real GPU: tests, compute-sanitizer, the demo's recipe, and speed.

The build needs its tests (make test), and the recipe its data (tools/install-deps demo, or
SOUNDS_ROOT). The comparisons with PyTorch's results need LINNET_TORCH_CASES. The checks run side by
side, and the timings afterwards, alone.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TAGS = ("gpu", "matrix", "rnn", "nnet", "train", "tensor", "app", "faults")
PARTS = ("tests", "sanitizer", "conformance", "recipe", "speed")
# The least ratios to PyTorch with CUDA graphs on an H100, in fp32 and in fp16.
TARGETS = {
    "dnn-forward": (1.0, 1.0),
    "dnn-train": (1.0, 1.1),
    "lstmp-forward": (3.6, 2.8),
    "lstmp-train": (1.4, 1.5),
    "blstm-forward": (2.7, 5.2),
    "blstm-train": (2.8, 5.5),
    "gru-forward": (3.6, 4.0),
    "gru-train": (3.0, 3.2),
    "gru-stream": (3.0, 3.0),
    "lstm-stream": (1.0, 1.0),
}
MOST_POINTS_APART = 1.5


class CheckError(Exception):
    pass


def run(*command: str | Path, **variables: str) -> str:
    """Returns its standard output."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(words, capture_output=True, text=True, env=os.environ | variables)
    except OSError as error:
        raise CheckError(str(error)) from error
    if done.returncode != 0:
        raise CheckError(f"{shlex.join(words)}\n{done.stdout[-2000:]}{done.stderr[-1000:]}")
    return done.stdout


def last_line(*command: str | Path, **variables: str) -> str:
    return run(*command, **variables).strip().splitlines()[-1]


def run_tests(tests: Path, selection: str) -> str:
    """The tests' summary, and each reason why one was skipped."""
    lines = run(tests, selection).strip().splitlines()
    return "; ".join([lines[-1], *sorted({line for line in lines if line.startswith("SKIPPED")})])


def report(name: str, check: Callable[[], str]) -> bool:
    try:
        print(f"passed  {name}: {check()}", flush=True)
    except CheckError as error:
        print(f"FAILED  {name}: {error}", flush=True)
        return False
    return True


def train_recipe(*options: str) -> tuple[float, float]:
    """The character errors in percent, and the seconds of training and testing."""
    with tempfile.TemporaryDirectory() as folder:
        recipe = Path(folder, "egs/prompts")
        shutil.copytree(ROOT / "egs/prompts", recipe, ignore=shutil.ignore_patterns("data", "exp"))
        run("env", "-C", recipe, "./prepare-data.sh")
        start = time.monotonic()
        errors = re.findall(r"%CER (\S+)", run(recipe / "run.sh", *options))
        return float(errors[-1]), time.monotonic() - start


def check_recipe() -> str:
    runs = {"CPU": train_recipe("--use-gpu=no")}
    for precision in ("fp32", "bf16"):
        runs[precision] = train_recipe("--use-gpu=yes", f"--precision={precision}")
    text = "; ".join(f"{name} {cer:.2f}% in {took:.0f} s" for name, (cer, took) in runs.items())
    if any(cer > runs["CPU"][0] + MOST_POINTS_APART for cer, _ in runs.values()):
        raise CheckError(text)
    return text


def check_speed(peers: str) -> str:
    text = "".join(run("nnet-bench", "--use-gpu=yes", f"--precision={p}") for p in ("fp32", "fp16"))
    text += run(*shlex.split(peers)) if peers else ""
    speeds = {(w, r): float(s) for w, r, s in re.findall(r"^(\S+) +(\S+) +(\d+)$", text, re.M)}
    lines = ["| Workload | Precision | Linnet | PyTorch | Ratio | Target |", "|---" * 6 + "|"]
    missed = 0
    for workload, targets in TARGETS.items():
        for precision, target in zip(("fp32", "fp16"), targets, strict=True):
            ours = speeds[workload, f"linnet-{precision}"]
            theirs = speeds.get((workload, f"torch-{precision}-graph"))
            peer = f"{theirs:,.0f} | {ours / theirs:.2f}" if theirs else " | "
            lines.append(f"| {workload} | {precision} | {ours:,.0f} | {peer} | {target} |")
            missed += theirs is None or ours / theirs < target
    table = "\n".join(["frames per second\n", *lines, ""])
    if peers and missed:
        raise CheckError(f"{missed} targets missed; {table}")
    return table


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--peers", default="", help="prints 'workload torch-fp16-graph frames/s'")
    parser.add_argument("--conformance", default="", help="is run with USE_GPU=yes and build/bin")
    args = parser.parse_args()
    build = args.build.resolve()
    os.environ["PATH"] = f"{build / 'bin'}:{os.environ['PATH']}"
    os.environ |= {"LINNET_REQUIRE_GPU": "1", "LINNET_TESTS_FOLDER": str(ROOT / "tests")}
    tests = build / "tests/linnet-tests"

    checks: dict[str, Callable[[], str]] = {"card": partial(last_line, "nvidia-smi", "-L")}
    if "tests" in args.only:
        checks |= {f"[{tag}] tests": partial(run_tests, tests, f"[{tag}]") for tag in TAGS}
        # The MPI tests use the CPU alone, and need mpirun.
        others = "".join(f"~[{tag}]" for tag in (*TAGS, "mpi", "."))
        checks["other tests"] = partial(run_tests, tests, others)
    for tool in ("memcheck", "racecheck") if "sanitizer" in args.only else ():
        sanitizer = ("compute-sanitizer", "--error-exitcode=1", f"--tool={tool}")
        checks[tool] = partial(last_line, *sanitizer, tests, "[small]")
    if "conformance" in args.only and args.conformance:
        command = (*shlex.split(args.conformance), build / "bin")
        checks["conformance"] = partial(last_line, *command, USE_GPU="yes")
    with ThreadPoolExecutor(len(checks)) as pool:
        results = list(pool.map(report, checks, checks.values()))
    if "recipe" in args.only:
        results.append(report("recipe", check_recipe))
    if "speed" in args.only:
        results.append(report("speed", partial(check_speed, args.peers)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
