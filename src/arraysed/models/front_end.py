"""From a waveform to the log-mel spectrogram of each separated source."""

import math
from collections.abc import Sequence
from typing import Annotated, Any

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from arraysed.separation import SEPARATORS
from arraysed.settings import Settings
from arraysed.spectral import STFT, MelBands, dc_offset, power_of

MEL_FLOOR = 1e-8  # about the quantisation noise of 16-bit audio
PASSBAND = 0.93  # the share of a recording's band that resampling leaves whole
SILENCE_DBFS = -85  # white noise at this level is just audible; dither is not

WindowLength = Annotated[int, Field(ge=64, le=16384, multiple_of=2)]


class FrontEndSettings(Settings):
    sample_rate: Annotated[int, Field(ge=8000, le=192000, multiple_of=10)]
    n_fft: WindowLength
    hop: PositiveInt
    n_mels: Annotated[int, Field(ge=8, le=512)]
    separator: dict[str, Any]
    separator_n_fft: WindowLength | None = None  # of the separator's own STFT, at half overlap
    mixture_share: Annotated[float, Field(ge=0, le=1)] = 0  # of its power, added to each source's


class FrontEnd(nn.Module):
    def __init__(self, settings: FrontEndSettings) -> None:
        super().__init__()
        self.settings = settings
        self.stft = STFT(settings.n_fft, settings.hop)
        own = settings.separator_n_fft
        self.separator_stft = STFT(own, own // 2) if own else self.stft
        self.separator = SEPARATORS.build(settings.separator)
        self.mel = MelBands(self.stft.n_bins, settings.n_mels, settings.sample_rate)
        white_band = torch.hamming_window(settings.n_fft).square().sum() * self.mel.filters.sum(1).max()
        self._silence = math.log10(white_band) + SILENCE_DBFS / 10

    def forward(self, audio: Tensor, recorded_rate: float | None = None) -> Tensor:
        """(batch, channel, sample) to log-mels (batch, source, frame, mel).

        `recorded_rate` is the sample rate before resampling, if that was lower.
        """
        return self._of_mixture(self._spectrogram(audio), audio.shape[-1], recorded_rate)

    def of_subsets(self, audio: Tensor, subsets: Sequence[Sequence[int]], recorded_rate: float) -> Tensor:
        """`forward` on equally large subsets of the channels of (channel, sample), sharing one STFT."""
        return self._of_mixture(
            self._spectrogram(audio)[torch.tensor(subsets)], audio.shape[-1], recorded_rate
        )

    def of_sources(self, sources: Tensor, recorded_rate: float | None) -> Tensor:
        """`forward` on waveforms (batch, source, sample) that are apart already."""
        return self._log_mel(self.stft(sources), recorded_rate)

    def separate(self, audio: Tensor) -> Tensor:
        """The waveforms (batch, source, sample) behind `forward`'s log-mels."""
        return self.separator_stft.inverse(self.separator(self._spectrogram(audio)), audio.shape[-1])

    def sounding(self, log_mel: Tensor) -> Tensor:
        """(batch, source, frame): false where the mixture is silent, and for a source that is empty."""
        loudest = log_mel.amax(3).float()
        mixture_sounds = loudest.amax(1, keepdim=True) > self._silence
        return mixture_sounds & (loudest.amax(2, keepdim=True) > math.log10(2 * MEL_FLOOR))

    def _spectrogram(self, audio: Tensor) -> Tensor:
        return self.separator_stft(audio - dc_offset(audio))

    def _of_mixture(self, spectrogram: Tensor, n_samples: int, recorded_rate: float | None) -> Tensor:
        sources = self.separator(spectrogram)
        if self.separator_stft != self.stft:
            return self.of_sources(self.separator_stft.inverse(sources, n_samples), recorded_rate)
        return self._log_mel(sources, recorded_rate)

    def _log_mel(self, sources: Tensor, recorded_rate: float | None) -> Tensor:
        power = self.mel(power_of(sources))
        if self.settings.mixture_share:  # It fills the holes that a filter leaves, and shows what was there.
            power = power + self.settings.mixture_share * self.mel(power_of(sources.sum(1, keepdim=True)))
        log_mel = (power + MEL_FLOOR).log10().mT
        if recorded_rate and recorded_rate < self.settings.sample_rate:
            # Bands that the recording lacks repeat its highest. Left empty, they would halve a model's F1.
            cutoff = int(PASSBAND * self.stft.n_bins * recorded_rate / self.settings.sample_rate)
            n_kept = max(1, int((self.mel.filters[:, cutoff:].sum(1) == 0).sum()))
            log_mel = log_mel[..., torch.arange(self.settings.n_mels).clamp_max(n_kept - 1)]
        # Rounded as the float16 cache is, so that a model sees the same input with and without it.
        return log_mel + (log_mel.half() - log_mel).detach()
