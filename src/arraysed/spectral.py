"""The STFT and mel bands."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import pad
from torchaudio.functional import melscale_fbanks

from arraysed.errors import InputError

SILENCE_BLOCK = 64  # This many zeros in a row are digital silence.


@dataclass(frozen=True)
class STFT:
    """A Hamming-window STFT. Frame n is centred on sample `n * hop`. The defaults are the paper's."""

    n_fft: int = 1024
    hop: int = 512

    def __post_init__(self) -> None:
        if not 0 < self.hop <= self.n_fft // 2:
            raise InputError(f"the STFT hop must be from 1 to half of n_fft ({self.n_fft}), not {self.hop}")

    @property
    def n_bins(self) -> int:
        return self.n_fft // 2 + 1

    def __call__(self, audio: Tensor) -> Tensor:
        """(..., sample) to complex (..., freq, frame)."""
        # Zero padding, because reflection fails on signals shorter than half a window.
        spectrogram = torch.stft(
            audio.reshape(-1, audio.shape[-1]),
            self.n_fft,
            self.hop,
            window=self._window(audio),
            pad_mode="constant",
            return_complex=True,
        )
        return spectrogram.reshape(*audio.shape[:-1], *spectrogram.shape[1:])

    def inverse(self, spectrogram: Tensor, n_samples: int) -> Tensor:
        """Complex (..., freq, frame) to (..., sample)."""
        window = self._window(spectrogram.real)
        if 2 * self.hop == self.n_fft:  # Several times as fast as istft, and ONNX can take it.
            frames = torch.fft.irfft(spectrogram.mT, self.n_fft) * window
            weights = window.square().expand(frames.shape[-2:])
            return (self._overlap_add(frames) / self._overlap_add(weights))[..., :n_samples]
        flat = spectrogram.reshape(-1, *spectrogram.shape[-2:])
        audio = torch.istft(flat, self.n_fft, self.hop, window=window, length=n_samples)
        return audio.reshape(*spectrogram.shape[:-2], n_samples)

    def _overlap_add(self, frames: Tensor) -> Tensor:
        """Half-overlapping (..., frame, sample) to (..., sample), from the first frame's centre."""
        return (frames[..., self.hop :] + pad(frames[..., 1:, : self.hop], (0, 0, 0, 1))).flatten(-2)

    def _window(self, like: Tensor) -> Tensor:
        # Written out, since ONNX's own Hamming window has other coefficients than torch's.
        phase = torch.arange(self.n_fft, dtype=like.dtype, device=like.device) * (2 * torch.pi / self.n_fft)
        return 0.54 - 0.46 * phase.cos()


def dc_offset(audio: Tensor) -> Tensor:
    """Each channel's mean, in the shape (..., sample) of the audio, but zero in digital silence.

    Taken from silence too, the mean would leave a faint constant there, and IVA trusts faint frames most.
    """
    n_samples = audio.shape[-1]
    blocks = pad(audio, (0, SILENCE_BLOCK - n_samples % SILENCE_BLOCK)).unflatten(-1, (-1, SILENCE_BLOCK))
    sounding = (
        (blocks.abs().amax(-1, keepdim=True) > 0)
        .to(audio.dtype)
        .expand_as(blocks)
        .flatten(-2)[..., :n_samples]
    )
    return sounding * (audio.sum(-1, keepdim=True) / sounding.sum(-1, keepdim=True).clamp_min(1))


def variance(audio: Tensor) -> Tensor:
    """Of each signal of (..., sample). `var` is several times slower."""
    return (audio - audio.mean(-1, keepdim=True)).square().mean(-1)


def power_of(spectrogram: Tensor) -> Tensor:
    """Squared magnitude. Unlike `abs`, it takes no root and is smooth at zero."""
    return spectrogram.real.square() + spectrogram.imag.square()


class MelBands(nn.Module):
    """Power (..., freq, frame) to power (..., mel, frame), in triangular bands up to Nyquist."""

    filters: Tensor

    def __init__(self, n_bins: int, n_mels: int, sample_rate: int) -> None:
        super().__init__()
        filters = melscale_fbanks(n_bins, 0.0, sample_rate / 2, n_mels, sample_rate)
        self.register_buffer("filters", filters.T.contiguous(), persistent=False)

    def forward(self, power: Tensor) -> Tensor:
        return self.filters @ power
