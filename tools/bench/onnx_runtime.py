"""ONNX Runtime, from Python and from C++."""

import os
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

import onnxruntime
from contest import MissingError
from worker import THREADS

onnxruntime.set_default_logger_severity(3)


def session_of(graph: Path) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    return onnxruntime.InferenceSession(graph, options)


@cache
def timing_program() -> str:
    prefix = os.environ["BENCH_ONNXRUNTIME"]
    if not prefix:
        raise MissingError("ONNX Runtime's C++ library was not named")
    headers = ["include", "include/onnxruntime", "include/onnxruntime/core/session"]
    flags = [f"-I{prefix}/{folder}" for folder in headers]
    flags += [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lonnxruntime"]
    source = str(Path(__file__).with_name("time-graph.cc"))
    subprocess.run(["c++", "-O2", "-std=c++20", "-o", "time-graph", source, *flags], check=True)
    return "./time-graph"


def seconds_from_cpp(graph: Path | str, *shapes: tuple[int, ...]) -> float:
    """For calls so short that Python's own cost would count. `shapes` are of its float inputs."""
    sizes = [" ".join(map(str, shape)) for shape in shapes]
    return float(subprocess.check_output([timing_program(), graph, *sizes]))
