"""A refusal suggests a flag only if it was not given and would help."""

import numpy as np
import pytest
from onnx import TensorProto
from onnx_support import (
    FRAME_COUNT,
    TANH,
    TIME_FIRST,
    normal,
    number,
    port,
    recurrent,
    refusal,
    step,
    subgraph,
    write_graph,
)

STATE = port("state", [1, 3])


def peak_floor(*after, **reduction):
    return [
        step("ReduceMax", **reduction),
        step("Sub", None, number(2)),
        step("Max", "x", None),
        *after,
    ]


def test_a_flag_that_was_given_is_not_suggested(run):
    write_graph(recurrent("RNN", 1))
    assert "--" not in refusal(run, "--time-axis=1")


def test_an_axis_is_suggested_once_it_has_been_found_to_work(run):
    write_graph([step("Conv", None, normal(3, 4, 3)), TIME_FIRST], (1, 4, 20))
    assert "--time-axis=2" in refusal(run)
    run("nnet-import --time-axis=2 model.onnx model.nnet")


@pytest.mark.parametrize(
    ("steps", "flags", "helps"),
    [
        (peak_floor(TANH), "", True),
        (peak_floor(step("Erf")), "", False),
        (peak_floor(TANH, axes=[0]), "", False),
        (peak_floor(TANH, axes=[0]), "--drop-peak-floor", False),
    ],
)
def test_dropping_a_floor_is_suggested_only_if_that_is_enough(run, steps, flags, helps):
    write_graph(steps, ("frames", 1, 4))
    assert ("--drop-peak-floor" in refusal(run, flags)) == helps


def test_no_flag_is_suggested_for_an_operation_that_linnet_lacks(run):
    write_graph([step("Acos")], ("batch", "samples"), inputs=[STATE])
    message = refusal(run)
    assert "(Acos)" in message
    assert "--" not in message


def test_no_value_is_suggested_for_a_branch_on_the_length(run):
    branches = {f"{name}_branch": subgraph(name, [step("Tanh", "x")]) for name in ("then", "else")}
    write_graph(
        [*FRAME_COUNT, step("Greater", None, np.array(99)), step("If", **branches)],
        ("frames", 1, 4),
    )
    assert "--" not in refusal(run)


def test_an_input_that_needs_a_value_is_named_in_the_flag(run):
    write_graph([TANH], inputs=[port("keep", ["frames", "batch"], TensorProto.BOOL)])
    assert "--set=keep=1" in refusal(run)


def test_an_input_that_leaves_its_width_open_asks_for_its_shape(run):
    write_graph([step("Conv", None, normal(3, 5, 1))], ("batch", "width", "frames"))
    assert "--shape" in refusal(run, "--time-axis=2")
    assert "3 axes" in refusal(run, "--shape=1,5")
    assert "input-dim 5" in run("nnet-import --shape=1,5,0 model.onnx - | nnet-info -")
