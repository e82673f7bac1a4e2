"""The folder of fetched models. src/linnet/io/model-name.cc looks in it too."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from linnet_fetch.messages import say


@dataclass(frozen=True)
class Note:
    """What is kept beside a model, so that fetching it again needs no network."""

    precision: str
    licence: str


def default_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME", ""))
    # XDG's specification says to ignore a path that is empty or relative.
    return (cache if cache.is_absolute() else Path.home() / ".cache") / "linnet"


class Store:
    def __init__(self, folder: Path | None = None) -> None:
        self.folder = (folder or default_folder()).absolute()

    def path_of(self, name: str) -> Path:
        return self.folder / f"{name}.nnet"

    def note_of(self, name: str) -> Note | None:
        """None unless the model is here, with a note that can be read."""
        try:
            note = Note(**json.loads(self._note_path(name).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None
        return note if self.path_of(name).is_file() else None

    def describe(self, name: str, note: Note) -> str:
        return f"{self.path_of(name).stat().st_size / 1e6:.1f} MB in {note.precision}"

    @contextmanager
    def workplace(self) -> Iterator[Path]:
        """An empty folder on the models' own disk, for one fetch at a time. It is removed after."""
        self.folder.mkdir(parents=True, exist_ok=True)
        work = self.folder / ".nnet-fetch.partial"
        with open(self.folder / ".nnet-fetch.lock", "a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say(f"Waiting for another fetch into {self.folder}")
                fcntl.flock(lock, fcntl.LOCK_EX)
            shutil.rmtree(work, ignore_errors=True)  # A run that was killed leaves it.
            try:
                work.mkdir()
                yield work
            finally:
                shutil.rmtree(work, ignore_errors=True)

    def add(self, name: str, model: Path, note: Note) -> None:
        """Moves in a model from the workplace. An older one stays until the new one is whole."""
        new_note = model.with_suffix(".json")
        new_note.write_text(json.dumps(asdict(note)) + "\n")
        with open(model, "rb") as file:
            os.fsync(file.fileno())
        self.path_of(name).parent.mkdir(exist_ok=True)
        # In this order, a note never describes another file than the one beside it.
        self._note_path(name).unlink(missing_ok=True)
        model.replace(self.path_of(name))
        new_note.replace(self._note_path(name))

    def _note_path(self, name: str) -> Path:
        return self.folder / f"{name}.nnet.json"
