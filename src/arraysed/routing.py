"""Which microphones of a recording go through the detector together."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from arraysed.separation.base import DEAD_CHANNEL_POWER
from arraysed.spectral import variance


def best_route(audio: Tensor, validation_f1: Mapping[int, float]) -> list[list[int]]:
    """Groups of channels of (channel, sample), of the size that scored best on validation.

    An array as large as validation had gives one group, as there. A larger one is used whole.
    """
    live = live_channels(audio)
    sizes = sorted(size for size in validation_f1 if size <= len(live))
    size = max(sizes, key=validation_f1.__getitem__)
    return spread_groups(live, size) if len(live) > max(validation_f1) else [live[:size]]


def spread_groups(channels: Sequence[int], size: int) -> list[list[int]]:
    """The fewest groups of `size` that use every channel. Each spans the array, not one end of it."""
    size = min(size, len(channels))
    n_groups = -(-len(channels) // size)
    places = [step * len(channels) // size for step in range(size)]
    groups = (sorted((place + shift) % len(channels) for place in places) for shift in range(n_groups))
    return [[channels[place] for place in group] for group in groups]


def live_channels(audio: Tensor) -> list[int]:
    """Those that are neither dead nor a copy of an earlier one. There is always at least one."""
    power = variance(audio).tolist()
    live: list[int] = []
    for channel, own in enumerate(power):
        is_copy = any(own == power[other] and torch.equal(audio[channel], audio[other]) for other in live)
        if own >= DEAD_CHANNEL_POWER * max(power) and not is_copy:
            live.append(channel)
    return live
