"""The single-channel detector of section III-A, shared across sources."""

import math
from typing import Annotated, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from arraysed.events import FRAME_RATE
from arraysed.settings import Settings


class CRNNSettings(Settings):
    channels: Annotated[list[PositiveInt], Field(min_length=1)]  # of each convolution block
    first_kernel: Literal[1, 3, 5, 7, 9]
    first_stride: PositiveInt
    hidden: PositiveInt  # of each BLSTM direction
    dropout: Annotated[float, Field(ge=0, lt=1)]
    learns_band_scales: bool = True  # Without them, no gradient goes back through the first convolution.
    start_score: Annotated[float, Field(gt=0, lt=1)] | None = None  # what it gives every class, untrained


class CRNN(nn.Module):
    """Convolution blocks, a BLSTM and a linear layer. `frame_seconds` is the STFT's hop.

    Only the first block runs at the STFT's rate. The rest runs on the label grid, which is five
    times coarser.
    """

    def __init__(self, settings: CRNNSettings, n_mels: int, n_classes: int, frame_seconds: float) -> None:
        super().__init__()
        first, stride = settings.channels[0], settings.first_stride
        self.normalise = nn.BatchNorm1d(n_mels, affine=settings.learns_band_scales)
        self.first_block = _block(1, first, settings.first_kernel, stride, time_pool=2)
        pairs = zip(settings.channels, settings.channels[1:], strict=False)
        self.blocks = nn.Sequential(*(_block(n_in, n_out, 3, 1, time_pool=1) for n_in, n_out in pairs))
        n_bands = math.ceil(n_mels / (stride * 2 ** len(settings.channels)))
        self.dropout = nn.Dropout(settings.dropout)
        self.blstm = nn.LSTM(
            settings.channels[-1] * n_bands, settings.hidden, batch_first=True, bidirectional=True
        )
        self.classify = nn.Linear(2 * settings.hidden, n_classes)
        if settings.start_score:
            nn.init.constant_(self.classify.bias, math.log(settings.start_score / (1 - settings.start_score)))
        self.to(memory_format=torch.channels_last)

        # A step of the first block joins two frames of its convolution, the first centred on time zero.
        self._step_seconds = 2 * stride * frame_seconds
        self._start_seconds = -self._step_seconds / 4

    def forward(self, log_mel: Tensor, n_frames: int) -> Tensor:
        """(batch, source, STFT frame, mel) to logits (batch, source, `n_frames`, class)."""
        x = self.normalise(log_mel.to(self.classify.weight.dtype).flatten(0, 2)).view(
            -1, 1, *log_mel.shape[2:]
        )
        x = self.first_block(x).permute(0, 2, 3, 1)  # (batch * source, step, band, channel)
        x = to_label_grid(x, self._start_seconds, self._step_seconds, n_frames)
        x = self.blocks(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1).flatten(2)
        x, _ = self.blstm(self.dropout(x))
        return self.classify(self.dropout(x)).unflatten(0, log_mel.shape[:2])


def join_sources(scores: Tensor) -> Tensor:
    """Equation 8: (batch, source, ...) to (batch, ...). Logits join alike: the sigmoid keeps order."""
    return scores.amax(1)


def to_label_grid(x: Tensor, start: float, step: float, n_frames: int) -> Tensor:
    """Average (batch, step, ...) over each 100 ms frame, to (batch, `n_frames`, ...).

    Step i covers `step` seconds from `start + i * step`. A label frame is no whole number of steps, so
    each step counts by the time that it spends in the frame, and nothing drifts.
    """
    edges = (torch.arange(n_frames + 1, dtype=torch.float64) / FRAME_RATE - start) / step
    low, high = edges[:-1, None], edges[1:, None]
    steps = low.floor() + torch.arange(math.ceil(1 / (FRAME_RATE * step)) + 1)  # (frame, nearby step)
    weights = (torch.minimum(high, steps + 1) - torch.maximum(low, steps)).clamp_min(0) / (high - low)
    nearby = steps.long().clamp(0, x.shape[1] - 1).to(x.device)
    flat, weights = x.flatten(2), weights.to(x)
    parts = (weights[:, i, None] * flat.index_select(1, nearby[:, i]) for i in range(nearby.shape[1]))
    return sum(parts, flat.new_zeros(())).unflatten(2, x.shape[2:])


def _block(n_in: int, n_out: int, kernel: int, stride: int, time_pool: int) -> nn.Sequential:
    """Halves the bands. Pooling comes first, so that the later layers have less to do."""
    return nn.Sequential(
        nn.Conv2d(n_in, n_out, kernel, stride, padding=kernel // 2, bias=False),
        nn.MaxPool2d((time_pool, 2), ceil_mode=True),
        nn.BatchNorm2d(n_out),
        nn.ReLU(inplace=True),
    )
