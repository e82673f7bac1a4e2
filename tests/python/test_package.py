import gc
import threading
from pathlib import Path

import kaldiio
import linnet
import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_allclose, assert_array_equal

TYPES = ["bool", "uint8", "int8", "int32", "int64", "float16", "float32", "float64"]


@pytest.mark.parametrize("name", TYPES)
def test_arrays_cross_without_a_copy(name):
    array = np.arange(24).reshape(2, 3, 4).astype(name)[:, ::-1, ::2]
    tensor = linnet.from_dlpack(array)
    assert (tensor.dtype.name, tensor.shape, tensor.tolist()) == (name, array.shape, array.tolist())
    for back in (np.from_dlpack(tensor), tensor.numpy(), np.asarray(tensor)):
        assert np.shares_memory(back, array) and back.dtype == array.dtype
        assert_array_equal(back, array)
    tensor[1, 0] = 0
    assert not array[1, 0].any()
    assert not np.shares_memory(linnet.tensor(array).numpy(), array)


def test_no_command_runs_until_it_is_allowed():
    name = "echo '<Tanh> 1 1' |"
    with pytest.raises(linnet.Error, match="found the command"):
        linnet.load(name)
    linnet.set_allow_pipes(True)
    assert linnet.load(name).input_dim == 1
    linnet.set_allow_pipes(False)


def test_borrowed_memory_outlives_its_owner_and_keeps_its_protection():
    array = linnet.from_dlpack(np.arange(100_000.0))[5:].numpy()
    gc.collect()
    assert array[-1] == 99_999
    array.flags.writeable = False
    with pytest.raises(linnet.Error, match="read-only"):
        linnet.from_dlpack(array).copy_from(0)
    with pytest.raises(linnet.Error, match="another type"):
        linnet.from_dlpack(np.zeros(2, complex))


def test_operations_agree_with_numpy():
    random = np.random.default_rng(1)
    a, b = random.normal(size=(2, 3, 4)), random.normal(size=(3, 1))
    x, y = linnet.tensor(a), linnet.tensor(b)
    for function in (
        lambda p, q: (p + q) * 2 / (1.5 - q) - abs(p) ** 0.5,
        lambda p, q: p[..., None, 1:3].sum(1) + p[-1, ::-2].max(0).mean(),
        lambda p, q: (q[:, 0] @ p).argmax(-1),
        lambda p, q: ((p > q) == (p <= 0)).any(0),
    ):
        assert_allclose(function(x, y).numpy(), function(a, b))
    assert isinstance(a * y, linnet.Tensor)
    assert_allclose(linnet.einsum("bij,ik->jbk", [x, y]), np.einsum("bij,ik->jbk", a, b))
    halves = (random.normal(size=2000) * 10.0 ** random.integers(-9, 4, 2000)).astype("float32")
    assert_array_equal(linnet.tensor(halves).to(linnet.DType.float16), halves.astype("float16"))
    assert [row.shape for row in x] == [(3, 4), (3, 4)]
    with pytest.raises(IndexError):
        x[2]


def test_a_model_agrees_with_the_programs(run, samples):
    model = linnet.load(Path("final.nnet"))
    key, text = run("nnet-transcribe final.nnet hello.wav").rstrip().split(" ", 1)
    assert key == "hello" and text
    for audio in ("hello.wav", samples, samples / 32768, np.stack([samples, samples], 1)):
        assert model.transcribe(audio) == text
    run("echo 'u hello.wav' | wav-to-feats --model=final.nnet scp:- ark:feats")
    run("nnet-forward final.nnet ark:feats ark:out")
    features = model.features("hello.wav")
    assert_array_equal(features, dict(kaldiio.load_ark("feats"))["u"])
    assert_array_equal(features, linnet.features(samples, 8000, num_mel_bins=10, stack_frames=2))
    output = model.forward(features)
    assert_array_equal(output, dict(kaldiio.load_ark("out"))["u"])

    stream = model.stream()
    chunks = [stream.accept_audio(chunk) for chunk in np.array_split(samples, 17)]
    assert_allclose(np.concatenate([*chunks, stream.finish()]), output, atol=1e-5)
    assert stream.text == text
    assert_array_equal(stream.accept_features(features[:3]), output[:3])


def test_a_changed_parameter_reaches_the_output_and_the_file():
    model = linnet.Model.from_text("<LinearTransform> 1 2 [ 1 2 ]")
    assert model.forward([[1, 10]]).tolist() == [[21]]
    weights = model.parameters()["1.linearity"]
    with pytest.raises(ValueError, match="read-only"):
        weights.numpy()[0, 0] = 5
    with linnet.no_grad():
        weights[0, 0] = 5
    model.save("model", binary=False)
    assert model.forward([[1, 10]]).tolist() == linnet.load("model")([[1, 10]]).tolist() == [[25]]


def test_errors_become_exceptions(samples):
    model = linnet.load("final.nnet")
    for call, message in (
        (lambda: linnet.load("caf\udce9"), "No such file"),
        (lambda: linnet.load("final.nnet", precision="fp8"), "fp8"),
        (lambda: model.forward(np.zeros((2, 3))), "3 input columns"),
        (lambda: model.transcribe(samples.astype(float)), "32768"),
        (lambda: model.transcribe(samples.reshape(2, -1)), "channels"),
        (lambda: model.transcribe("final.nnet"), "expected audio"),
        (lambda: linnet.features("hello.wav", num_mel_bin=3), "num-mel-bins"),
    ):
        with pytest.raises(linnet.Error, match=message):
            call()


def test_the_gil_is_released(run):
    # The load waits on a pipe that only another Python thread can fill.
    run("mkfifo pipe")
    writer = threading.Timer(0.2, Path("pipe").write_text, ["<Tanh> 2 2"])
    writer.start()
    assert linnet.load("pipe").input_dim == 2
    writer.join()


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("matrix", np.arange(6, dtype="float32").reshape(2, 3) / 4),
        ("vector", np.array([0.5, -2], "float32")),
        ("ints", np.array([7, 0, 70000], "int32")),
    ],
)
def test_tables_agree_with_kaldiio(kind, value):
    with linnet.TableWriter("ark,scp:ours.ark,ours.scp") as table:
        table.write("a", value)
        table.write("b", value * 2)
    kaldiio.save_ark("theirs.ark", {"a": value, "b": value * 2}, scp="theirs.scp")
    assert Path("ours.ark").read_bytes() == Path("theirs.ark").read_bytes()
    assert_array_equal(kaldiio.load_scp("ours.scp")["b"], value * 2)
    for source in ("ark:theirs.ark", "scp:theirs.scp"):
        read = dict(linnet.TableReader(source, kind))
        assert list(read) == ["a", "b"] and read["a"].dtype == value.dtype
        assert_array_equal(read["b"], value * 2)


def test_a_failed_block_leaves_the_old_table():
    Path("old").write_text("kept")
    with pytest.raises(linnet.Error, match="one word"), linnet.TableWriter("ark:old") as table:
        table.write("two words", [1.0])
    assert Path("old").read_text() == "kept"


def test_safetensors_agree_with_their_own_library():
    arrays = {name: np.arange(6).reshape(3, 2).astype(name) for name in TYPES}
    linnet.save_safetensors(arrays, "ours")
    safetensors.numpy.save_file(arrays, "theirs")
    for read in (safetensors.numpy.load_file("ours"), linnet.load_safetensors("theirs")):
        for name, array in arrays.items():
            assert_array_equal(np.asarray(read[name]), array, strict=True)
