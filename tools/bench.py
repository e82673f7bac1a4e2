#!/usr/bin/env python3
"""Prints nnet-bench's frames per second on one thread, at each precision that the CPU has.

With --peers, that command takes turns with nnet-bench, and the ratios to its best rows are added.
It must print lines of "WORKLOAD PEER-PRECISION FRAMES-PER-SECOND".
"""

import argparse
import shlex
import statistics
import subprocess
from collections import defaultdict
from pathlib import Path

PRECISIONS = ("fp32", "bf16", "int8")
Speeds = dict[str, dict[str, float]]


def measure(command: list[str], best: Speeds) -> None:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode != 0 and "--precision:" not in result.stderr:
        raise SystemExit(f"{shlex.join(command)} failed:\n{result.stderr}")
    for line in result.stdout.splitlines():
        workload, runner, speed = line.split()
        best[workload][runner] = max(best[workload].get(runner, 0), float(speed))


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|")


def print_table(ours: Speeds, peers: Speeds) -> None:
    titles = ["Workload", *PRECISIONS]
    if peers:
        titles += ["Best fp32 peer", "Ratio", "Best peer", "Ratio, best to best"]
    print_row(*titles)
    print_row(*["---"] * len(titles))
    ratios: dict[str, list[float]] = {"fp32": [], "": []}
    for workload, speeds in ours.items():
        own = [speeds.get(f"linnet-{precision}") for precision in PRECISIONS]
        cells = [f"{speed:,.0f}" if speed else "" for speed in own]
        # The means are over the workloads that the peers have too.
        for suffix, column in ratios.items() if workload in peers else ():
            theirs, peer = max((s, n) for n, s in peers[workload].items() if n.endswith(suffix))
            column.append(max(s for n, s in speeds.items() if n.endswith(suffix)) / theirs)
            cells += [f"{theirs:,.0f} {peer}", f"{column[-1]:.2f}"]
        print_row(workload, *cells)
    if peers:
        fp32, best = (f"{statistics.geometric_mean(column):.2f}" for column in ratios.values())
        print_row("geometric mean", "", "", "", "", fp32, "", best)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", default="", help="a command that times other toolkits")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the best of these")
    parser.add_argument("--build", default=Path(__file__).parents[1] / "build", type=Path)
    args = parser.parse_args()
    program = str(args.build / "bin/nnet-bench")
    ours: Speeds = defaultdict(dict)
    peers: Speeds = defaultdict(dict)
    for _ in range(args.rounds):
        for precision in PRECISIONS:
            measure([program, "--num-threads=1", f"--precision={precision}"], ours)
        if args.peers:
            measure(shlex.split(args.peers), peers)
    print_table(ours, peers)


if __name__ == "__main__":
    main()
