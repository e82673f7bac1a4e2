#!/usr/bin/env python3
"""Prints docs/programs.md, from the --help of each program in a folder."""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

INTRODUCTION = """# Programs

`make manual` generates this page from each program's `--help`.

Options come before the other arguments, as `--name=value`; a bool alone means true. The exit status
is 0 on success, 1 for a wrong number of arguments, and 255 for an error. [File formats](formats.md)
explains file names and the specifiers of tables.
"""
OPTION = re.compile(r"^  (--\S+) *: (.*?)(?: \(\w+, default = (.*)\))?$", re.MULTILINE)


@dataclass(frozen=True)
class Option:
    flag: str
    meaning: str
    default: str


@dataclass
class Program:
    name: str
    summary: str
    usage: str
    options: list[Option]


def describe(path: Path) -> Program:
    text = subprocess.run([path, "--help"], capture_output=True, text=True, check=True).stderr
    summary, usage, options = text.strip().split("\n\n")
    return Program(path.name, summary, usage, [Option(*found) for found in OPTION.findall(options)])


def prose(text: str) -> str:
    """Puts flags and <Tokens> in backquotes, so that Markdown leaves them alone."""
    return re.sub(r"<\w+>|--[a-z][a-z0-9-]*", r"`\g<0>`", text).replace("|", "\\|")


def table(options: list[Option]) -> str:
    rows = [f"| `{o.flag}` | {o.default.strip(chr(34))} | {prose(o.meaning)} |\n" for o in options]
    return "\n| Option | Default | Meaning |\n|---|---|---|\n" + "".join(rows) if rows else ""


def main() -> None:
    files = sorted(Path(sys.argv[1]).iterdir())
    programs = [describe(path) for path in files if path.is_file() and not path.suffix]
    compiled = [program for program in programs if program.name != "nnet-fetch"]
    shared = set.intersection(*({o.flag for o in program.options} for program in compiled))
    print(INTRODUCTION)
    print(" · ".join(f"[{program.name}](#{program.name})" for program in programs))
    print("\n## Every program\n")
    print("In the programs that Kaldi lacks, `--print-args` and `--allow-pipes` default to false.")
    print("Of these options, `nnet-fetch` has only `--version` and `--help`.")
    print(table([o for o in compiled[0].options if o.flag in shared]), end="")
    for program in programs:
        print(f"\n## {program.name}\n\n{prose(program.summary)}\n\n```\n{program.usage}\n```")
        print(table([o for o in program.options if o.flag not in shared]), end="")


if __name__ == "__main__":
    main()
