#!/usr/bin/env python3
"""Compares wav-to-feats with Kaldi on real recordings, with dither off.

    compare-features.py KALDI_BIN WAV_SCP [FEATURE_OPTION...]

For fbank and for MFCC, prints the greatest difference and how many are over 1e-3.
"""

import subprocess
import sys
from pathlib import Path

TOLERANCE = 1e-3
WAV_TO_FEATS = Path(__file__).resolve().parents[1] / "build/bin/wav-to-feats"


def words_of(command: list[str]) -> list[str]:
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        sys.exit(result.stderr)
    return result.stdout.split()


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    kaldi_bin, script, *options = sys.argv[1:]
    arguments = ["--dither=0", *options, f"scp:{script}", "ark,t:-"]
    for kind in ("fbank", "mfcc"):
        theirs = words_of([f"{kaldi_bin}/compute-{kind}-feats", *arguments])
        ours = words_of([str(WAV_TO_FEATS), f"--type={kind}", *arguments])
        gaps = [abs(float(a) - float(b)) for a, b in zip(ours, theirs, strict=True) if a != b]
        over = sum(not gap <= TOLERANCE for gap in gaps)
        values = len(ours) - 3 * ours.count("[")
        print(f"{kind}: greatest difference {max(gaps, default=0):.1e}, {over} of {values} over")


if __name__ == "__main__":
    main()
