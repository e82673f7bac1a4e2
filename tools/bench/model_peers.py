"""Published models in other runtimes. Each decodes greedily in English, with no second tries."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from samples import RATE, audio_of, require_transcripts
from worker import THREADS, Job

CONVERTED = Path("peers")


def transcriber(audio: str, transcribe: Callable[[Any], str]) -> Job:
    recordings = audio_of(audio)
    transcribe(recordings[0][: 3 * RATE])  # Their first call prepares things.
    return lambda: require_transcripts(audio, [transcribe(samples) for samples in recordings])


def openvino(model: str, precision: str, audio: str) -> Job:
    import openvino_genai

    folder = CONVERTED / f"{model}.openvino-{precision}"
    if not folder.exists():
        export = [str(Path(sys.executable).with_name("optimum-cli")), "export", "openvino"]
        options = ["--task=automatic-speech-recognition-with-past", f"--weight-format={precision}"]
        subprocess.run([*export, f"--model=makers/{model}", *options, folder], check=True)
    pipeline = openvino_genai.WhisperPipeline(folder, "CPU", INFERENCE_NUM_THREADS=THREADS)
    options_of_call = {"language": "<|en|>", "return_timestamps": audio == "long"}
    return transcriber(audio, lambda samples: str(pipeline.generate(samples, **options_of_call)))


def convert_for_ctranslate2(model: str, folder: str = "scratch.ct2") -> Job:
    from ctranslate2.converters import TransformersConverter

    converter = TransformersConverter(f"makers/{model}", copy_files=["tokenizer.json"])
    return lambda: converter.convert(folder, quantization="int8", force=True)


def load_ctranslate2(model: str) -> Callable[[], Any]:
    from faster_whisper import WhisperModel

    folder = CONVERTED / f"{model}.ct2"
    if not folder.exists():
        convert_for_ctranslate2(model, str(folder))()
    return lambda: WhisperModel(str(folder), "cpu", compute_type="int8", cpu_threads=THREADS)


def faster_whisper(model: str, audio: str) -> Job:
    whisper = load_ctranslate2(model)()
    options = {"language": "en", "beam_size": 1, "temperature": 0.0}
    options |= {"without_timestamps": audio != "long", "condition_on_previous_text": False}
    return transcriber(
        audio,
        lambda samples: "".join(each.text for each in whisper.transcribe(samples, **options)[0]),
    )


def export_ctc_model(model: str, graph: Path) -> None:
    import torch
    from transformers import AutoModelForCTC

    class AsProduct(torch.nn.Module):  # type: ignore[misc]
        """A convolution over single frames, in the form that ONNX Runtime is fast at in int8."""

        def __init__(self, convolution: Any) -> None:
            super().__init__()
            self.linear = torch.nn.Linear(convolution.in_channels, convolution.out_channels)
            self.linear.weight.data = convolution.weight.data.squeeze(2)
            self.linear.bias = convolution.bias

        def forward(self, channels_by_frames: Any) -> Any:
            return self.linear(channels_by_frames.transpose(1, 2)).transpose(1, 2)

    network = AutoModelForCTC.from_pretrained(
        f"makers/{model}", dtype=torch.float32, attn_implementation="eager"
    )
    for name, module in list(network.named_modules()):
        if isinstance(module, torch.nn.Conv1d) and module.kernel_size == (1,):
            network.set_submodule(name, AsProduct(module))
    example = torch.zeros(1, RATE) if model == "wav2vec2" else torch.zeros(1, 300, 80)
    names = {"input_names": ["input"], "dynamic_axes": {"input": {1: "length"}}}
    torch.onnx.export(network, (example,), str(graph), dynamo=False, **names)


def graph_of(model: str, precision: str) -> Path:
    from onnxruntime.quantization import quantize_dynamic

    graph = CONVERTED / f"{model}.onnx-{precision}/model.onnx"
    if graph.exists():
        return graph
    graph.parent.mkdir(parents=True, exist_ok=True)
    if precision == "fp32":
        export_ctc_model(model, graph)
    else:
        # Its convolutions are slower in int8 than in fp32.
        options = {"op_types_to_quantize": ["MatMul"], "use_external_data_format": True}
        quantize_dynamic(graph_of(model, "fp32"), graph, **options)
    return graph


def load_graph(model: str) -> Callable[[], Any]:
    from onnx_runtime import session_of

    silero = Path("makers/silero-vad/silero_vad_16k_op15.onnx")
    graph = silero if model == "silero-vad" else graph_of(model, "int8")
    return lambda: session_of(graph)


def ctc_graph(model: str, precision: str, audio: str) -> Job:
    from onnx_runtime import session_of
    from transformers import AutoProcessor

    session = session_of(graph_of(model, precision))
    processor = AutoProcessor.from_pretrained(f"makers/{model}")

    def transcribe(samples: Any) -> str:
        made = processor.feature_extractor(samples, sampling_rate=RATE, return_tensors="np")
        features = made["input_values" if model == "wav2vec2" else "input_features"]
        best = session.run(None, {session.get_inputs()[0].name: features})[0].argmax(-1)
        return str(processor.batch_decode(best, skip_special_tokens=True)[0])

    return transcriber(audio, transcribe)


# The detectors make the calls that their makers' code makes, from C++, for `length` samples that
# come in chunks of `chunk`. The work around the graphs is left out, such as FireRedVAD's features.


def calls(count: int, graph: str, *shapes: tuple[int, ...]) -> float:
    from onnx_runtime import seconds_from_cpp

    return count * seconds_from_cpp(f"makers/{graph}.onnx", *shapes)


def silero_vad(chunk: int, length: int) -> Job:
    if chunk < length:
        live = "silero-vad/silero_vad_16k_op15"
        return lambda: calls(length // chunk, live, (1, 576), (2, 1, 128))
    shapes = (length // 512, 576), (1, 1, 128), (1, 1, 128)
    return lambda: calls(1, "silero-vad/silero_vad_16k_sequence", *shapes)


def firered_vad(chunk: int, length: int) -> Job:
    graph = "firered-vad/fireredvad_stream_vad_with_cache"
    return lambda: calls(length // chunk, graph, (1, chunk // 160, 80), (8, 1, 128, 19))


def openwakeword(chunk: int, length: int) -> Job:
    return lambda: (
        calls(length // chunk, "openwakeword/melspectrogram", (1, chunk + 480))
        + calls(length // 1280, "openwakeword/embedding_model", (1, 76, 32, 1))
        + calls(length // 1280, "openwakeword/alexa_v0.1", (1, 16, 96))
    )
