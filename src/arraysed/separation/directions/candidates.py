"""The directions that explain most of a mixture, found with no array geometry."""

from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor

from arraysed.separation.cover import TINY, best_cover
from arraysed.separation.directions.vectors import interleave, normalised, outer_products, parts
from arraysed.separation.hermitian import trace_factors

BLOCK_FRAMES = 3  # Each block of frames proposes directions.
MAX_BLOCKS = 192  # Of longer audio, evenly spaced ones are looked at.
MAX_DELAY = 0.003  # seconds: 1 m
DELAY_STEP = 1e-5
N_BANDS, BAND_BINS = 16, 24  # So many bins are looked at, drawn evenly by weight.
SAME_DIRECTION = 0.999
CHANCE = 0.03  # A direction explains a band of a block by as much as its affinity passes this.
HALF_WEIGHT_HERTZ = 4000  # Most sounds are weak at high frequencies, which would outvote the rest.


@dataclass(frozen=True)
class Guides:
    covariances: Tensor  # (freq, direction, channel²): whitened, of rank 1 and trace 1
    activity: Tensor  # (direction, frame): how far each frame leans that way
    is_new: Tensor  # (direction): false for a repeat, which would take half of its twin's source


def bin_weights(hertz: Tensor) -> Tensor:
    weights = 1 / (1 + hertz / HALF_WEIGHT_HERTZ)
    return weights / weights.sum()


def find_guides(units: Tensor, whiten: Tensor, points: Tensor, hertz: Tensor, count: int) -> Guides:
    """From the mixture's unit vectors, and the outer products of their whitened form, `points`."""
    n_channels, weights = units.shape[1] // 2, bin_weights(hertz)
    bins, frames = _sampled_bins(weights), _sampled_blocks(units.shape[2], units.device)
    blocks = _in_blocks(units[bins], frames)  # (bin, 2 * channel, frame, block)
    # Spaced microphones differ in delay, and coincident ones in level. Both kinds compete.
    delays, levels = _by_delay(blocks, hertz[bins])
    gains = torch.cat([levels.expand_as(delays), _by_level(blocks)], 1)  # (channel, candidate)
    delays = torch.cat([delays, torch.zeros_like(delays)], 1)

    # Affinity is how much more of a point lies along a direction than by chance, in [-1 / M, 1 - 1 / M].
    factors, shown = trace_factors(n_channels, units), points[bins]
    block_means = _in_blocks(shown, frames).mean(2) * factors[:, None]
    candidates = _covariances(gains, delays, hertz[bins], whiten[bins])
    proposed, heard = (x.view(N_BANDS, -1, x.shape[2]) for x in (candidates, block_means))
    affinity = proposed.mT @ heard / BAND_BINS - 1 / n_channels  # (band, candidate, block)
    chosen = best_cover((affinity - CHANCE).clamp_min(0).transpose(0, 1).flatten(1), count)

    picked = candidates[..., chosen]
    measure = (picked * factors[:, None]).flatten(0, 1).T / len(bins)
    activity = (measure @ shown.flatten(0, 1) - 1 / n_channels).clamp_min(0)
    is_new = (measure @ picked.flatten(0, 1)).tril(-1).amax(1) < SAME_DIRECTION
    return Guides(_covariances(gains[:, chosen], delays[:, chosen], hertz, whiten).mT, activity, is_new)


def _sampled_bins(weights: Tensor) -> Tensor:
    marks = (torch.arange(N_BANDS * BAND_BINS, device=weights.device) + 0.5) / (N_BANDS * BAND_BINS)
    return (weights.cumsum(0) < marks[:, None]).sum(1)


def _sampled_blocks(n_frames: int, device: torch.device) -> Tensor:
    """The frames (frame, block) of each block."""
    n_blocks = (n_frames - 1) // BLOCK_FRAMES + 1
    n_kept = cast(int, torch.sym_min(n_blocks, MAX_BLOCKS))  # `min` would fix an ONNX graph's length.
    starts = torch.arange(n_kept, device=device) * n_blocks // n_kept * BLOCK_FRAMES
    return (starts + torch.arange(BLOCK_FRAMES, device=device)[:, None]).clamp_max(n_frames - 1)


def _in_blocks(x: Tensor, frames: Tensor) -> Tensor:
    return x.gather(2, frames.flatten().expand(*x.shape[:2], -1)).unflatten(2, frames.shape)


def _covariances(gains: Tensor, delays: Tensor, hertz: Tensor, whiten: Tensor) -> Tensor:
    """(freq, channel², direction), from gains and delays (channel, direction)."""
    phases = -2 * torch.pi * hertz[:, None, None] * delays
    return outer_products(normalised(whiten @ interleave(gains * phases.cos(), gains * phases.sin())))


def _by_delay(blocks: Tensor, hertz: Tensor) -> tuple[Tensor, Tensor]:
    """Each block's delays (channel, block) behind the loudest microphone, by GCC-PHAT.

    The levels (channel, 1) come with them, so that a dead microphone has no part in a direction.
    """
    real, imag = parts(blocks)
    levels = (real.square() + imag.square()).sum((0, 2, 3)).sqrt()
    loud_real, loud_imag = (part.index_select(1, levels.argmax()[None]) for part in (real, imag))
    cross = torch.cat(
        [(real * loud_real + imag * loud_imag).sum(2), (real * loud_imag - imag * loud_real).sum(2)]
    )
    reach = round(MAX_DELAY / DELAY_STEP)
    delays = torch.arange(-reach, reach + 1, dtype=hertz.dtype, device=hertz.device) * DELAY_STEP
    phases = 2 * torch.pi * hertz[:, None] * delays
    best = (cross.flatten(1).T @ torch.cat([phases.cos(), phases.sin()])).argmax(1)
    return delays[best].view(cross.shape[1:]), levels[:, None]


def _by_level(blocks: Tensor) -> Tensor:
    """Each block's strongest set of real gains (channel, block), alike in every bin."""
    samples = blocks.unflatten(1, (-1, 2)).permute(4, 1, 0, 2, 3).flatten(2)  # (block, channel, sample)
    power = samples @ samples.mT
    for _ in range(5):  # Squared again and again, every column becomes the first eigenvector.
        power = power / (power.square().sum((1, 2), keepdim=True) + TINY).sqrt()
        power = power @ power
    strongest = power.square().sum(1, keepdim=True).argmax(2, keepdim=True)
    return power.gather(2, strongest.expand(-1, power.shape[1], 1))[..., 0].T
