"""The WebAssembly module in Node, and its page in Chromium with a recording as the microphone."""

import functools
import gzip
import itertools
import json
import math
import os
import struct
import subprocess
import threading
import wave
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.ui import WebDriverWait

ROOT = Path(__file__).resolve().parents[2]
WEB = ROOT / "build/web"
PITCHES = ROOT / "tests/support/pitches.nnet"
NETWORK = """<Frontend> <SampleFrequency> 8000 <NumMelBins> 20 </Frontend>
<LayerNorm>
<Convolution> <OutputDim> 24 <KernelSize> 3 <Stride> 2
<Gelu>
<Keep> <As> x
<AffineTransform> <OutputDim> 72
<Attention> <Heads> 2 <Past> 8 <Future> 1
<Add> <From> x
<Lstm> <OutputDim> 17
<AffineTransform> <OutputDim> auto <ParamStddev> 1
<LogSoftmax>
<Symbols> 4 <blk> <space> a b </Symbols>
"""


@pytest.fixture(autouse=True)
def recording(tmp_path, monkeypatch):
    """Writes a.wav and a.raw, which say "ab ba", a pause, and "b"."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{ROOT}/build/bin:{os.environ['PATH']}")
    hertz = {"a": 440, "b": 1100, " ": 2200, ".": 0}
    samples = [
        round(8000 * math.sin(math.pi * i / 800) * math.sin(math.pi * hertz[letter] * i / 4000))
        for letter in "....a.b. .b.a............ .b............"
        for i in range(800)
    ]
    Path("a.raw").write_bytes(struct.pack(f"<{len(samples)}h", *samples))
    with wave.open("a.wav", "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(Path("a.raw").read_bytes())


def in_node(model, **options):
    script = Path(__file__).with_name("module.mjs")
    command = ["node", script, WEB / "linnet.js", model, "a.raw", json.dumps(options)]
    return json.loads(subprocess.check_output(command))


def test_the_module_is_small_and_has_types():
    assert len(gzip.compress((WEB / "linnet-core.wasm").read_bytes())) <= 500_000
    assert "class Recognizer" in (WEB / "linnet.d.ts").read_text()


def test_a_kaldi_system_takes_its_graph_as_bytes():
    system = ROOT / "tests/stored/0.3-hybrid"
    Path("a.raw").write_bytes((system / "data/loud-1.wav").read_bytes()[44:])
    sessions = in_node(
        system / "model.nnet",
        graph={"file": str(system / "graph/HCLG.fst")},
        graphWords=(system / "graph/words.txt").read_text(),
        graphLexicon={"file": str(system / "graph/phones/align_lexicon.int")},
    )["results"]
    assert [result["text"] for (result,) in sessions] == ["abc ab cb"] * 3
    assert sessions[0][0]["words"][1]["start"] == pytest.approx(0.49)


def test_outputs_equal_the_native_ones():
    subprocess.run(["nnet-initialize", "-", "model"], input=NETWORK, text=True, check=True)
    features = "echo a a.wav | wav-to-feats --model=model scp:- ark:-"
    pipeline = f"{features} | nnet-forward model ark:- ark,t:-"
    native = subprocess.check_output(pipeline, shell=True, text=True).split()[2:-1]
    outputs = [value for row in in_node("model")["outputs"] for value in row]
    assert outputs == pytest.approx([float(value) for value in native], abs=1e-4)


@pytest.mark.parametrize("width", [128, 2101])
def test_an_int8_file_gives_nearly_the_outputs_of_its_floats(width):
    prototype = f"""<Frontend> <SampleFrequency> 8000 <NumMelBins> 20 </Frontend>
        <LayerNorm>
        <AffineTransform> <OutputDim> {width} <Xavier> 1
        <AffineTransform> <OutputDim> 198 <Xavier> 1
        <Attention> <Heads> 2
        <Convolution> <Channels> 67 <KernelSize> 3
        <Symbols> 67 <blk> {" ".join(f"word{number}" for number in range(66))} </Symbols>"""
    script = """nnet-initialize - - | nnet-copy --precision=int8 - small
        nnet-copy small widened"""
    subprocess.run(script, input=prototype, shell=True, text=True, check=True)
    got, want = ([*itertools.chain(*in_node(name)["outputs"])] for name in ("small", "widened"))
    assert got != want
    assert math.dist(got, want) < 0.01 * math.hypot(*want)


def test_a_text_takes_its_weights_as_bytes():
    subprocess.run(["nnet-copy", "--weights=separate", PITCHES, "model.txt"], check=True)
    answer = in_node("model.txt", weights={"file": "model.safetensors"})
    assert answer["results"] == in_node(PITCHES)["results"]


def test_sessions_give_results_at_endpoints():
    answer = in_node(PITCHES, words=["ab", "ba", "b"], beamSize=8)
    for results in answer["results"]:
        assert [result["text"] for result in results] == ["ab ba", "b"]
        assert results[1]["words"][0]["start"] == pytest.approx(2.7, abs=0.05)
    assert "expected" in answer["damaged"]
    best = in_node(PITCHES, nbest=2)["results"][0][0]["alternatives"]
    assert best[0]["text"] == "ab ba b"
    assert best[0]["score"] > best[1]["score"]


def test_a_grammar_gives_rules_tags_and_no_match():
    grammar = "public <pair> = ab {7} (ba | b) {last};"
    first, second = in_node(PITCHES, grammar=grammar)["results"][0]
    assert (first["rule"], first["tags"]) == ("pair", {"last": "ba", "value": "7"})
    assert first["misfit"] == 0
    assert (second["text"], second["rule"]) == ("", "")


@pytest.fixture
def browser():
    handler = functools.partial(SimpleHTTPRequestHandler, directory=WEB)
    options = webdriver.ChromeOptions()
    for flag in (
        "headless=new",
        "no-sandbox",
        "disable-dev-shm-usage",
        "disable-background-networking",
        "use-fake-ui-for-media-stream",
        "use-fake-device-for-media-stream",
        f"use-file-for-fake-audio-capture={Path.cwd()}/a.wav",
    ):
        options.add_argument(f"--{flag}")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as driver:
            driver.get(f"http://127.0.0.1:{server.server_port}/")
            yield driver
        server.shutdown()


def test_the_page_hears_a_recording_and_the_microphone(browser):
    def wait_for(name, text):
        WebDriverWait(browser, 60).until(lambda _: text in browser.find_element("id", name).text)

    browser.find_element("id", "model").send_keys(str(Path("a.raw").resolve()))
    wait_for("status", "expected")
    Path("model.nnet").write_text(PITCHES.read_text().replace(" a b </", " <img> b </"))
    subprocess.run(["nnet-copy", "--weights=separate", "model.nnet", "model.txt"], check=True)
    pair = [str(Path(name).resolve()) for name in ("model.txt", "model.safetensors")]
    browser.find_element("id", "model").clear()
    browser.find_element("id", "model").send_keys("\n".join(pair))
    wait_for("status", "ready")
    browser.find_element("id", "recording").send_keys(str(Path("a.wav").resolve()))
    wait_for("status", "Done")
    wait_for("results", "<img>b b<img>")
    browser.find_element("id", "listen").click()
    wait_for("status", "Listening")
    wait_for("results", "<img>b b<img>")
    wait_for("speed", "times real time")
    assert not browser.find_elements("tag name", "img")
    assert not browser.get_log("browser")


@pytest.fixture
def served_page():
    """The address of nnet-serve's page. The model writes markup, and the key is se&cret."""
    Path("<b>.nnet").write_text(PITCHES.read_text().replace(" a b </", " <img> b </"))
    command = ["nnet-serve", "--port=0", "./<b>.nnet"]
    environment = {**os.environ, "LINNET_API_KEY": "se&cret"}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield server.stderr.readline().split()[-1]
        finally:
            server.terminate()


def test_the_servers_page_takes_a_key_a_recording_and_the_microphone(served_page, browser):
    def wait_for(name, text):
        WebDriverWait(browser, 60).until(lambda _: text in browser.find_element("id", name).text)

    browser.get(served_page)
    wait_for("status", "needs its API key")
    browser.find_element("id", "key").send_keys("se&cret\t")
    wait_for("model", "<b>")
    browser.find_element("id", "recording").send_keys(str(Path("a.raw").resolve()))
    wait_for("status", "expected audio")
    browser.find_element("id", "recording").send_keys(str(Path("a.wav").resolve()))
    wait_for("results", "<img>b b<img>")
    browser.find_element("id", "listen").click()
    wait_for("status", "Listening")
    wait_for("results", "b")
    browser.find_element("id", "listen").click()
    wait_for("status", "Stopped")
    assert not browser.find_elements("tag name", "img")
