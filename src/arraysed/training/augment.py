"""Random changes to log-mels, as another microphone or a larger or smaller source would make."""

import math

import torch
from torch import Tensor
from torch.nn.functional import interpolate

from arraysed.models.front_end import MEL_FLOOR
from arraysed.training.settings import AugmentSettings


def augmented(log_mel: Tensor, settings: AugmentSettings) -> Tensor:
    """Each source of (batch, source, frame, mel) gets its own shift along the bands, EQ curve and gain."""
    sources, device = log_mel.flatten(0, 1), log_mel.device
    n_sources, _, n_mels = sources.shape
    shifts = torch.randint(-settings.shift_bands, settings.shift_bands + 1, (n_sources, 1, 1), device=device)
    bands = (torch.arange(n_mels, device=device) + shifts).clamp(0, n_mels - 1)

    def uniform(n_values: int, decibels: float) -> Tensor:
        return (2 * torch.rand(n_sources, 1, n_values, device=device) - 1) * decibels / 10

    curves = interpolate(
        uniform(settings.eq_knots, settings.eq_db), n_mels, mode="linear", align_corners=True
    )
    changed = sources.float().gather(2, bands.expand_as(sources)).add_(curves + uniform(1, settings.gain_db))
    return changed.clamp_min_(math.log10(MEL_FLOOR)).view_as(log_mel)
