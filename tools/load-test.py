#!/usr/bin/env python3
"""Starts nnet-serve on loopback, and measures it under load.

    load-test.py speed  [--seconds=S] PROGRAM MODEL AUDIO...
    load-test.py memory [--requests=N] PROGRAM MODEL AUDIO...

speed gives the throughput and the latencies of 1, 8 and 64 clients, each of which uploads again as
soon as it has its answer. memory sends a mixture of good, cut, slow and damaged requests over all
three protocols. Both fail if a good request gets other words than it got alone.
"""

import argparse
import http.client
import json
import math
import random
import re
import socket
import struct
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

PATIENCE_SECONDS = 600
IDLE_SECONDS = 2  # The server's, in the test of memory.
WEBSOCKET_HEAD = (
    b"GET / HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: upgrade\r\n"
    b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
)


@dataclass
class Server:
    pid: int
    port: int
    wyoming_port: int

    def status_number(self, name: str) -> int:
        """From /proc: VmRSS and VmHWM are in KiB."""
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(name + ":"))

    def cpu_seconds(self) -> float:
        user, system = Path(f"/proc/{self.pid}/stat").read_text().split()[13:15]
        return (int(user) + int(system)) / 100

    def metric(self, name: str) -> float:
        with connect(self.port) as connection:
            connection.sendall(b"GET /metrics HTTP/1.1\r\nHost: localhost\r\n\r\n")
            lines = read_response(connection)[1].decode().splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(name))


@contextmanager
def serving(program: str, *arguments: str) -> Iterator[Server]:
    with tempfile.NamedTemporaryFile() as log:
        command = [program, "--port=0", "--wyoming-port=0", *arguments]
        process = subprocess.Popen(command, stderr=log)
        try:
            ports: list[bytes] = []
            while len(ports) < 2:
                time.sleep(0.05)
                messages = Path(log.name).read_bytes()
                assert process.poll() is None, messages
                ports = re.findall(rb"Listening on \S+:(\d+)\n", messages)
            yield Server(process.pid, *map(int, ports))
            process.terminate()
            assert process.wait(PATIENCE_SECONDS) == 0
        finally:
            process.kill()


def connect(port: int) -> socket.socket:
    return socket.create_connection(("127.0.0.1", port), PATIENCE_SECONDS)


def upload_bytes(audio: bytes) -> bytes:
    part = b"--cut-here\r\nContent-Disposition: form-data; name=%s\r\n\r\n%s\r\n"
    body = part % (b"file", audio) + part % (b"response_format", b"verbose_json") + b"--cut-here--"
    return (
        b"POST /v1/audio/transcriptions HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n"
        b"Content-Type: multipart/form-data; boundary=cut-here\r\n\r\n%s" % (len(body), body)
    )


def read_response(connection: socket.socket) -> tuple[int, bytes]:
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, response.read()


@dataclass
class Clip:
    """An upload, and the answer that it got alone."""

    audio: bytes
    answer: bytes
    seconds: float

    @staticmethod
    def read(path: Path, server: Server) -> "Clip":
        audio = path.read_bytes()
        with connect(server.port) as connection:
            connection.sendall(upload_bytes(audio))
            status, answer = read_response(connection)
        assert status == 200, answer
        return Clip(audio, answer, json.loads(answer)["duration"])

    def check_answer(self, connection: socket.socket) -> None:
        got = read_response(connection)
        assert got == (200, self.answer), (got, self.answer)


def measure_speed(server: Server, clips: list[Clip], clients: int, seconds: float) -> str:
    """A row of the table. The requests that are under way at the end count too."""

    def keep_uploading(client: int) -> list[tuple[float, float]]:
        done: list[tuple[float, float]] = []
        with connect(server.port) as connection:
            while (sent := time.monotonic()) < start + seconds:
                clip = clips[(client + len(done)) % len(clips)]
                connection.sendall(upload_bytes(clip.audio))
                clip.check_answer(connection)
                done.append((time.monotonic() - sent, clip.seconds))
        return done

    chunks, batches = server.metric("linnet_chunks_total"), server.metric("linnet_batches_total")
    cpu_before = server.cpu_seconds()
    start = time.monotonic()
    with ThreadPoolExecutor(clients) as pool:
        requests = [each for done in pool.map(keep_uploading, range(clients)) for each in done]
    wall = time.monotonic() - start
    latencies = sorted(latency for latency, _ in requests)
    batch_size = (server.metric("linnet_chunks_total") - chunks) / (
        server.metric("linnet_batches_total") - batches
    )
    cells = [
        clients,
        len(requests),
        f"{len(requests) / wall:.1f}",
        f"{sum(audio for _, audio in requests) / wall:.0f}",
        *(f"{latencies[math.ceil(share * len(latencies)) - 1]:.3g} s" for share in (0.5, 0.99)),
        f"{batch_size:.1f}",
        f"{(server.cpu_seconds() - cpu_before) / wall:.1f}",
        f"{server.status_number('VmHWM') / 1024:.0f} MiB",
    ]
    return "| " + " | ".join(map(str, cells)) + " |"


def websocket_frame(payload: bytes, is_text: bool = False) -> bytes:
    """Of under 64 KiB, with a mask of zeros."""
    size = len(payload)
    length = bytes([0x80 | size]) if size < 126 else struct.pack(">BH", 0x80 | 126, size)
    return bytes([0x81 if is_text else 0x82]) + length + bytes(4) + payload


