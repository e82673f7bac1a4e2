"""nnet-bench's workloads in PyTorch and ONNX Runtime."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from contest import MissingError
from torch import nn
from worker import THREADS, Job

torch.set_num_threads(THREADS)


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


def network_and_inputs(name: str) -> tuple[Classifier, tuple[Any, ...]]:
    make, inputs, width, classes, workloads = next(each for each in NETWORKS if name in each[-1])
    network = Classifier(make(), width, classes).train(name.endswith("-train"))
    frames = torch.randn(*workloads[name], inputs)
    with torch.no_grad():
        return network, (frames, *network(frames)[1:]) if len(frames) == 1 else (frames,)


def pytorch(name: str, precision: str) -> Job:
    has_bf16 = "avx512_bf16" in Path("/proc/cpuinfo").read_text()
    if precision == "int8" or (precision == "bf16" and not has_bf16):
        raise MissingError(f"it gains nothing by {precision} here")
    network, inputs = network_and_inputs(name)
    if precision == "bf16":
        network, inputs = network.bfloat16(), tuple(each.bfloat16() for each in inputs)
    if not network.training:
        forward: Job = torch.inference_mode()(lambda: network(*inputs))
        return forward
    optimizer = torch.optim.SGD(network.parameters(), lr=1e-3, momentum=0.9, fused=True)
    targets = torch.randint(network.output.out_features, inputs[0].shape[:2]).flatten()

    def update() -> None:
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(*inputs)[0].flatten(0, 1), targets).backward()
        optimizer.step()

    return update


def onnx_runtime(name: str, precision: str) -> Job:
    from onnx_runtime import seconds_from_cpp, session_of
    from onnxruntime.quantization import quantize_dynamic

    if name.endswith("-train") or name.startswith("lstmp"):
        raise MissingError("it does not train, and has no LSTM with a projection")
    network, inputs = network_and_inputs(name)
    graph = Path(f"scratch-{precision}.onnx")
    torch.onnx.export(network, inputs, graph, dynamo=False)
    if precision == "int8":
        quantize_dynamic(graph, graph)
    if len(inputs[0]) == 1:
        graph = graph.rename(f"{name}-{precision}.onnx")
        return lambda: seconds_from_cpp(graph, *(each.shape for each in inputs))
    session = session_of(graph)
    feed = {session.get_inputs()[0].name: inputs[0].numpy()}
    return lambda: session.run(None, feed)
