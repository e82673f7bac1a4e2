"""An imported graph can be trained as it is."""

import re
from pathlib import Path

import kaldiio
import numpy as np
from onnx_support import (
    TANH,
    markers,
    model_text,
    noise,
    normal,
    number,
    step,
    write_graph,
    write_wav,
)


def write_frame_targets(classes):
    Path("data").mkdir()
    features = {f"u{index}": noise(20 + index, 4) for index in range(8)}
    kaldiio.save_ark("data/feats.ark", features, scp="data/feats.scp")
    targets = {key: np.int32(abs(frames[:, 0]) * 3) % classes for key, frames in features.items()}
    kaldiio.save_ark("data/targets.ark", targets)


def component_text(run, model, marker):
    return re.findall(f"<{marker}>.*?<!EndOfComponent>", model_text(run, model), re.S)


def test_constants_and_masks_stay_as_they_are(run):
    steps = [
        step("MatMul", None, normal(4, 4)),
        step("Mul", None, np.float32([1, 0, 1, 1])),
        step("Abs"),
        step("Add", None, number(1)),
        step("Log"),
        step("MatMul", None, normal(4, 3)),
        step("Add", None, number(0.5)),
        TANH,
        step("Mul", None, normal(3)),
    ]
    write_graph(steps)
    write_frame_targets(3)
    run("nnet-import model.onnx model.nnet; nnet-train --epochs=2 model.nnet data exp")

    def changed(marker):
        before, after = (component_text(run, m, marker) for m in ("model.nnet", "exp/final.nnet"))
        return [old != new for old, new in zip(before, after, strict=True)]

    assert changed("AddShift") == [False, False]
    assert changed("Rescale") == [False, True]
    assert changed("LinearTransform") == [True, True]


def test_a_detector_with_one_output_learns_numbered_classes(run):
    write_graph([step("MatMul", None, normal(4, 1)), step("Add", None, normal(1)), step("Sigmoid")])
    write_frame_targets(2)
    run("nnet-import model.onnx model.nnet; nnet-train --epochs=2 model.nnet data exp")
    assert markers(run, "exp/final.nnet") == ["AffineTransform", "Sigmoid"]


def test_a_detector_with_one_output_learns_a_label(run):
    write_graph([step("Abs"), step("MatMul", None, normal(160, 1)), step("Sigmoid")], (1, 160))
    Path("data").mkdir()
    for index in range(8):
        write_wav(f"data/u{index}.wav", (3000 * noise(8000 + index)).astype("int16"))
        Path(f"data/u{index}.txt").write_text("0.1\t0.3\tcough\n")
    run("nnet-import --hop=160 model.onnx model.nnet; nnet-train --epochs=2 model.nnet data exp")
    assert markers(run, "exp/final.nnet") == markers(run)
    assert re.search(r"<Symbols> 1\s+cough", model_text(run, "exp/final.nnet"))
