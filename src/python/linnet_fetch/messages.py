"""What the user is told."""

import sys


class FetchError(Exception):
    """Bad input or a failed step. Its text is the whole message."""


def say(text: str) -> None:
    """Standard output is kept for the model's path."""
    print(text, file=sys.stderr, flush=True)
