#!/usr/bin/env python3
"""Runs clang-tidy on each C++ file of the builds, except those that passed as they are now.

    tidy.py BUILD_DIR...

A file's result is remembered under a hash of the tool, its configuration, the compiler's command
and every file that the compiler reads. Most of the time goes on the standard headers, so a folder's
files are checked as one, and in halves where their private names clash.
"""

import functools
import hashlib
import json
import os
import shlex
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parents[1]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "linnet-tidy"


@functools.cache
def digest_of(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def fingerprint(entry: dict[str, str], tool_version: str) -> str:
    command = shlex.split(entry["command"])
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
    flags = shlex.split(entry["command"])[1:]
    return [*flags[: flags.index("-o")], "-Wno-error", "-Wno-unknown-warning-option"]


def count_failures(group: list[tuple[dict[str, str], Path]]) -> int:
    """Each of the group is a compiler's command, and the stamp that its file gets if it passes."""
    *others, (main_file, _) = group
    includes = [f"-include{entry['file']}" for entry, _ in others]
    command = [CLANG_TIDY, "--quiet", main_file["file"], "--", *flags_of(main_file), *includes]
    if others:
        command.insert(1, "--checks=-bugprone-suspicious-include")
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if others and "[clang-diagnostic-error" in result.stdout:
        return count_failures(group[::2]) + count_failures(group[1::2])
    if result.returncode != 0:
        print(result.stdout or result.stderr, flush=True)
        return 1
    for _, stamp in group:
        stamp.touch()
    return 0


def group_of(entry: dict[str, str]) -> tuple[str, ...]:
    file = Path(entry["file"])
    # Programs and fuzz targets define the same function, and Highway's files include themselves.
    stands_alone = file.parent.name in {"bin", "fuzz", "cpu"} or file.suffix != ".cc"
    return (str(file if stands_alone else file.parent), *flags_of(entry))


def main() -> int:
    by_file: dict[Path, dict[str, str]] = {}
    for build in sys.argv[1:]:
        for entry in json.loads(Path(build, "compile_commands.json").read_text()):
            file = Path(entry["file"])
            # Clang 19 cannot read CUDA 13's device headers. The emulated GPU compiles those files.
            # The runtime's Unity files only include others.
            if "nvcc" not in entry["command"] and not {"site-packages", "Unity"} & set(file.parts):
                by_file.setdefault(file, entry)
    entries = list(by_file.values())
    version = subprocess.check_output([CLANG_TIDY, "--version"], text=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        names = pool.map(lambda entry: fingerprint(entry, version), entries)
        groups = defaultdict(list)
        for entry, name in zip(entries, names, strict=True):
            if not (CACHE / name).exists():
                groups[group_of(entry)].append((entry, CACHE / name))
        failures = sum(pool.map(count_failures, sorted(groups.values(), key=len, reverse=True)))
    print(f"clang-tidy: {len(entries)} files; {failures} runs have findings")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
