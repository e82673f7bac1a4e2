#!/usr/bin/env python3
"""Times nnet-bench's ten workloads in PyTorch and ONNX Runtime, on one thread.

    make bench PEERS='python tools/peers/time-peers.py ONNXRUNTIME-PREFIX'

It needs the Python packages torch, onnx and onnxruntime, and ONNX Runtime's C++ library under the
prefix. A call from Python costs as much as a single frame, so those are timed by one-frame.cc.
"""

import itertools
import logging
import subprocess
import sys
import tempfile
import timeit
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from torch import nn


def sigmoid_layers(*sizes: int) -> Any:
    layers = [(nn.Linear(*pair), nn.Sigmoid()) for pair in itertools.pairwise(sizes)]
    return nn.Sequential(*itertools.chain(*layers))


# The lower layers, their inputs and outputs, the classes, and each workload's frames and batch.
NETWORKS: list[tuple[Callable[[], Any], int, int, int, dict[str, tuple[int, int]]]] = [
    (
        lambda: sigmoid_layers(440, *[2048] * 6),
        440,
        2048,
        3370,
        {"dnn-forward": (500, 1), "dnn-train": (256, 1)},
    ),
    (
        lambda: nn.LSTM(40, 800, 2, proj_size=512),
        40,
        512,
        2000,
        {"lstmp-forward": (500, 1), "lstmp-train": (20, 20)},
    ),
    (
        lambda: nn.LSTM(80, 320, 4, bidirectional=True),
        80,
        640,
        72,
        {"blstm-forward": (300, 16), "blstm-train": (300, 16)},
    ),
    (lambda: nn.GRU(40, 256, 2), 40, 256, 72, {"gru-forward": (500, 1), "gru-train": (200, 32)}),
    (lambda: nn.GRU(40, 128, 2), 40, 128, 12, {"gru-stream": (1, 1)}),
    (lambda: nn.LSTM(40, 256, 2), 40, 256, 72, {"lstm-stream": (1, 1)}),
]


class Classifier(nn.Module):  # type: ignore[misc]
    """Gives probabilities, or logits in training, and then any recurrent state."""

    def __init__(self, lower: Any, width: int, classes: int) -> None:
        super().__init__()
        self.lower = lower
        self.output = nn.Linear(width, classes)

    def forward(self, frames: Any, *state: Any) -> tuple[Any, ...]:
        if isinstance(self.lower, nn.LSTM):
            hidden, state = self.lower(frames, state or None)
        elif isinstance(self.lower, nn.GRU):
            hidden, last = self.lower(frames, *state)
            state = (last,)
        else:
            hidden = self.lower(frames)
        logits = self.output(hidden)
        return (logits if self.training else logits.softmax(-1), *state)


def fastest(call: Callable[[], object]) -> float:
    call()
    number = max(int(0.15 / timeit.timeit(call, number=1)), 1)
    return min(timeit.repeat(call, number=number, repeat=4)) / number


def in_pytorch(network: Classifier, inputs: tuple[Any, ...]) -> float:
    if not network.training:
        with torch.inference_mode():
            return fastest(lambda: network(*inputs))
    optimizer = torch.optim.SGD(network.parameters(), lr=1e-3, momentum=0.9, fused=True)
    targets = torch.randint(network.output.out_features, inputs[0].shape[:2]).flatten()

    def update() -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(*inputs)[0].flatten(0, 1), targets).backward()
        optimizer.step()

    return fastest(update)


def in_onnx_runtime(graph: Path, inputs: tuple[Any, ...]) -> float:
    if len(inputs[0]) == 1:
        return float(subprocess.check_output([graph.with_name("one-frame"), graph]))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options)
    feed = {session.get_inputs()[0].name: inputs[0].numpy()}
    return fastest(lambda: session.run(None, feed))


def seconds_of_each_peer(
    network: Classifier, frames: Any, graph: Path
) -> Iterator[tuple[str, float]]:
    with torch.no_grad():
        inputs = (frames, *network(frames)[1:]) if len(frames) == 1 else (frames,)
    yield "torch-fp32", in_pytorch(network, inputs)
    # ONNX has no LSTM with a projection.
    if not network.training and not getattr(network.lower, "proj_size", 0):
        torch.onnx.export(network, inputs, graph, dynamo=False)
        yield "onnxruntime-fp32", in_onnx_runtime(graph, inputs)
        quantize_dynamic(graph, graph)
        yield "onnxruntime-int8", in_onnx_runtime(graph, inputs)
    if "avx512_bf16" in Path("/proc/cpuinfo").read_text():
        yield "torch-bf16", in_pytorch(network.bfloat16(), tuple(x.bfloat16() for x in inputs))


def main(prefix: str) -> None:
    warnings.simplefilter("ignore")
    logging.disable()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        source = Path(__file__).with_name("one-frame.cc")
        paths = [f"-I{prefix}/include", f"-I{prefix}/include/onnxruntime", f"-L{prefix}/lib"]
        paths += [f"-I{prefix}/include/onnxruntime/core/session", f"-Wl,-rpath,{prefix}/lib"]
        build = ["c++", "-O2", "-o", f"{folder}/one-frame", str(source), *paths, "-lonnxruntime"]
        subprocess.run(build, check=True)
        for make, inputs, width, classes, workloads in NETWORKS:
            for name, (length, batch) in workloads.items():
                network = Classifier(make(), width, classes).train(name.endswith("-train"))
                frames = torch.randn(length, batch, inputs)
                for peer, seconds in seconds_of_each_peer(network, frames, Path(folder, "a.onnx")):
                    print(name, peer, round(length * batch / seconds), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
