#!/usr/bin/env python3
"""Compares nnet-transcribe with Kaldi's own decoding of a hybrid system: words, times and speed.

    compare-hybrid.py KALDI_BIN FEATURE_CONFIG NNET_DIR GRAPH_DIR DATA_DIR [ROUNDS]

Kaldi's side is the pipeline of steps/nnet/decode.sh, from the audio on and without compression.
It is timed with that script's lattice decoder, and with the faster one that gives only the best
path. Times are the least CPU seconds of the rounds, in which the three take turns. Linnet's
programs must be on the PATH.
"""

import os
import resource
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

SEARCH = "--beam=13 --max-active=7000 --min-active=200 --acoustic-scale=0.1 --allow-partial=true"
TimedWords = dict[str, list[tuple[str, int, int]]]


def run(script: str, first_on_path: str = "") -> float:
    """Returns the CPU seconds of all its processes."""
    path = os.pathsep.join(filter(None, [first_on_path, os.environ["PATH"]]))
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        env={**os.environ, "PATH": path, "OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        sys.exit(result.stderr)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime - before.ru_utime + after.ru_stime - before.ru_stime


def likelihoods(config: Path, nnet: Path, data: Path, work: Path) -> str:
    """Kaldi's commands up to a pipe into its decoder."""
    kind = "mfcc" if "mfcc" in config.name else "fbank"
    script = (
        f"compute-{kind}-feats --config={config} scp:{data}/wav.scp "
        f"ark,scp:{work}/feats.ark,{work}/feats.scp\n"
    )
    features = f"scp:{work}/feats.scp"
    if (nnet / "cmvn_opts").exists():
        script += (
            f"compute-cmvn-stats --spk2utt=ark:{data}/spk2utt {features} ark:{work}/cmvn\n"
            f"apply-cmvn $(cat {nnet}/cmvn_opts) --utt2spk=ark:{data}/utt2spk "
            f"ark:{work}/cmvn {features} ark:- | "
        )
        features = "ark:-"
    if (nnet / "delta_opts").exists():
        script += f"add-deltas $(cat {nnet}/delta_opts) {features} ark:- | "
        features = "ark:-"
    counts = "prior_counts" if (nnet / "prior_counts").exists() else "ali_train_pdf.counts"
    return script + (
        f"nnet-forward --no-softmax=true --feature-transform={nnet}/final.feature_transform "
        f"--class-frame-counts={nnet}/{counts} {nnet}/final.nnet {features} ark:- | "
    )


def kaldi_ctm(nnet: Path, graph: Path, work: Path) -> str:
    """The lattices' best words, and their times as steps/get_ctm.sh finds them."""
    boundaries = graph / "phones/word_boundary.int"
    align = (
        f"lattice-align-words {boundaries}"
        if boundaries.exists()
        else f"lattice-align-words-lexicon {graph}/phones/align_lexicon.int"
    )
    return (
        f"lattice-best-path --acoustic-scale=0.1 ark:{work}/lattices ark,t:{work}/best\n"
        f"lattice-1best --acoustic-scale=0.1 ark:{work}/lattices ark:- | "
        f"{align} {nnet}/final.mdl ark:- ark:- | lattice-1best ark:- ark:- | "
        f"nbest-to-ctm ark:- {work}/kaldi.ctm"
    )


def read_ctm(path: Path, names: dict[str, str]) -> TimedWords:
    """With the times in hundredths of a second."""
    words: TimedWords = defaultdict(list)
    for line in path.read_text().splitlines():
        key, _, start, duration, word = line.split()[:5]
        end = float(start) + float(duration)
        words[key].append((names.get(word, word), round(100 * float(start)), round(100 * end)))
    return words


def report_agreement(graph: Path, work: Path) -> None:
    table = map(str.split, (graph / "words.txt").read_text().splitlines())
    names = {number: name for name, number in table}
    ours, theirs = read_ctm(work / "linnet.ctm", {}), read_ctm(work / "kaldi.ctm", names)
    lines = map(str.split, (work / "best").read_text().splitlines())
    best = {key: [names[word] for word in words] for key, *words in lines}
    same = [key for key in best if [word[0] for word in ours[key]] == best[key]]
    pairs = [pair for key in same for pair in zip(ours[key], theirs[key], strict=True)]
    gaps = [max(abs(a[1] - b[1]), abs(a[2] - b[2])) for a, b in pairs]
    print(f"same words: {len(same)} of {len(best)} utterances")
    print(f"same times: {gaps.count(0)} of {len(gaps)} words; at most {10 * max(gaps)} ms apart")


def main() -> None:
    if len(sys.argv) not in {6, 7}:
        sys.exit(__doc__)
    kaldi = sys.argv[1]
    config, nnet, graph, data = map(Path, sys.argv[2:6])
    rounds = int(sys.argv[6]) if len(sys.argv) == 7 else 3
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        run(f"nnet-import --feature-config={config} {nnet} {work}/model.nnet")
        ours = (
            f"nnet-transcribe --num-threads=1 --format=ctm --graph={graph} {work}/model.nnet "
            f"{data} >{work}/linnet.ctm"
        )
        start = likelihoods(config, nnet, data, work)
        inputs = f"{SEARCH} {nnet}/final.mdl {graph}/HCLG.fst ark:-"
        lattices = f"{start}latgen-faster-mapped --lattice-beam=8 {inputs} ark:{work}/lattices"
        best_path = f"{start}decode-faster-mapped {inputs} ark:{work}/words"
        times = [(run(ours), run(lattices, kaldi), run(best_path, kaldi)) for _ in range(rounds)]
        run(kaldi_ctm(nnet, graph, work), kaldi)
        report_agreement(graph, work)
    linnet, *others = (min(column) for column in zip(*times, strict=True))
    print(f"Linnet: {linnet:.3f} s")
    for name, seconds in zip(["lattices", "best path"], others, strict=True):
        print(f"Kaldi, {name}: {seconds:.3f} s, {seconds / linnet:.1f} times as long")


if __name__ == "__main__":
    main()
