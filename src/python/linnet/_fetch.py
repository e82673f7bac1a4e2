from os import PathLike
from pathlib import Path
from typing import Literal

from linnet._core import Error


def fetch(
    name: str,
    precision: Literal["auto", "fp32", "fp16", "int8"] = "auto",
    *,
    from_folder: str | PathLike[str] | None = None,
    to_folder: str | PathLike[str] | None = None,
) -> str:
    """Downloads and imports a published model, unless it is stored already, and returns its path.

    The arguments are nnet-fetch's. Progress and the licence go to standard error.
    """
    # Imported here, so that `import linnet` does not wait for them.
    from linnet_fetch.fetcher import Fetcher
    from linnet_fetch.messages import FetchError
    from linnet_fetch.store import Store

    store = Store(Path(to_folder) if to_folder else None)
    files = Path(from_folder) if from_folder else None
    try:
        return str(Fetcher(Path(__file__).with_name("bin"), store).fetch(name, precision, files))
    except FetchError as error:
        raise Error(str(error)) from error
