"""From a name to a stored model."""

from pathlib import Path
from tempfile import mkdtemp

from linnet_fetch.catalogue import CATALOGUE, Graphs, source_of
from linnet_fetch.hub import Repository, family_of
from linnet_fetch.messages import FetchError, say
from linnet_fetch.recipes import Workshop
from linnet_fetch.store import Note, Store

PRECISIONS = ("auto", "fp32", "fp16", "int8")
_DETECTOR = "silero-vad"


class Fetcher:
    def __init__(self, programs: Path, store: Store) -> None:
        """`programs` is the folder of nnet-import and the others."""
        self._programs = programs
        self._store = store

    def fetch(self, name: str, precision: str = "auto", files: Path | None = None) -> Path:
        """Returns the model's path. `files` is a folder that has the maker's files already."""
        source_of(name)
        if precision not in PRECISIONS:
            raise FetchError(
                f"found the precision '{precision}', expected one of {', '.join(PRECISIONS)}"
            )
        if files is not None and not files.is_dir():
            raise FetchError(f"found no folder '{files}', expected one with the files of {name}")
        try:
            note = None if files else self._stored(name, precision)
            if note is None:
                with self._store.workplace() as work:
                    note = self._make(name, precision, files and files.absolute(), work)
        except (FetchError, OSError) as error:
            raise FetchError(f"{name}: {error}") from error
        say(f"{name} ({self._store.describe(name, note)}). Maker and licence: {note.licence}")
        return self._store.path_of(name)

    def _stored(self, name: str, precision: str) -> Note | None:
        note = self._store.note_of(name)
        return note if note and precision in ("auto", note.precision) else None

    def _make(self, name: str, precision: str, files: Path | None, work: Path) -> Note:
        # Another fetch may have made it while this one waited.
        if files is None and (note := self._stored(name, precision)):
            return note
        source = source_of(name)
        work = Path(mkdtemp(dir=work))
        if isinstance(source, Graphs):
            model, note = self._join_graphs(name, source, precision, files, work)
        else:
            model, note = self._import_folder(name, source, precision, files, work)
        self._store.add(name, Path(model), note)
        return note

    def _join_graphs(
        self, name: str, source: Graphs, precision: str, files: Path | None, work: Path
    ) -> tuple[str, Note]:
        if files is None:
            say(f"Downloading {name}")
            files = source.files.download(work)
        shop = Workshop(self._programs, files, work)
        model = shop.run("nnet-concat", *source.recipe(shop))
        precision = "fp32" if precision == "auto" else precision
        if precision != "fp32":
            model = shop.run("nnet-copy", f"--precision={precision}", model)
        return model, Note(precision, CATALOGUE[name].licence)

    def _import_folder(
        self, name: str, source: str, precision: str, files: Path | None, work: Path
    ) -> tuple[str, Note]:
        folder = files or work / "download"
        repository = None if files else Repository(source, folder)
        licence = repository.licence if repository else f"see {source} on Hugging Face"
        if name in CATALOGUE:
            licence = CATALOGUE[name].licence
        precision = "int8" if precision == "auto" else precision
        options = [] if precision == "fp32" else [f"--precision={precision}"]
        if family_of(folder).takes_detector:
            detector = self._make(_DETECTOR, "auto", None, work)
            options.append(f"--detector={self._store.path_of(_DETECTOR)}")
            licence += f". Its voice detector: {detector.licence}"
        if repository:
            say(f"Downloading {source}")
            repository.download()
        say(f"Importing {name} in {precision}")
        model = Workshop(self._programs, folder, work).run("nnet-import", *options, folder)
        return model, Note(precision, licence)
