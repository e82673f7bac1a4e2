#!/usr/bin/env python3
"""Prints src/linnet/base/case-table.h from the Unicode data that Python carries.

tools/case-table.py | clang-format-19 --assume-filename=table.h >src/linnet/base/case-table.h
"""

import sys
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass


@dataclass
class Run:
    first: int
    last: int
    step: int
    shift: int


def runs_of(change: Callable[[str], str]) -> list[Run]:
    runs: list[Run] = []
    for code in range(sys.maxunicode + 1):
        changed = change(chr(code))
        if len(changed) > 1 or changed == chr(code):
            continue
        shift = ord(changed) - code
        run = runs[-1] if runs else Run(0, 0, 0, 0)
        steps = (1, 2) if run.first == run.last else (run.step,)
        if run.shift == shift and code - run.last in steps:
            run.step, run.last = code - run.last, code
        else:
            runs.append(Run(code, code, 1, shift))
    return runs


def print_tables(name: str, change: Callable[[str], str]) -> None:
    runs = [f"{{{r.first:#x}, {r.last:#x}, {r.step}, {r.shift}}}" for r in runs_of(change)]
    print(f"inline constexpr CaseRun k{name}Runs[] = {{{', '.join(runs)}}};\n")
    longer = []
    for code in range(sys.maxunicode + 1):
        changed = change(chr(code))
        if len(changed) > 1:
            longer.append(f"{{{code:#x}, {{{', '.join(hex(ord(c)) for c in changed)}}}}}")
    print(f"inline constexpr CaseExpansion k{name}Expansions[] = {{{', '.join(longer)}}};\n")


def main() -> None:
    print(f"// Unicode {unicodedata.unidata_version}'s case mappings, from tools/case-table.py.")
    print("#pragma once\n\nnamespace linnet {\n")
    print("/// Every `step`th code point from `first` to `last` moves by `shift`.")
    print("struct CaseRun { char32_t first; char32_t last; int step; int shift; };\n")
    print("/// A code point that becomes two or three. An unused place holds 0.")
    print("struct CaseExpansion { char32_t code; char32_t into[3]; };\n")
    print_tables("Lower", str.lower)
    print_tables("Upper", str.upper)
    print("}  // namespace linnet")


if __name__ == "__main__":
    main()
