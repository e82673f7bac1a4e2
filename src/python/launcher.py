#!python
"""Installed under each program's name, to start the program that the package carries."""

import os
import signal
import sys
from importlib.util import find_spec

# Finding the package does not import it, so a program starts without NumPy.
spec = find_spec("linnet")
if spec is None or spec.origin is None:
    sys.exit("the Python package linnet is not installed")
name = os.path.basename(os.path.realpath(sys.argv[0]))
# Python ignores these, and the commands in a program's pipes would inherit that.
for number in (signal.SIGPIPE, signal.SIGXFSZ):
    signal.signal(number, signal.SIG_DFL)
program = os.path.join(os.path.dirname(spec.origin), "bin", name)
if name == "nnet-fetch":  # It is Python, and needs this environment's packages.
    os.execv(sys.executable, [sys.executable, program, *sys.argv[1:]])
os.execv(program, [name, *sys.argv[1:]])
