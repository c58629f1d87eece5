"""What every separator offers."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from arraysed.errors import InputError
from arraysed.registry import Registry
from arraysed.spectral import STFT

MAX_CHANNELS = 8
WINDOW_SECONDS = 1024 / 24000  # the paper's
DEAD_CHANNEL_POWER = 1e-6  # 60 dB under the loudest channel


class Separator(nn.Module):
    """Splits a multichannel spectrogram into sources that add up to the reference microphone."""

    source_names: Sequence[str] = ()  # if the sources have a meaning, and so an order
    prefers_images = False  # whether `arraysed separate` writes every channel unasked

    def forward(self, spectrogram: Tensor) -> Tensor:
        """Complex (batch, channel, freq, frame) to (batch, source, freq, frame) at the reference."""
        raise NotImplementedError

    def images(self, spectrogram: Tensor) -> Tensor:
        """Complex (batch, channel, freq, frame) to (batch, source, channel, freq, frame)."""
        raise NotImplementedError

    def split_audio(
        self, audio: Tensor, sample_rate: int, n_fft: int | None, reference: int | None
    ) -> Tensor:
        """(channel, sample) to (source, sample) at `reference`, or else to (source, channel, sample)."""
        stft = STFT(n_fft, n_fft // 2) if n_fft else default_stft(sample_rate)
        mixture = stft(audio)[None]
        return stft.inverse((self.images(mixture) if reference is None else self(mixture))[0], audio.shape[1])

    def with_sources(self, n_sources: int | None) -> "Separator":
        """One that looks for so many sources, if the method has a choice."""
        return self

    def portable(self, described: dict[str, Any]) -> dict[str, Any]:
        """The description that it was built from, with the content of any file that this names."""
        return described


SEPARATORS = Registry[Separator]("separator", "arraysed.separation")


def nearest_n_fft(seconds: float, sample_rate: float) -> int:
    return 2 ** max(2, round(math.log2(seconds * sample_rate)))


def default_stft(sample_rate: int) -> STFT:
    n_fft = nearest_n_fft(WINDOW_SECONDS, sample_rate)
    return STFT(n_fft, n_fft // 2)


def check_spectrogram(spectrogram: Tensor) -> None:
    if spectrogram.ndim != 4 or not spectrogram.is_complex() or 0 in spectrogram.shape:
        raise InputError(
            "expected a complex spectrogram of shape (batch, channel, freq, frame), "
            f"not {spectrogram.dtype} {tuple(spectrogram.shape)}"
        )
    if spectrogram.shape[1] > MAX_CHANNELS:
        raise InputError(f"separation takes at most {MAX_CHANNELS} channels, not {spectrogram.shape[1]}")


def check_iterations(n_iter: int) -> None:
    if not isinstance(n_iter, int) or n_iter < 0:
        raise InputError(f"n_iter must be a whole number, zero or more, not {n_iter!r}")


def channel_power(mixture: Tensor) -> Tensor:
    """Mean power (batch, channel). No gradient is needed: a channel's level cancels in the result."""
    parts = torch.view_as_real(mixture.resolve_conj()).detach()
    return torch.linalg.vector_norm(parts, dim=(2, 3, 4)).square() / (mixture.shape[2] * mixture.shape[3])


def reference_microphone(channel_power: Tensor) -> Tensor:
    """The index (...) of the first live channel, from powers (..., channel)."""
    live = channel_power >= DEAD_CHANNEL_POWER * channel_power.amax(-1, keepdim=True)
    return live.to(torch.uint8).argmax(-1)