def wyoming_event(kind: str, payload: bytes = b"") -> bytes:
    data = {"rate": 8000, "width": 2, "channels": 1}
    line = json.dumps({"type": kind, "data": data, "payload_length": len(payload)})
    return line.encode() + b"\n" + payload


def read_until(connection: socket.socket, wanted: bytes) -> None:
    received = b""
    while wanted not in received:
        more = connection.recv(1 << 16)
        assert more, received
        received += more


class Visitor:
    """One connection, which behaves in one way over one protocol."""

    def __init__(self, server: Server, clip: Clip, seed: int) -> None:
        self.server, self.clip, self.random = server, clip, random.Random(seed)
        self.protocol = self.random.choices(["openai", "vosk", "wyoming"], [3, 1, 1])[0]

    def visit(self) -> str:
        ways: dict[Callable[[socket.socket, bytes], None], float] = {
            self.good: 60,
            self.cut: 15,
            self.damaged: 15,
            self.slow: 9,
            self.stalled: 1,
        }
        [way] = self.random.choices(list(ways), list(ways.values()))
        port = self.server.wyoming_port if self.protocol == "wyoming" else self.server.port
        with connect(port) as connection:
            if self.protocol == "vosk":
                connection.sendall(WEBSOCKET_HEAD)
                read_until(connection, b"\r\n\r\n")
            way(connection, self.request())
        return way.__name__

    def request(self) -> bytes:
        """The streams take the file's bytes for samples, as some of Vosk's own examples do."""
        pieces = [self.clip.audio[first : first + 8000] for first in range(0, 32000, 8000)]
        if self.protocol == "vosk":
            return b"".join(map(websocket_frame, pieces)) + websocket_frame(b'{"eof":1}', True)
        if self.protocol == "wyoming":
            chunks = b"".join(wyoming_event("audio-chunk", piece) for piece in pieces)
            return wyoming_event("transcribe") + chunks + wyoming_event("audio-stop")
        return upload_bytes(self.clip.audio)

    def good(self, connection: socket.socket, request: bytes) -> None:
        connection.sendall(request)
        if self.protocol == "openai":
            self.clip.check_answer(connection)
        else:
            normal_close = b"\x88\x02\x03\xe8"
            read_until(connection, normal_close if self.protocol == "vosk" else b'"transcript"')

    def cut(self, connection: socket.socket, request: bytes) -> None:
        """It leaves in the middle of its request, or without waiting for the answer."""
        connection.sendall(request[: self.random.randrange(len(request) * 3 // 2)])

    def damaged(self, connection: socket.socket, request: bytes) -> None:
        """Some bytes are changed, mostly in the headers. It waits a moment for any answer."""
        changed = bytearray(request)
        for _ in range(4):
            reach = self.random.choice([400, len(changed)])
            changed[self.random.randrange(reach)] = self.random.randrange(256)
        connection.sendall(changed)
        connection.settimeout(0.5)
        with suppress(TimeoutError):
            connection.recv(1)

    def slow(self, connection: socket.socket, request: bytes) -> None:
        for first in range(10):
            connection.sendall(request[first : first + 1])
            time.sleep(0.01)
        self.good(connection, request[10:])

    def stalled(self, connection: socket.socket, request: bytes) -> None:
        connection.sendall(request[: len(request) // 2])
        read_until(connection, b"next to no data")


def measure_memory(server: Server, clips: list[Clip], count: int) -> None:
    def visit(seed: int) -> str:
        return Visitor(server, clips[seed % len(clips)], seed).visit()

    print("| Requests | Resident | Peak | Threads | Open files |\n|---|---|---|---|---|")
    ways: Counter[str] = Counter()
    marks = [0, count // 10, count // 2, count]
    with ThreadPoolExecutor(16) as pool:
        for mark in marks:
            ways.update(pool.map(visit, range(ways.total(), mark)))
            time.sleep(6)  # For the last connections to end, and freed memory to go back.
            resident, peak = (server.status_number(name) / 1024 for name in ("VmRSS", "VmHWM"))
            files = len(list(Path(f"/proc/{server.pid}/fd").iterdir()))
            threads = server.status_number("Threads")
            print(f"| {mark} | {resident:.1f} MiB | {peak:.1f} MiB | {threads} | {files} |")
    print(dict(ways))
    assert server.metric("linnet_requests_under_way") == server.metric("linnet_upload_bytes") == 0


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("test", choices=["speed", "memory"])
    parser.add_argument("--seconds", type=float, default=15, help="for each number of clients")
    parser.add_argument("--requests", type=int, default=10000)
    parser.add_argument("program")
    parser.add_argument("model")
    parser.add_argument("audio", type=Path, nargs="+")
    args = parser.parse_args()
    options = [f"--idle-seconds={IDLE_SECONDS}"] if args.test == "memory" else []
    with serving(args.program, *options, args.model) as server:
        clips = [Clip.read(path, server) for path in args.audio]
        print(
            f"{len(clips)} clips of {sum(c.seconds for c in clips) / len(clips):.1f} s on average"
        )
        if args.test == "memory":
            measure_memory(server, clips, args.requests)
            return
        print(
            "| Clients | Requests | A second | Times real time | Median | Slowest 1% | Batch "
            "| Cores used | Peak memory |\n" + "|---" * 9 + "|"
        )
        for clients in (1, 8, 64):
            print(measure_speed(server, clips, clients, args.seconds), flush=True)


if __name__ == "__main__":
    main()
