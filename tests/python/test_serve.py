"""nnet-serve on loopback, with the clients that people use."""

import asyncio
import http.client
import io
import json
import re
import shutil
import signal
import socket
import subprocess
import time
import wave
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import openai
import pytest
import soundfile
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import ClientConnection, connect
from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.event import Event, Eventable
from wyoming.info import Describe, Info
from wyoming.ping import Ping
from wyoming.tts import Synthesize
from wyoming.wake import Detect, Detection

TESTS = Path(__file__).resolve().parents[1]
PITCHES = TESTS / "support/pitches.nnet"
DECODER = TESTS / "stored/0.3-decoder"
HYBRID = TESTS / "stored/0.3-hybrid"
SPEECH = "....a.b. .b.a............ .b.."  # It says "ab ba", and after a pause "b".
UPLOADS = "/v1/audio/transcriptions"
FORM = {"Content-Type": "multipart/form-data; boundary=cut-here"}
# A frame classifier with one class, which it hears at 2200 Hz.
WAKE_MODEL = """<Nnet> <AffineTransform> 1 3 [ -1 -1 2 ] [ -14 ] <Sigmoid> 1 1 </Nnet>
<Frontend> <SampleFrequency> 8000 <NumMelBins> 3 <Dither> 0 <PreemphasisCoefficient> 0 </Frontend>
<Symbols> 1 whistle </Symbols>
"""

Run = Callable[..., str]


def pitches(pattern: str, rate: int = 8000) -> bytes:
    """As in tests/support/pitches.h, in 16-bit samples."""
    hertz = {"a": 440, "b": 1100, " ": 2200, ".": 0}
    angles = np.pi * np.arange(rate // 10) / rate
    tones = [8000 * np.sin(10 * angles) * np.sin(2 * hertz[each] * angles) for each in pattern]
    return np.concatenate(tones).round().astype("<i2").tobytes()


def wav(samples: bytes, rate: int = 8000) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, rate, 0, "NONE", ""))
        writer.writeframes(samples)
    return file.getvalue()


def form(audio: bytes) -> bytes:
    head = b'--cut-here\r\nContent-Disposition: form-data; name="file"\r\n\r\n'
    return head + audio + b"\r\n--cut-here--\r\n"


def chunks(samples: bytes, size: int) -> list[bytes]:
    return [samples[first : first + size] for first in range(0, len(samples), size)]


def wait_until(condition: Callable[[], Any]) -> None:
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int
    wyoming_port: int

    def client(self, key: str = "unused") -> openai.OpenAI:
        return openai.OpenAI(
            base_url=f"http://127.0.0.1:{self.port}/v1", api_key=key, max_retries=0
        )

    def transcribe(self, audio: bytes, model: str = "whisper-1", **options: Any) -> Any:
        with self.client() as client:
            return client.audio.transcriptions.create(file=("a", audio), model=model, **options)

    def connection(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)

    def get(self, path: str, **headers: str) -> http.client.HTTPResponse:
        connection = self.connection()
        connection.request("GET", path, headers={"Connection": "close", **headers})
        return connection.getresponse()

    def begin_upload(self, size: int) -> http.client.HTTPConnection:
        """Sends the headers alone."""
        connection = self.connection()
        connection.request("POST", UPLOADS, headers={**FORM, "Content-Length": str(size)})
        return connection

    def metric(self, name: str) -> float:
        lines = self.get("/metrics").read().decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))

    def websocket(self, query: str = "", **options: Any) -> ClientConnection:
        return connect(f"ws://127.0.0.1:{self.port}/{query}", proxy=None, **options)

    def wyoming(self, requests: list[Eventable], replies: int = 1) -> list[Event]:
        async def talk() -> list[Event]:
            async with AsyncTcpClient("127.0.0.1", self.wyoming_port) as client:
                for request in requests:
                    await client.write_event(request.event())
                return [await client.read_event() for _ in range(replies)]

        return asyncio.run(asyncio.wait_for(talk(), 30))


