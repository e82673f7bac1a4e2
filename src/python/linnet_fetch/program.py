"""nnet-fetch's command line, with the conventions of Linnet's other programs."""

import signal
import sys
from pathlib import Path
from types import FrameType

from linnet_fetch.catalogue import CATALOGUE, source_of
from linnet_fetch.fetcher import PRECISIONS, Fetcher
from linnet_fetch.messages import FetchError, say
from linnet_fetch.store import Store

# Each option's meaning and default. The manual and bash's completion read them from --help.
_OPTIONS = {
    "precision": (
        "Precision to store it in; auto keeps what is stored, or takes int8 for a recogniser: "
        + "|".join(PRECISIONS),
        "auto",
    ),
    "list": ("Print the names, with their sizes and licences", "false"),
    "from": ("Import the maker's files from this folder, instead of downloading them", ""),
    "to": ("Store it in this folder, instead of $XDG_CACHE_HOME/linnet or ~/.cache/linnet", ""),
    "version": ("Print the version", "false"),
    "help": ("Print this text", "false"),
}
_SWITCHES = ("list", "version", "help")
_USAGE = """
Download a published model, import it, and print its path and its licence.
The other programs then take its name in place of a file. NAME is one that --list shows, or
OWNER/NAME of a Whisper, Parakeet, Nemotron, wav2vec2 or HuBERT model on Hugging Face.

Usage:   nnet-fetch [options] NAME...
Example: nnet-fetch whisper-base

Options:
"""


class _Stopped(BaseException):
    """A signal, as an exception, so that what is half-written is removed on the way out."""


def _stop(number: int, _frame: FrameType | None) -> None:
    signal.signal(number, signal.SIG_IGN)  # A second Ctrl-C must not stop that removal.
    raise _Stopped(number)


def _help() -> str:
    text = _USAGE
    for name, (meaning, default) in _OPTIONS.items():
        kind = (
            f"bool, default = {default}" if name in _SWITCHES else f'string, default = "{default}"'
        )
        text += f"  --{name:<26}: {meaning} ({kind})\n"
    return text


def _parse(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    options = {name: default for name, (_, default) in _OPTIONS.items()}
    for argument in arguments:
        if not argument.startswith("--"):
            continue
        name, equals, value = argument[2:].partition("=")
        if name not in options:
            raise FetchError(f"found the option --{name}, expected one of --{', --'.join(options)}")
        if name in _SWITCHES:
            value = value if equals else "true"
            if value not in ("true", "false"):
                raise FetchError(f"--{name}: found '{value}', expected true or false")
        elif not value:
            raise FetchError(f"found {argument}, expected --{name}=VALUE")
        options[name] = value
    return options, [argument for argument in arguments if not argument.startswith("--")]


def _listing(store: Store) -> str:
    others = [f"{path.parent.name}/{path.stem}" for path in sorted(store.folder.glob("*/*.nnet"))]
    rows = [("NAME", "DOWNLOAD", "FETCHED", "PURPOSE", "MAKER AND LICENCE")]
    for name in [*CATALOGUE, *others]:
        note = store.note_of(name)
        fetched = store.describe(name, note) if note else "-"
        if model := CATALOGUE.get(name):
            size = f"{model.download_megabytes} MB" if model.download_megabytes else "-"
            rows.append((name, size, fetched, model.purpose, model.licence))
        elif note:
            rows.append((name, "-", fetched, "-", note.licence))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _run(programs: Path, version: str) -> int:
    options, names = _parse(sys.argv[1:])
    store = Store(Path(options["to"]) if options["to"] else None)
    files = Path(options["from"]) if options["from"] else None
    if options["help"] == "true":
        say(_help())
    elif options["version"] == "true":
        print(f"nnet-fetch (Linnet) {version}", flush=True)
    elif options["list"] == "true":
        print(_listing(store), flush=True)
    elif not names:
        say(_help())
        return 1
    elif files and len(names) > 1:
        raise FetchError(f"found {len(names)} names, expected one with --from")
    else:
        for name in names:  # A mistake in the last should not wait for the first's download.
            source_of(name)
        for name in names:
            print(Fetcher(programs, store).fetch(name, options["precision"], files), flush=True)
    return 0


def main(programs: Path, version: str) -> int:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, _stop)
    try:
        return _run(programs, version)
    except (FetchError, OSError) as error:
        say(f"ERROR (nnet-fetch) {error}")
        return 255
    except _Stopped as stopped:
        # Dying of the signal tells a shell's loop to stop too.
        signal.signal(stopped.args[0], signal.SIG_DFL)
        signal.raise_signal(stopped.args[0])
        raise
