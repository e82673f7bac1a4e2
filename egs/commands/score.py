#!/usr/bin/env python3
"""Counts the right commands and the false ones: score.py EXPECTED RESULTS.json [TOLERANCE...]

A command is right if its rule and tags, or else its words, are as expected. With tolerances, it
scores results from a wider one as if each had been given.
"""

import json
import math
import sys
from pathlib import Path
from typing import Any

Result = dict[str, Any]


def meaning_of(result: Result) -> str:
    tags = [f"{name}={value}" for name, value in sorted(result["tags"].items())]
    return " ".join([result["rule"], *tags])


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({100 * count / total:.1f}%)"


def summary(expected: dict[str, str], results: list[Result], tolerance: float) -> str:
    matches = [each for each in results if each["rule"] and each["misfit"] <= tolerance]
    of_commands = [each for each in matches if expected[each["key"]]]
    right = sum(expected[each["key"]] in (meaning_of(each), each["text"]) for each in of_commands)
    commands = sum(map(bool, expected.values()))
    return (
        f"commands right {share(right, commands)}, mistaken {len(of_commands) - right}; "
        f"others taken for one {share(len(matches) - len(of_commands), len(expected) - commands)}"
    )


def main() -> None:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    lines = [line.partition(" ") for line in Path(sys.argv[1]).read_text().splitlines()]
    expected = {key: " ".join(wanted.split()) for key, _, wanted in lines}
    results = [json.loads(line) for line in Path(sys.argv[2]).read_text().splitlines()]
    for tolerance in sys.argv[3:]:
        print(f"tolerance {tolerance}: {summary(expected, results, float(tolerance))}")
    if len(sys.argv) == 3:
        print(summary(expected, results, math.inf))


if __name__ == "__main__":
    main()
