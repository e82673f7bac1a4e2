#!/usr/bin/env python3
"""Starts nnet-fetch. CMake fills in the version, and drops the extension."""

import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit(f"nnet-fetch needs Python 3.11 or later, and found {sys.version.split()[0]}")
programs = Path(__file__).resolve().parent
# A build and an installation have the package here. A wheel has it beside linnet.
sys.path.insert(0, str(programs.parent / "share/linnet"))

from linnet_fetch.program import main  # noqa: E402

sys.exit(main(programs, "@PROJECT_VERSION@"))
