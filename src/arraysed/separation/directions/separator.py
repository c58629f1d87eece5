"""Find the directions, fit the mixture model, and mask."""

from copy import copy

import torch
from torch import Tensor

from arraysed.audio import check_sample_rate
from arraysed.errors import InputError
from arraysed.separation.base import (
    SEPARATORS,
    Separator,
    channel_power,
    check_iterations,
    check_spectrogram,
    nearest_n_fft,
    reference_microphone,
)
from arraysed.separation.cover import TINY
from arraysed.separation.directions.candidates import find_guides
from arraysed.separation.directions.mixture import fit_posteriors
from arraysed.separation.directions.vectors import (
    interleave,
    normalised,
    outer_products,
    whitening,
)
from arraysed.separation.planes import Planes

WINDOW_SECONDS = 0.085  # long enough to hold a room's first echoes
MAX_SOURCES = 16
SOFTNESS = 0.7  # Posteriors are surer than they should be, so they are raised to this power.


@SEPARATORS.register("directions")
class DirectionMixture(Separator):
    """`n_sources` from any 2 to 8 microphones, each from one direction.

    With `background`, the last is instead the diffuse sound, which is otherwise shared out among them. It
    fits masks to each mixture, and no gradient flows through them. One channel comes back as it is.
    """

    def __init__(
        self, n_sources: int = 5, n_iter: int = 2, sample_rate: int = 24000, background: bool = True
    ) -> None:
        super().__init__()
        if not isinstance(n_sources, int) or not 2 <= n_sources <= MAX_SOURCES:
            raise InputError(f"directions takes 2 to {MAX_SOURCES} sources, not {n_sources!r}")
        check_iterations(n_iter)
        check_sample_rate(sample_rate, "directions")
        self.n_sources, self.n_iter, self.sample_rate = n_sources, n_iter, sample_rate
        self.background = bool(background)

    def with_sources(self, n_sources: int | None) -> "DirectionMixture":
        return DirectionMixture(n_sources, self.n_iter, self.sample_rate, False) if n_sources else self

    def split_audio(
        self, audio: Tensor, sample_rate: int, n_fft: int | None, reference: int | None
    ) -> Tensor:
        at_rate = copy(self)
        at_rate.sample_rate = sample_rate
        n_fft = n_fft or nearest_n_fft(WINDOW_SECONDS, sample_rate)
        return Separator.split_audio(at_rate, audio, sample_rate, n_fft, reference)

    def forward(self, spectrogram: Tensor) -> Tensor:
        masks = self._masks(spectrogram)
        reference = reference_microphone(channel_power(spectrogram))
        items = torch.arange(len(spectrogram), device=spectrogram.device)
        heard = Planes(spectrogram.real, spectrogram.imag)[items, reference]
        return (heard[:, None] * masks).to_complex()

    def images(self, spectrogram: Tensor) -> Tensor:
        return self._masks(spectrogram)[:, :, None] * spectrogram[:, None]

    @torch.no_grad()
    def _masks(self, spectrogram: Tensor) -> Tensor:
        """Each source's share (batch, source, freq, frame) of every point."""
        check_spectrogram(spectrogram)
        if spectrogram.shape[1] == 1:
            return torch.ones_like(spectrogram.real)
        if spectrogram.shape[2] < 2:
            raise InputError("directions needs a spectrogram of two or more bins")
        mixtures = zip(spectrogram.real.transpose(1, 2), spectrogram.imag.transpose(1, 2), strict=True)
        soft = torch.stack([self._posteriors(interleave(*mixture)) for mixture in mixtures]).transpose(1, 2)
        soft = soft.add_(TINY).log_().mul_(SOFTNESS).exp_()  # faster than pow
        return soft / soft.sum(1, keepdim=True)

    def _posteriors(self, mixture: Tensor) -> Tensor:
        """Vectors (freq, 2 * channel, frame) to (freq, source, frame)."""
        hertz = torch.linspace(0, self.sample_rate / 2, len(mixture)).to(mixture)
        units = normalised(mixture)
        whiten = whitening(units)
        points = outer_products(normalised(whiten @ units))
        guides = find_guides(units, whiten, points, hertz, self.n_sources - self.background)
        return fit_posteriors(points, guides, hertz, self.n_iter)[:, : self.n_sources]
