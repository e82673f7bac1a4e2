"""Training and augmentation in PyTorch."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from samples import RATE, audio_of, texts_of
from worker import THREADS, Job

torch.set_num_threads(THREADS)


def steps_of(network: Any, loss: Callable[[], Any], clips: bool) -> Job:
    optimizer = torch.optim.AdamW(network.parameters(), lr=1e-5, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        loss().backward()
        if clips:
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimizer.step()

    step()  # The first allocates the optimiser's memory.
    return step


def fine_tune(model: str) -> Job:
    """In evaluation mode, as Linnet's import has no dropout or masks either."""
    import transformers

    is_whisper = model.startswith("whisper")
    kind = transformers.AutoModelForSpeechSeq2Seq if is_whisper else transformers.AutoModelForCTC
    network = kind.from_pretrained(f"makers/{model}").eval()
    processor = transformers.AutoProcessor.from_pretrained(f"makers/{model}")
    inputs = processor.feature_extractor(audio_of("clips"), sampling_rate=RATE, return_tensors="pt")
    texts = [text if is_whisper else text.upper() for text in texts_of("clips")]
    tokens = processor.tokenizer(texts, padding=True, return_tensors="pt")
    labels = tokens.input_ids.masked_fill(tokens.attention_mask == 0, -100)
    return steps_of(network, lambda: network(**inputs, labels=labels).loss, clips=True)


def train_gru(frames: int, sequences: int, cells: int) -> Job:
    gru, head = torch.nn.GRU(40, cells, 2), torch.nn.Linear(cells, 30)
    features = torch.randn(frames, sequences, 40)
    labels = torch.arange(1, frames // 10 + 1).repeat(sequences, 1)
    lengths = [frames] * sequences, [frames // 10] * sequences

    def loss() -> Any:
        outputs = head(gru(features)[0]).log_softmax(-1)
        return torch.nn.functional.ctc_loss(outputs, labels, *lengths)

    return steps_of(torch.nn.ModuleList([gru, head]), loss, clips=False)


def augment() -> Job:
    import soxr
    from scipy.signal import oaconvolve
    from torchaudio.compliance import kaldi

    recordings, (noise,), (room,) = map(audio_of, ("all", "noises", "rooms"))
    random = np.random.default_rng(0)

    def run() -> None:
        for samples in recordings:
            faster = soxr.resample(samples, RATE * random.uniform(0.9, 1.1), RATE)
            echoing = oaconvolve(faster, room)[: len(faster)]
            added = np.resize(noise, len(echoing))
            noisy = echoing + 0.1 * echoing.std() / added.std() * added
            kaldi.fbank(torch.from_numpy(noisy)[None], num_mel_bins=80)

    return run
