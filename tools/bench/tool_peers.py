"""Other toolkits' searches, alignment, features and scoring."""

from pathlib import Path
from typing import Any

import numpy as np
from samples import RATE, SCORE_SCALE, audio_of, require_transcripts, texts_of
from worker import Job

SYMBOLS = Path("data/symbols").read_text().split()
BLANK = SYMBOLS.index("<blk>")
# As Linnet prunes.
BEAM = {"beam_size": 64, "beam_size_token": 64, "beam_threshold": 25, "log_add": True}


def scores_of(name: str) -> list[Any]:
    return [each.reshape(-1, len(SYMBOLS)) / np.float32(SCORE_SCALE) for each in audio_of(name)]


def text_of(path: Any) -> str:
    changes = path[np.diff(path, prepend=-1) != 0]
    return "".join(SYMBOLS[symbol] for symbol in changes[changes != BLANK]).replace("▁", " ")


def pieces_of(word: str) -> list[int]:
    """The longest pieces, from the left."""
    rest, pieces = "▁" + word, []
    while rest:
        longest = max((name for name in SYMBOLS if rest.startswith(name)), key=len)
        pieces.append(SYMBOLS.index(longest))
        rest = rest.removeprefix(longest)
    return pieces


def best_paths(decoder: Any, scores: list[Any]) -> list[Any]:
    return [decoder.decode(each.ctypes.data, *each.shape)[0] for each in scores]


def beam(name: str) -> Job:
    from flashlight.lib.text import decoder as flashlight

    options = flashlight.LexiconFreeDecoderOptions(
        **BEAM, lm_weight=0, sil_score=0, criterion_type=flashlight.CriterionType.CTC
    )
    decoder = flashlight.LexiconFreeDecoder(options, flashlight.ZeroLM(), BLANK, BLANK, [])
    scores = scores_of(name)
    return lambda: require_transcripts(
        name, [text_of(np.array(best.tokens)) for best in best_paths(decoder, scores)]
    )


def beam_with_lm(name: str) -> Job:
    from flashlight.lib.text import decoder as flashlight
    from flashlight.lib.text.decoder.kenlm import KenLM
    from flashlight.lib.text.dictionary import Dictionary

    words = [*sorted(set(Path("data/words.txt").read_text().split())), "<unk>"]
    lm = KenLM("data/words.arpa", Dictionary(words))
    trie = flashlight.Trie(len(SYMBOLS), BLANK)
    for index, word in enumerate(words[:-1]):
        trie.insert(pieces_of(word), index, lm.score(lm.start(False), index)[1])
    trie.smear(flashlight.SmearingMode.MAX)
    weights = {"lm_weight": 2.3, "word_score": 3, "unk_score": -np.inf, "sil_score": 0}
    options = flashlight.LexiconDecoderOptions(
        **BEAM, **weights, criterion_type=flashlight.CriterionType.CTC
    )
    decoder = flashlight.LexiconDecoder(options, trie, lm, BLANK, BLANK, len(words) - 1, [], False)
    scores = scores_of(name)
    return lambda: best_paths(decoder, scores)


def align(name: str) -> Job:
    import ctc_segmentation as peer

    settings = peer.CtcSegmentationParameters(char_list=SYMBOLS, blank=BLANK)
    spelt = [[n for word in text.split() for n in pieces_of(word)] for text in texts_of(name)]

    def run() -> None:
        # As nnet-align does, it reads the files.
        for scores, pieces in zip(scores_of(name), spelt, strict=True):
            table, _ = peer.prepare_token_list(settings, [np.array(pieces)])
            peer.ctc_segmentation(settings, scores, table)

    return run


def samples_for_kaldi(seconds: int) -> Any:
    return 32768 * np.resize(audio_of("long")[0], seconds * RATE)


def native_fbank(seconds: int) -> Job:
    import kaldi_native_fbank

    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 80
    samples = samples_for_kaldi(seconds).tolist()
    return lambda: kaldi_native_fbank.OnlineFbank(options).accept_waveform(RATE, samples)


def torch_fbank(seconds: int) -> Job:
    import torch
    from torchaudio.compliance import kaldi

    samples = torch.from_numpy(samples_for_kaldi(seconds))[None]
    return lambda: kaldi.fbank(samples, num_mel_bins=80)


def score(name: str) -> Job:
    import jiwer

    def texts(suffix: str) -> list[str]:
        lines = Path(f"data/{name}.{suffix}").read_text().splitlines()
        return [line.partition(" ")[2] for line in lines]

    return lambda: jiwer.process_words(texts("ref"), texts("hyp"))