@contextmanager
def serving(*arguments: str | Path) -> Iterator[Server]:
    """Its messages go to the file log. It must end well on SIGTERM."""
    with open("log", "w") as log:
        command = ["nnet-serve", "--port=0", "--wyoming-port=0", *arguments]
        process = subprocess.Popen(command, stderr=log)

    def ports() -> list[str]:
        assert process.poll() is None, Path("log").read_text()
        return re.findall(r"Listening on \w+://127.0.0.1:(\d+)\n", Path("log").read_text())

    try:
        wait_until(lambda: len(ports()) == 2)
        yield Server(process, *map(int, ports()))
        process.terminate()
        assert process.wait(30) == 0
    finally:
        process.kill()


@pytest.fixture
def server() -> Iterator[Server]:
    with serving(PITCHES) as started:
        yield started


def ask(websocket: ClientConnection, message: bytes | dict[str, Any]) -> dict[str, Any]:
    websocket.send(message if isinstance(message, bytes) else json.dumps(message))
    return json.loads(websocket.recv(30))


def close_code(websocket: ClientConnection) -> int:
    with pytest.raises(ConnectionClosed) as closed:
        websocket.recv(30)
    return closed.value.rcvd.code


def audio_events(pattern: str) -> list[Eventable]:
    pieces = [AudioChunk(16000, 2, 1, each) for each in chunks(pitches(pattern, 16000), 2048)]
    return [AudioStart(16000, 2, 1), *pieces, AudioStop()]


def test_openai_formats_have_the_words_of_nnet_transcribe(server: Server, run: Run) -> None:
    audio = wav(pitches(SPEECH))
    Path("a.wav").write_bytes(audio)
    assert server.transcribe(audio, language="en", temperature=0).text == "ab ba b"
    assert server.transcribe(audio, response_format="text") == "ab ba b\n"
    assert server.transcribe(wav(b"")).text == ""
    for subtitles in ["srt", "vtt"]:
        want = run(f"nnet-transcribe --format={subtitles} {PITCHES} a.wav")
        assert server.transcribe(audio, response_format=subtitles) == want
    verbose = server.transcribe(
        audio, response_format="verbose_json", timestamp_granularities=["word", "segment"]
    )
    type(verbose).model_validate(verbose.to_dict())
    lines = map(json.loads, run(f"nnet-transcribe --format=json {PITCHES} a.wav").splitlines())
    want = [(line["word"], line["start"], line["end"]) for line in lines]
    assert [(word.word, word.start, word.end) for word in verbose.words] == want
    assert [segment.text for segment in verbose.segments] == [" ab ba", " b"]
    assert verbose.duration == len(SPEECH) / 10


def test_long_compressed_and_chunked_uploads(server: Server) -> None:
    assert server.transcribe(wav(pitches("a.b. ." * 150))).text.split() == ["ab"] * 150

    for extension in ["flac", "ogg"]:
        soundfile.write(f"a.{extension}", np.frombuffer(pitches(SPEECH, 44100), "<i2"), 44100)
        assert server.transcribe(Path(f"a.{extension}").read_bytes()).text == "ab ba b"
    connection = server.connection()
    for _ in range(2):
        connection.request("POST", UPLOADS, iter(chunks(form(wav(pitches(SPEECH))), 999)), FORM)
        assert json.load(connection.getresponse()) == {"text": "ab ba b"}


def test_models_go_by_name_and_names_stay_text() -> None:
    Path('b"a.nnet').write_text(PITCHES.read_text().replace("<space> a b", "<space> b a"))
    with serving(PITCHES, 'b"a.nnet') as server, server.client() as client:
        assert [model.id for model in client.models.list()] == ["pitches", 'b"a']
        assert client.models.retrieve('b"a').id == 'b"a'
        for name, text in [('b"a', "ba"), ("whisper-1", "ab"), ('./b"a.nnet', "ab")]:
            assert server.transcribe(wav(pitches("a.b.")), model=name).text == text
        assert server.metric(r'linnet_audio_seconds_total{model="b\"a"}') == 0.4


def test_search_options_hold_for_every_protocol() -> None:
    Path("words").write_text("abb\n")
    with serving("--words=words", PITCHES) as server, server.websocket() as websocket:
        assert server.transcribe(wav(pitches("a.bb."))).text == "abb"
        assert server.wyoming(audio_events("a.bb."))[0].data["text"] == "abb"
        ask(websocket, pitches("a.bb."))
        assert ask(websocket, {"eof": 1})["text"] == "abb"


