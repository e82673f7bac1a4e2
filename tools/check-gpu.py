#!/usr/bin/env python3
"""Checks a build on a real GPU: tests, compute-sanitizer, the demo's recipe, and speed.

The build needs its tests (make test), and the recipe its data (tools/install-deps demo, or
SOUNDS_ROOT). The comparisons with PyTorch's results need LINNET_TORCH_CASES.

The checks go from the simplest to the most intricate, so that the first failure names its cause.
Each has a time limit, and its result is printed as it comes. Timings are taken alone.
"""

import argparse
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TAGS = ("gpu", "matrix", "rnn", "nnet", "train", "tensor", "app", "faults")
PARTS = ("basics", "tests", "sanitizer", "conformance", "speed", "recipe")
MOST_SECONDS = 470
# Each adds one thing to those before it: its tests, the time loop, and whether graphs are on.
BASICS = {
    "one product": ("[product]", "steps", "0"),
    "operations and the stepwise loop": ("[trains]", "steps", "0"),
    "the loop over a grid": ("[trains]", "grid", "0"),
    "the loop over a cluster": ("[trains]", "cluster", "0"),
    "graphs": ("[trains]", "cluster", "1"),
}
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


@dataclass(frozen=True)
class Runner:
    """Runs commands, and stops them at a deadline."""

    deadline: float

    def output(self, *command: str | Path, **variables: str) -> str:
        words = [str(word) for word in command]
        seconds = self.deadline - time.monotonic()
        if seconds <= 0:
            raise CheckError("there was no time left for it")
        try:
            # In a session of its own, so that its children can be stopped with it.
            process = subprocess.Popen(
                words,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
                env=os.environ | variables,
                start_new_session=True,
            )
        except OSError as error:
            raise CheckError(str(error)) from error
        try:
            out, err = process.communicate(timeout=seconds)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            raise CheckError(f"{shlex.join(words)} was stopped at its time limit") from None
        if process.returncode != 0:
            raise CheckError(f"{shlex.join(words)}\n{out[-2000:]}{err[-1000:]}")
        return out


@dataclass(frozen=True)
class Check:
    name: str
    seconds: float
    work: Callable[[Runner], str]


def report(check: Check, end_of_all: float) -> bool:
    start = time.monotonic()
    try:
        passed, text = True, check.work(Runner(min(start + check.seconds, end_of_all)))
    except CheckError as error:
        passed, text = False, str(error)
    took = time.monotonic() - start
    print(f"{'passed' if passed else 'FAILED'}  {check.name} ({took:.0f} s): {text}", flush=True)
    return passed


def command_check(name: str, seconds: float, *command: str | Path, **variables: str) -> Check:
    """Its result is the last line of the output."""

    def work(runner: Runner) -> str:
        lines = runner.output(*command, **variables).strip().splitlines()
        return lines[-1] if lines else ""

    return Check(name, seconds, work)


def train_recipe(runner: Runner, *options: str) -> tuple[float, float]:
    """The character errors in percent, and the seconds of training and testing."""
    with tempfile.TemporaryDirectory() as folder:
        recipe = Path(folder, "egs/prompts")
        shutil.copytree(ROOT / "egs/prompts", recipe, ignore=shutil.ignore_patterns("data", "exp"))
        runner.output("env", "-C", recipe, "./prepare-data.sh")
        start = time.monotonic()
        # With all the recipe's epochs, one CPU thread would overrun the check's time limit.
        output = runner.output(recipe / "run.sh", "--epochs=40", "--average=5", *options)
        errors = re.findall(r"%CER (\S+)", output)
        return float(errors[-1]), time.monotonic() - start


def check_recipe(runner: Runner) -> str:
    with ThreadPoolExecutor(1) as pool:
        on_cpu = pool.submit(train_recipe, runner, "--use-gpu=no", "--num-threads=1")
        runs = {
            precision: train_recipe(runner, "--use-gpu=yes", f"--precision={precision}")
            for precision in ("fp32", "bf16")
        }
        runs["CPU"] = on_cpu.result()
    text = "; ".join(f"{name} {cer:.2f}% in {took:.0f} s" for name, (cer, took) in runs.items())
    if any(cer > runs["CPU"][0] + MOST_POINTS_APART for cer, _ in runs.values()):
        raise CheckError(text)
    return text


def check_speed(peers: str, runner: Runner) -> str:
    text = runner.output(*shlex.split(peers)) if peers else ""
    for precision in ("fp32", "fp16"):
        text += runner.output("nnet-bench", "--use-gpu=yes", f"--precision={precision}", *TARGETS)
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


def plan_checks(args: argparse.Namespace, build: Path) -> list[list[Check]]:
    """Groups of checks, in order. Those of one group run side by side."""
    tests = build / "tests/linnet-tests"
    groups = [[command_check("card", 10, "nvidia-smi", "-L")]]
    for name, (tag, loop, graphs) in BASICS.items() if "basics" in args.only else ():
        settings = {"LINNET_GPU_LOOP": loop, "LINNET_GPU_GRAPHS": graphs}
        groups.append([command_check(name, 20, tests, tag, **settings)])
    if "tests" in args.only:
        # The MPI tests use the CPU alone, and need mpirun.
        others = "".join(f"~[{tag}]" for tag in (*TAGS, "mpi", "."))
        selections = {f"[{tag}] tests": f"[{tag}]" for tag in TAGS} | {"other tests": others}
        groups.append([command_check(name, 120, tests, tags) for name, tags in selections.items()])
    if "sanitizer" in args.only:
        sanitizer = ("compute-sanitizer", "--error-exitcode=1", "--tool")
        tools = ("memcheck", "racecheck")
        groups.append([command_check(t, 100, *sanitizer, t, tests, "[small]") for t in tools])
    if "conformance" in args.only and args.conformance:
        command = [*shlex.split(args.conformance), str(build / "bin")]
        groups.append([command_check("conformance", 120, *command, USE_GPU="yes")])
    if "speed" in args.only:
        groups.append([Check("speed", 150, partial(check_speed, args.peers))])
    if "recipe" in args.only:
        groups.append([Check("recipe", 150, check_recipe)])
    return groups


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

    report_in_time = partial(report, end_of_all=time.monotonic() + MOST_SECONDS)
    results: list[bool] = []
    for group in plan_checks(args, build):
        with ThreadPoolExecutor(len(group)) as pool:
            results += pool.map(report_in_time, group)
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
