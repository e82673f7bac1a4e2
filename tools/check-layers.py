#!/usr/bin/env python3
"""Checks that each folder of the library includes only the folders above it.

The order is that of the table in docs/architecture.md. Only the two back ends may include the
libraries that they wrap, and only their own folder may include them.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LIBRARY = ROOT / "src/linnet"
# The start of an include, and the one folder that may have it.
CONFINED = {
    "<hwy/": "matrix/cpu",
    "<cblas": "matrix/cpu",
    "<cuda": "matrix/cuda",
    "<cublas": "matrix/cuda",
    '"linnet/matrix/cpu/': "matrix",
    '"linnet/matrix/cuda/': "matrix/cuda",
    "<libav": "audio/ffmpeg",
    "<libswresample": "audio/ffmpeg",
    "<boost/asio": "serve/network",
    "<boost/beast": "serve/network",
    "<mpi.h": "train/mpi",
    "<onnx/": "interop/onnx",
}
# It lies among Beast's headers, but has nothing to do with networks.
ANYWHERE = {"<boost/beast/core/detail/base64.hpp>"}


def faults_of(file: Path, layers: list[str]) -> Iterator[str]:
    own = file.relative_to(LIBRARY)
    if own.parts[0] not in layers:
        yield f"{own}: docs/architecture.md does not list its folder"
        return
    allowed = layers[: layers.index(own.parts[0]) + 1]
    for header in re.findall(r"^\s*#\s*include\s*(\S+)", file.read_text(), re.MULTILINE):
        if header.startswith('"') and not any(header.startswith(f'"linnet/{a}/') for a in allowed):
            yield f"{own}: includes {header}, which is in no folder above it"
        # The runtime stands in for OpenBLAS behind the CPU back end's own header.
        stands_in = own.parts[0] == "runtime" and header.startswith('"')
        if header in ANYWHERE:
            continue
        for start, home in CONFINED.items():
            if header.startswith(start) and not own.is_relative_to(home) and not stands_in:
                yield f"{own}: includes {header}, which only {home}/ may"


def main() -> int:
    table = (ROOT / "docs/architecture.md").read_text()
    layers = re.findall(r"^\| `(\w+)/` \|", table, re.MULTILINE)
    files = [f for f in LIBRARY.glob("*/**/*") if f.suffix in {".cc", ".h", ".cu", ".cuh"}]
    faults = [fault for file in sorted(files) for fault in faults_of(file, layers)]
    print(*faults, f"layers: {len(faults)} faults in {len(files)} files", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