def test_a_hybrid_model_takes_an_upload_as_it_takes_a_file(run: Run) -> None:
    arguments = [f"--graph={HYBRID}/graph", str(HYBRID / "model.nnet")]
    audio = HYBRID / "data/soft-1.wav"
    want = run(f"nnet-transcribe --format=srt {' '.join(arguments)} {audio}")
    with serving(*arguments) as server:
        assert server.transcribe(audio.read_bytes(), response_format="srt") == want


def test_each_request_has_its_own_language_prompt_and_task(run: Run) -> None:
    """This model's text hardly depends on them, but its confidence does."""
    shutil.copy(DECODER / "model.nnet", "model.nnet")
    audio = (DECODER / "audio.wav").read_bytes()

    def transcribed(flag: str) -> list[tuple[str, float]]:
        lines = run(f"nnet-transcribe --format=json {flag} model.nnet {DECODER}/audio.wav")
        return [(word["word"], word["confidence"]) for word in map(json.loads, lines.splitlines())]

    def served(endpoint: Any, **choices: str) -> list[tuple[str, float]]:
        answer = endpoint.create(
            file=("a", audio),
            model="any",
            response_format="verbose_json",
            extra_body={"timestamp_granularities": ["word"]},
            **choices,
        )
        return [(word["word"], word["probability"]) for word in answer.to_dict()["words"]]

    flags = ["--language=en", "--language=de", "--prompt=ab", "--translate"]
    wants = [transcribed(flag) for flag in flags]
    assert len(set(map(tuple, wants))) == len(flags)
    with serving("model.nnet") as server, server.client() as client, ThreadPoolExecutor(12) as pool:
        Path("model.nnet").unlink()  # It must not be read again.
        requests = [
            partial(served, client.audio.transcriptions, language="en"),
            partial(served, client.audio.transcriptions, language="de-AT"),
            partial(served, client.audio.transcriptions, prompt="ab"),
            partial(served, client.audio.translations),
        ]
        assert list(pool.map(lambda request: request(), requests * 6)) == wants * 6
        with pytest.raises(openai.BadRequestError, match="expected one of de en"):
            server.transcribe(audio, language="xx")
        [reply] = server.wyoming([Transcribe(language="de-AT"), *audio_events("ab")])
        assert Transcript.from_event(reply).language == "de"


def test_concurrent_requests_are_batched_and_get_their_own_words(samples: Any) -> None:
    """The model is recurrent and untrained, so that any mixing of streams changes its text."""
    random = np.random.default_rng(1)
    recordings = [
        wav(np.tile(np.roll(samples, random.integers(8000)), 10 + index).tobytes())
        for index in range(24)
    ]
    with serving("--num-threads=1", "final.nnet") as server:
        alone = [server.transcribe(each).text for each in recordings]
        assert len(set(alone)) == len(recordings)
        uploads = [server.begin_upload(len(form(each))) for each in recordings]
        for connection, audio in zip(uploads, recordings, strict=True):
            connection.send(form(audio)[:-1])
        for connection in uploads:
            connection.send(b"\n")
        assert [json.load(each.getresponse())["text"] for each in uploads] == alone
        assert server.metric("linnet_batches_total") < server.metric("linnet_chunks_total")


@pytest.mark.parametrize(
    ("options", "field", "words"),
    [
        ({"temperature": 0.5}, "temperature", "does not sample"),
        ({"stream": True}, "stream", "WebSocket"),
        ({"include": ["logprobs"]}, "include", "does not support"),
        ({"response_format": "diarized_json"}, "response_format", "diarized_json"),
        ({"timestamp_granularities": ["word"]}, "timestamp_granularities", "verbose_json"),
        ({"prompt": "ab"}, None, "takes no prompt"),
        ({"audio": b"/etc/passwd"}, "file", "expected audio"),
        ({"audio": b""}, "file", "empty"),
        ({"audio": wav(b"ab", rate=100)}, "file", "sample rate of 100"),
    ],
)
def test_what_is_lacking_or_wrong_is_refused_by_name(
    server: Server, options: dict[str, Any], field: str | None, words: str
) -> None:
    with pytest.raises(openai.BadRequestError, match=words) as refused:
        server.transcribe(**{"audio": wav(pitches("a")), **options})
    assert (refused.value.param, refused.value.type) == (field, "invalid_request_error")


