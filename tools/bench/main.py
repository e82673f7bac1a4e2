#!/usr/bin/env python3
"""Times Linnet's features through each of its interfaces, in turns with its peers.

It prints the tables of docs/performance.md, which says what to install. Without --corpus it times
only the networks of nnet-bench. Its inputs and the peers' conversions stay in BUILD/bench.
"""

import argparse
import os
import re
import shutil
import statistics
import sys
from collections import defaultdict
from pathlib import Path

from contest import Contest
from contests import Contests


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def rounded(number: float) -> str:
    """To three figures, or to a whole number."""
    return f"{number:,.0f}" if number >= 99.95 else f"{number:#.3g}"


def figure(contest: Contest, name: str) -> str:
    seconds = contest.best[name]
    if contest.work:
        amount, unit = contest.work
        return f"{rounded(amount / seconds)}{unit}"
    return f"{rounded(seconds)} s" if seconds >= 1 else f"{rounded(1000 * seconds)} ms"


def run_section(title: str, contests: list[Contest], turns: int) -> None:
    print(f"\n### {title}\n")
    print_row("Job", "Through", "Linnet", "The fastest peer", "Its figure", "Ratio")
    print_row(*["---"] * 6)
    ratios = defaultdict(list)
    for contest in contests:
        contest.run(turns)
        peer = contest.fastest_peer()
        job = contest.job + (", two threads" if contest.threads == 2 else "")
        for row, name in enumerate(name for name in contest.ours if name in contest.best):
            against = ["", "", ""]
            if peer:
                ratio = contest.best[peer] / contest.best[name]
                against = [peer, figure(contest, peer), f"{ratio:.2f}"]
                if row == 0 and contest.mean:
                    ratios[contest.mean].append(ratio)
            if row > 0:
                job = against[0] = against[1] = ""
            print_row(job, name, figure(contest, name), *against)
    for name, column in ratios.items():
        mean = statistics.geometric_mean(column)
        print_row(f"geometric mean of {name}", "", "", "", "", f"**{mean:.2f}**")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--corpus", default="", help="a part of LibriSpeech, with 40 utterances or more")
    add("--peers", default="", help="a Python that has the peers' packages")
    add("--onnxruntime", default="", help="the prefix of ONNX Runtime's C++ library")
    add("--kaldi", default="", help="the folder of Kaldi's programs")
    add("--only", default="", help="a regular expression for the jobs to time")
    add("--turns", type=int, default=3, help="each figure is the best of these")
    add("--build", default=Path(__file__).resolve().parents[2] / "build", type=Path)
    args = parser.parse_args()
    try:
        args.only = re.compile(args.only)
    except re.error as error:
        parser.error(f"--only: {error}")
    # The work goes on in another folder. Links stay, as a virtual environment needs.
    for name in ("corpus", "onnxruntime", "kaldi"):
        if folder := getattr(args, name):
            if not os.path.isdir(folder):
                parser.error(f"--{name}: there is no folder {folder}")
            setattr(args, name, os.path.abspath(folder))
    if args.peers:
        python = shutil.which(args.peers) or parser.error(f"--peers: cannot run {args.peers}")
        args.peers = os.path.abspath(python)
    return args


def main() -> None:
    args = parse_arguments()
    build = args.build.resolve()
    (build / "bench").mkdir(exist_ok=True)
    os.chdir(build / "bench")
    os.environ["PATH"] = f"{build}/bin:{os.environ['PATH']}"
    os.environ["BENCH_ONNXRUNTIME"] = args.onnxruntime
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"

    any_matched = False
    for title, contests in Contests(build, args.corpus, args.peers, args.kaldi).sections():
        if chosen := [contest for contest in contests if args.only.search(contest.job)]:
            any_matched = True
            run_section(title, chosen, args.turns)
    if not any_matched:
        hint = "" if args.corpus else ". All but the standard networks need --corpus"
        sys.exit(f"--only: no job matches '{args.only.pattern}'{hint}")


if __name__ == "__main__":
    main()
