"""The trainer's optimisers, for tensors."""

from linnet._core import AdamW, Optimizer, Sgd

__all__ = ["AdamW", "Optimizer", "Sgd"]