def test_vosk_answers_each_chunk_with_a_partial_or_a_result(server: Server) -> None:
    with server.websocket() as websocket:
        websocket.send('{"config": {"sample_rate": 16000.0, "max_alternatives": 0}}')
        replies = [ask(websocket, each) for each in chunks(pitches(SPEECH, 16000), 3201)]
        replies.append(ask(websocket, {"reset": 1}))
        assert {"partial": "ab"} in replies
        assert [reply["text"] for reply in replies if "text" in reply] == ["ab ba", "b"]
        ask(websocket, pitches("a.", 16000))
        [word] = ask(websocket, {"eof": 1})["result"]
        assert (word["word"], word["start"]) == ("a", pytest.approx(len(SPEECH) / 10, abs=0.05))
        assert close_code(websocket) == 1000


@pytest.mark.parametrize(
    ("message", "words"),
    [({"config": {"phrase_list": ["ab"]}}, "phrase_list"), ({"other": 1}, "expected config")],
)
def test_vosk_refuses_by_name(server: Server, message: dict[str, Any], words: str) -> None:
    with server.websocket() as websocket:
        assert words in ask(websocket, message)["error"]
        assert close_code(websocket) == 1008


def test_wyoming_transcribes_and_hears_wake_words() -> None:
    Path("wake.nnet").write_text(WAKE_MODEL)
    with serving("wake.nnet", PITCHES) as server:
        described, pong = server.wyoming([Describe(), Ping("é")], replies=2)
        info = Info.from_event(described)
        assert [(each.name, each.languages) for each in info.asr[0].models] == [("pitches", ["en"])]
        assert [each.name for each in info.wake[0].models] == ["whistle"]
        assert (pong.type, pong.data) == ("pong", {"text": "é"})
        requests = [Transcribe(), *audio_events(SPEECH), Transcribe(), *audio_events("b.a.")]
        texts = [Transcript.from_event(each).text for each in server.wyoming(requests, replies=2)]
        assert texts == ["ab ba b", "ba"]
        # A detection does not wait for the audio's end.
        [reply] = server.wyoming([Detect(["whistle"]), *audio_events("..a..... " + "." * 20)[:-1]])
        detection = Detection.from_event(reply)
        assert (detection.name, detection.timestamp) == ("whistle", pytest.approx(850, abs=100))
        assert server.wyoming([Detect(), *audio_events("..a.a..")])[0].type == "not-detected"
        for request, words in [(Detect(["alexa"]), "alexa"), (Synthesize("a"), "synthesize")]:
            [error] = server.wyoming([request])
            assert error.type == "error" and words in error.data["text"]


def test_wyoming_hears_only_the_keywords_that_are_asked_for() -> None:
    with serving("--keywords=ab,ba", PITCHES) as server:
        replies = server.wyoming([Detect(["ba"]), *audio_events(SPEECH), Ping()], replies=2)
        assert [(each.type, each.data.get("name")) for each in replies] == [
            ("detection", "ba"),
            ("pong", None),
        ]


def test_pages_of_other_origins_cannot_use_it(server: Server) -> None:
    assert b"<title>Linnet</title>" in server.get("/").read()
    assert server.get("/v1/models", Origin=f"http://127.0.0.1:{server.port}").status == 200
    assert server.get("/v1/models", Origin="http://other.test").status == 403
    assert server.get("/v1/models", Host=f"rebound.test:{server.port}").status == 403
    with pytest.raises(InvalidStatus, match="403"):
        server.websocket(origin="http://other.test").__enter__()
    with socket.create_connection(("127.0.0.1", server.wyoming_port), 30) as posted:
        posted.sendall(b'POST / HTTP/1.1\r\n\r\n{"type": "describe"}\n')
        answer = posted.makefile("rb").read()
        assert b"error" in answer and b"pitches" not in answer


def test_a_key_guards_all_but_the_page_and_the_health_check(run: Run) -> None:
    assert "needs an API key" in run("nnet-serve --host=0.0.0.0 no-model", fails=True)
    assert "expected an API key" in run("LINNET_API_KEY= nnet-serve no-model", fails=True)
    Path("key").write_text("se&cret\n")
    with serving("--api-key-file=key", PITCHES) as server:
        with server.client("se&cret") as client:
            assert client.models.list().data
        with pytest.raises(openai.AuthenticationError):
            server.transcribe(wav(pitches("a" * 2000)))
        statuses = [server.get(path).status for path in ["/", "/health", "/metrics"]]
        assert statuses == [200, 200, 401]
        with pytest.raises(InvalidStatus, match="401"):
            server.websocket("?key=se").__enter__()
        with server.websocket("?key=se%26cret") as websocket:
            assert ask(websocket, {"eof": 1}) == {"text": ""}


