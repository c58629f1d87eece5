"""Separating audio of any length in blocks, with each source kept in its place from block to block."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import torch
from torch import Tensor

from arraysed.parallel import thread_stream
from arraysed.separation.base import Separator, default_stft
from arraysed.separation.cover import TINY
from arraysed.separation.waveform import separate
from arraysed.spectral import STFT, dc_offset, power_of, variance
from arraysed.windows import cross_fade, windows

BLOCK_SECONDS = 20
OVERLAP_SECONDS = 2
FORGETTING = 0.5  # the most that one block takes off a source's past directions


def separate_stream(
    audio: Iterable[Tensor], sample_rate: int, separator: Separator, images: bool
) -> Iterator[Tensor]:
    """Consecutive blocks (channel, sample) to consecutive blocks (source, [channel,] sample)."""
    stft, is_ordered = default_stft(sample_rate), bool(separator.source_names)

    def separate_block(window: tuple[int, Tensor]) -> tuple[int, Tensor, Tensor]:
        start, mixture = window
        sources = separate(mixture, sample_rate, separator, images=images)
        return start, sources, sources if is_ordered else directions(mixture, sources, stft)

    overlap = OVERLAP_SECONDS * sample_rate
    pending = windows(audio, BLOCK_SECONDS * sample_rate, overlap)
    first = list(islice(pending, 2))  # A lone block has the cores to itself.
    blocks = (thread_stream if len(first) > 1 else map)(separate_block, chain(first, pending))
    return cross_fade((block[:2] for block in blocks) if is_ordered else in_steady_order(blocks), overlap)


def directions(mixture: Tensor, sources: Tensor, stft: STFT) -> Tensor:
    """How each source reaches the microphones, scaled by its level: complex (source, freq, channel)."""
    if sources.ndim == 3:  # images, of which each source's loudest will do
        sources = sources[torch.arange(len(sources)), variance(sources).argmax(1)]
    x, y = (stft(audio - dc_offset(audio)).transpose(0, 1).contiguous() for audio in (mixture, sources))
    return (
        (y.conj() @ x.mT / (power_of(y).sum(-1, keepdim=True) + TINY).sqrt())
        .transpose(0, 1)
        .to(torch.complex128)
    )


def in_steady_order(blocks: Iterable[tuple[int, Tensor, Tensor]]) -> Iterator[tuple[int, Tensor]]:
    """Reorder each block's sources to go on from the earlier ones.

    Two cues add up. Samples that the blocks share follow a source that moves. Directions recognise one
    that was silent where the blocks meet.
    """
    before, before_start, history = None, 0, torch.zeros(())
    for start, sources, vectors in blocks:
        if before is not None:
            from scipy.optimize import linear_sum_assignment  # slow to import, and short audio needs none

            likeness = _shared_likeness(before[..., start - before_start :], sources) + _spatial_likeness(
                history, vectors
            )
            order = torch.from_numpy(linear_sum_assignment(likeness.numpy(), maximize=True)[1])
            sources, vectors = sources[order], vectors[order]
        before, before_start, history = sources, start, _remember(history, vectors)
        yield start, sources


def _shared_likeness(before: Tensor, sources: Tensor) -> Tensor:
    """(earlier source, source): their correlation where they overlap; near zero if it is quiet there."""
    before, sources = (
        signals.diff().double() for signals in (before, sources)
    )  # flattens the spectrum, drops DC
    shared = sources[..., : before.shape[-1]]
    energy = torch.maximum(shared.square().sum(), sources.square().sum() * shared.numel() / sources.numel())
    return before.flatten(1) @ shared.flatten(1).T / (energy + TINY)


def _spatial_likeness(history: Tensor, vectors: Tensor) -> Tensor:
    """(earlier source, source): how well their directions agree, in the bins where the source is strong."""
    covariance = history / (torch.einsum("kfmm->kf", history).real[..., None, None] + TINY)
    agreement = torch.einsum("jfm,kfmn,jfn->kjf", vectors.conj(), covariance, vectors).real
    return (agreement / (power_of(vectors).sum((0, 2)) + TINY)).mean(-1)


def _remember(history: Tensor, vectors: Tensor) -> Tensor:
    """Each source's spatial covariance (source, freq, channel, channel). A silent source forgets nothing."""
    latest = vectors[..., :, None] * vectors[..., None, :].conj()
    total = history + latest
    share = torch.einsum("kfmm->kf", latest).real / (torch.einsum("kfmm->kf", total).real + TINY)
    return total - FORGETTING * share[..., None, None] * history
