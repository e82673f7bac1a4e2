#!/usr/bin/env python3
"""Prints each word of a recording with its time: transcribe.py MODEL AUDIO [OPTION=VALUE...]

With - for AUDIO, it takes raw 16-bit samples at the model's rate, and prints the words live.
"""

import sys

import linnet
import numpy as np


def show(result: linnet.Result) -> None:
    for word in result.words:
        print(f"{word.start:.2f} {word.end:.2f} {word.text}", flush=True)


model, audio, *options = sys.argv[1:]
recognizer = linnet.Recognizer(model, **dict(option.split("=", 1) for option in options))
if audio != "-":
    show(recognizer.transcribe(audio))
    sys.exit()

session = recognizer.session()
while chunk := sys.stdin.buffer.read(3200):
    session.accept(np.frombuffer(chunk, np.int16))
    for result in session.take_results():
        show(result)
session.finish()
for result in session.take_results():
    show(result)
