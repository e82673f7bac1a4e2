"""A stand-in for the hub's client. It serves ./hub/OWNER/NAME, and logs each file in ./given."""

import errno
import os
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace


def model_info(name):
    files = [SimpleNamespace(rfilename=path.name) for path in Path("hub", name).iterdir()]
    return SimpleNamespace(sha="abc", siblings=files, tags=["audio", "license:cc-by-4.0"])


def hf_hub_download(name, file, *, revision, local_dir):
    assert revision == "abc"
    local_dir.mkdir(exist_ok=True)
    shutil.copy(Path("hub", name, file), local_dir)
    with open("given", "a") as given:
        print(file, file=given)
    fault = os.environ.get("FAULT") if file.endswith(".safetensors") else None
    if fault == "ENOSPC":
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    if fault:
        signal.raise_signal(signal.Signals[fault])
