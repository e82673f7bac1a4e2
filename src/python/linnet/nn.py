"""Recurrent modules, and ways to draw their weights."""

from linnet._core import Gru, Init, Lstm, Recurrent, Rnn, State

__all__ = ["Gru", "Init", "Lstm", "Recurrent", "Rnn", "State"]
