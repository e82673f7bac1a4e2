"""Trains and runs small speech networks."""

from linnet import nn, optim
from linnet._core import DType, Error, Layout, Model, PackedSequence, Stream, TableReader, TableWriter, Tensor, allclose, arange, cat, ctc_losses, dropout, einsum, equal, features, from_dlpack, full, grad, load, load_safetensors, nll_loss, no_grad, one_hot, ones, pack, save_safetensors, set_num_threads, sparse, stack, tensor, unpack, unscale_and_check, upsample_linear, where, zeros

__all__ = ['DType', 'Error', 'Layout', 'Model', 'PackedSequence', 'Stream', 'TableReader', 'TableWriter', 'Tensor', 'allclose', 'arange', 'cat', 'ctc_losses', 'dropout', 'einsum', 'equal', 'features', 'from_dlpack', 'full', 'grad', 'load', 'load_safetensors', 'nll_loss', 'nn', 'no_grad', 'one_hot', 'ones', 'optim', 'pack', 'save_safetensors', 'set_num_threads', 'sparse', 'stack', 'tensor', 'unpack', 'unscale_and_check', 'upsample_linear', 'where', 'zeros']
