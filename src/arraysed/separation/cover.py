"""What the ways of finding directions share."""

import torch
from torch import Tensor

TINY = 1e-30


def audible(power: Tensor) -> Tensor:
    """Within 60 dB of the mean. Below that lie dither and rounding, which have no direction."""
    return power > 1e-6 * power.mean()


def best_cover(affinity: Tensor, count: int) -> Tensor:
    """Rows of (candidate, point) whose maximum has a large sum: picked greedily, then each picked anew."""
    chosen: list[Tensor] = []
    for step in range(3 * count):
        others = chosen[1:] if step >= count else chosen
        covered = affinity[torch.stack(others)].amax(0) if others else affinity.new_zeros(())
        chosen = [*others, torch.maximum(affinity, covered).sum(1).argmax()]
    return torch.stack(chosen)
