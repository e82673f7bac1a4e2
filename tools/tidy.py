#!/usr/bin/env python3
"""Runs clang-tidy on each C++ unit of the builds, except those that passed as they are now.

    tidy.py BUILD_DIR...

A unit is a folder's files (see cmake/Folders.cmake), or a file that compiles alone. Its result is
remembered under a hash of the tool, its configuration, the compiler's command and every file that
the compiler reads.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = "clang-tidy-22"
ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "linnet-tidy"


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def command_of(entry: dict[str, str]) -> list[str]:
    """Without the parameters that tune GCC itself."""
    return [word for word in shlex.split(entry["command"]) if not word.startswith("--param=")]


def fingerprint(entry: dict[str, str], tool_version: str) -> str:
    command = command_of(entry)
    output = command.index("-o")
    del command[output : output + 2]
    rule = subprocess.check_output([*command, "-M"], cwd=entry["directory"], text=True)
    inputs = [Path(name) for name in shlex.split(rule.replace("\\\n", " "))[1:]]
    configs = [folder / ".clang-tidy" for folder in Path(entry["file"]).parents]
    digests = [digest_of(path) for path in inputs + configs if path.exists()]
    # Without the checkout's own path, so that another clone finds the same results.
    text = " ".join([tool_version, *command, *digests]).replace(str(ROOT), "")
    return hashlib.sha256(text.encode()).hexdigest()


def flags_of(entry: dict[str, str]) -> list[str]:
    flags = command_of(entry)[1:]
    return [*flags[: flags.index("-o")], "-Wno-error", "-Wno-unknown-warning-option"]


def passes(entry: dict[str, str], tool_version: str) -> bool:
    stamp = CACHE / fingerprint(entry, tool_version)
    if stamp.exists():
        return True
    command = [CLANG_TIDY, "--quiet", entry["file"], "--", *flags_of(entry)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    by_file: dict[Path, dict[str, str]] = {}
    for build in sys.argv[1:]:
        for entry in json.loads(Path(build, "compile_commands.json").read_text()):
            file = Path(entry["file"])
            # Clang 19 cannot read CUDA 13's device headers. The emulated GPU compiles those files.
            if "nvcc" not in entry["command"] and "site-packages" not in file.parts:
                by_file.setdefault(file, entry)
    # The largest units go first, so that no core waits for them at the end.
    entries = sorted(by_file.values(), key=lambda entry: -entry["command"].count("-include"))
    version = subprocess.check_output([CLANG_TIDY, "--version"], text=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        failures = list(pool.map(lambda entry: passes(entry, version), entries)).count(False)
    print(f"clang-tidy: {len(entries)} units; {failures} have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
