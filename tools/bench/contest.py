"""A job that Linnet and its peers each do in turn, and the ways of timing them."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

# A peer that is this much slower than the fastest gets no further turn.
HOPELESS = 1.3


class MissingError(Exception):
    """A peer is not installed, or the CPU lacks a precision."""


def spawn(command: list[str], threads: int, **pipes: Any) -> subprocess.Popen[str]:
    """On that many cores, so that helper threads and pipes get no others."""
    cores = sorted(os.sched_getaffinity(0))[-threads:]
    limits = {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")}
    pinned = ["taskset", "--cpu-list", ",".join(map(str, cores)), *command]
    return subprocess.Popen(pinned, env=os.environ | limits, text=True, **pipes)


@dataclass(frozen=True)
class Shell:
    """A whole process, with its start, its loading and its files."""

    script: str

    def seconds(self, threads: int) -> float:
        start = time.perf_counter()
        command = ["bash", "-euo", "pipefail", "-c", self.script]
        process = spawn(command, threads, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        errors = process.communicate()[1]
        if process.returncode == 127:
            raise MissingError(errors.strip())
        if process.returncode != 0:
            sys.exit(f"{self.script} failed:\n{errors}")
        return time.perf_counter() - start


@cache
def worker(python: str, _library: str, threads: int) -> subprocess.Popen[str]:
    """Each library has a process of its own, because their thread pools clash."""
    command = [python, str(Path(__file__).with_name("worker.py"))]
    return spawn(command, threads, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


@dataclass(frozen=True)
class Call:
    """A function that sets a job up and returns it. worker.py says what is timed."""

    python: str
    library: str
    function: str  # As in "module.name".
    arguments: tuple[Any, ...]

    def seconds(self, threads: int) -> float:
        if not self.python:
            raise MissingError("no Python was named for the peers")
        process = worker(self.python, self.library, threads)
        assert process.stdin and process.stdout
        print(json.dumps([self.function, *self.arguments]), file=process.stdin, flush=True)
        answer = json.loads(process.stdout.readline() or sys.exit(f"{self} failed"))
        if isinstance(answer, str):
            raise MissingError(answer)
        return float(answer)


Entrants = dict[str, Shell | Call]


@dataclass
class Contest:
    job: str
    ours: Entrants  # By the interface.
    peers: Entrants
    threads: int = 1
    # Speeds are given in this, as in (500, "frames/s"). Without it, the times are given.
    work: tuple[float, str] | None = None
    mean: str = ""  # The geometric mean that it counts in.
    best: dict[str, float] = field(default_factory=dict)

    def fastest_peer(self) -> str | None:
        timed = self.best.keys() & self.peers.keys()
        return min(timed, key=lambda name: self.best[name]) if timed else None

    def run(self, turns: int) -> None:
        entrants = self.ours | self.peers
        for _ in range(turns):
            for name, entrant in list(entrants.items()):
                try:
                    seconds = entrant.seconds(self.threads)
                    self.best[name] = min(seconds, self.best.get(name, seconds))
                except MissingError as error:
                    print(f"{self.job}: left out {name}: {error}", file=sys.stderr)
                    del entrants[name]
            if not self.best.keys() & self.ours.keys():
                return
            if fastest := self.fastest_peer():
                for name in self.peers.keys() & entrants.keys():
                    if self.best[name] > HOPELESS * self.best[fastest]:
                        del entrants[name]