def test_size_and_duration_have_limits() -> None:
    with serving("--max-upload-mb=1", "--max-seconds=2", PITCHES) as server:
        assert server.begin_upload(2**20 + 1).getresponse().status == 413
        chunked = server.connection()
        chunked.request("POST", UPLOADS, iter([bytes(2**16)] * 100), FORM)
        assert chunked.getresponse().status == 413
        assert server.get("/", Cookie="a" * 20000).status == 413
        with pytest.raises(openai.APIStatusError, match=r"413.*over 2 s"):
            server.transcribe(wav(pitches("a" * 21)))
        assert server.wyoming(audio_events("a" * 21))[0].data["code"] == "too_large"
        assert server.metric("linnet_audio_seconds_total") == 0
        assert server.transcribe(wav(pitches("a" + "." * 19))).text == "a"
        with server.websocket() as websocket:
            websocket.send(bytes(2**22 + 2))
            assert close_code(websocket) == 1009


def test_requests_and_connections_have_limits() -> None:
    with serving("--max-requests=1", "--max-connections=8", PITCHES) as server:
        with server.websocket():
            with pytest.raises(openai.RateLimitError, match="1 requests"):
                server.transcribe(wav(pitches("a")))
            assert server.get("/health").status == 200
        wait_until(lambda: server.metric("linnet_connections") == 1)
        assert server.transcribe(wav(pitches("a"))).text == "a"
        with ExitStack() as held:
            for _ in range(16):
                held.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            wait_until(lambda: server.get("/health").status == 429)
        wait_until(lambda: server.get("/health").status == 200)


def test_silent_and_dripping_clients_are_dropped() -> None:
    with serving("--idle-seconds=1", PITCHES) as server, server.websocket() as websocket:
        ask(websocket, pitches("a.b."))
        dripping = server.begin_upload(10000)
        wait_until(
            lambda: dripping.send(b"-") or server.metric('linnet_requests_total{protocol="o')
        )
        assert dripping.getresponse().status == 408
        assert json.loads(websocket.recv(30))["text"] == "ab"
        assert "no data" in json.loads(websocket.recv(30))["error"]


def test_a_client_that_leaves_stops_its_work(samples: Any) -> None:
    body = form(wav(np.tile(samples, 3000).tobytes()))
    with serving("final.nnet") as server:
        upload = server.begin_upload(len(body))
        upload.send(body)
        wait_until(lambda: server.metric("linnet_audio_seconds_total"))
        upload.close()
        wait_until(lambda: server.metric('linnet_requests_total{protocol="openai",status="499"}'))
        assert server.metric("linnet_audio_seconds_total") < 3000
        assert server.metric("linnet_requests_under_way") == 0
        assert server.metric("linnet_upload_bytes") == 0


def test_sigterm_finishes_what_is_under_way_and_no_text_is_logged() -> None:
    body = form(wav(pitches("a.b.b.a.b.")))
    with serving("--verbose=3", PITCHES) as server, server.websocket() as websocket:
        idle = socket.create_connection(("127.0.0.1", server.port), 30)
        upload = server.begin_upload(len(body))
        ask(websocket, pitches("a.b.b.a.b."))
        wait_until(lambda: server.metric("linnet_requests_under_way") == 2)
        server.process.send_signal(signal.SIGTERM)
        assert idle.recv(1) == b""
        idle.close()
        with pytest.raises(ConnectionRefusedError):
            server.get("/health")
        upload.send(body)
        assert json.load(upload.getresponse()) == {"text": "abbab"}
        assert json.loads(websocket.recv(30))["text"] == "abbab"
        assert "stopping" in json.loads(websocket.recv(30))["error"]
        assert close_code(websocket) == 1001
        assert server.process.wait(30) == 0
    assert "status 200" in Path("log").read_text()
    assert "abbab" not in Path("log").read_text()
