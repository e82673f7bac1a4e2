import json
import re
import sys
from pathlib import Path

import linnet
import numpy as np
import pytest

EXAMPLE = Path(__file__).parents[2] / "egs/embed/transcribe.py"


def timed(words):
    return [(word.text, round(word.start, 2), round(word.end, 2)) for word in words]


def test_files_arrays_and_bytes_give_the_programs_words(run, samples):
    Path("words").write_text("a\nab\nb\nba\n")
    lines = run("nnet-transcribe --format=json --words=words final.nnet hello.wav").splitlines()
    want = [(w["word"], w["start"], w["end"]) for w in map(json.loads, lines)]
    assert want
    named = linnet.Recognizer("final.nnet", words=Path("words"))
    in_memory = linnet.Recognizer(Path("final.nnet").read_bytes(), words=b"a\nab\nb\nba\n")
    assert timed(named.transcribe("hello.wav").words) == want
    assert timed(in_memory.transcribe(samples).words) == want
    assert timed(in_memory.transcribe(samples / 32768, rate=8000).words) == want
    printed = "".join(f"{start:.2f} {end:.2f} {text}\n" for text, start, end in want)
    example = f"{sys.executable} {EXAMPLE} final.nnet"
    assert run(f"{example} hello.wav words=words") == printed
    assert run(f"tail -c +45 hello.wav | {example} - words=words") == printed


def test_a_kaldi_system_takes_its_graph_by_path_or_as_bytes(run):
    system = Path(__file__).parents[1] / "stored/0.3-hybrid"
    model, graph, audio = system / "model.nnet", system / "graph", system / "data/soft-1.wav"
    lines = run(f"nnet-transcribe --format=json --graph={graph} {model} {audio}").splitlines()
    want = [(w["word"], w["start"], w["end"]) for w in map(json.loads, lines)]
    assert [word for word, _, _ in want] == ["cb", "abc", "ca"]
    in_memory = linnet.Recognizer(
        model,
        graph=(graph / "HCLG.fst").read_bytes(),
        graph_words=(graph / "words.txt").read_bytes(),
        graph_lexicon=(graph / "phones/align_lexicon.int").read_bytes(),
    )
    assert timed(in_memory.transcribe(audio).words) == want
    assert timed(linnet.Recognizer(model, graph=graph).transcribe(audio).words) == want


def test_sessions_stepped_together_give_their_own_results(samples):
    recognizer = linnet.Recognizer("final.nnet")
    recordings = [samples, samples[::-1].copy(), samples[:3000]]
    sessions = [recognizer.session() for _ in recordings]
    for chunks in zip(*(np.array_split(each, 7) for each in recordings), strict=True):
        linnet.Session.accept_many(sessions, chunks)
    for session, recording in zip(sessions, recordings, strict=True):
        session.finish()
        words = [word for result in session.take_results() for word in result.words]
        assert timed(words) == timed(recognizer.transcribe(recording).words)
    with pytest.raises(linnet.Error, match="twice"):
        linnet.Session.accept_many([sessions[0]] * 2, [samples] * 2)


@pytest.mark.usefixtures("samples")
def test_a_misspelt_option_is_named():
    with pytest.raises(linnet.Error, match="hot-words"):
        linnet.Recognizer("final.nnet", hotword=["a"])


def test_the_wheel_needs_only_the_c_and_cxx_libraries(run):
    package = Path(linnet.__file__).parent
    programs = " ".join(str(path) for path in package.glob("bin/*") if path.name != "nnet-fetch")
    listing = run(f"ldd {package}/_core*.so {programs} {package}/lib/*.so")
    outside = {
        name
        for name, path in re.findall(r"(lib\S+?)\.so\S* => (\S+)", listing)
        if not Path(path).resolve().is_relative_to(package.parent.resolve())
    }
    assert outside <= {"libc", "libm", "libstdc++", "libgcc_s", "libz", "libmvec", "libpthread"}


def test_a_grammar_gives_its_rule_and_tags():
    def pitches(pattern):
        time = np.arange(800) / 8000
        hertz = {"a": 440, "b": 1100, " ": 2200, ".": 0}
        tones = [np.sin(2 * np.pi * hertz[each] * time) for each in pattern]
        return np.concatenate(tones * np.sin(10 * np.pi * time) / 4)

    model = Path(__file__).parents[1] / "support/pitches.nnet"
    recognizer = linnet.Recognizer(model, grammar=b"public <go> = a (b {2} | ba {3}) {level};")
    result = recognizer.transcribe(pitches(".a. " + "." * 15 + "b.a."))
    assert (result.text, result.rule, result.tags) == ("a ba", "go", {"level": "3"})
    assert recognizer.transcribe(pitches(".b.b. .a. .b.")).rule == ""
