"""FASST as a Separator: find the directions, estimate the sources, fit the model, and filter."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import torch
from torch import Tensor

from arraysed.errors import InputError
from arraysed.parallel import thread_stream
from arraysed.separation.base import (
    DEAD_CHANNEL_POWER,
    SEPARATORS,
    Separator,
    check_spectrogram,
    nearest_n_fft,
    reference_microphone,
)
from arraysed.separation.fasst.by_spectra import shares_by_spectra
from arraysed.separation.fasst.description import Source
from arraysed.separation.fasst.directions import Directions, find_directions
from arraysed.separation.fasst.estimates import cancel_each_other, first_estimates
from arraysed.separation.fasst.grid import Grid, hann_response
from arraysed.separation.fasst.representations import (
    ERB,
    Filter,
    Representation,
    SineSTFT,
    filter_spectrogram,
)
from arraysed.separation.fasst.settings import FASSTSettings, Fit
from arraysed.separation.fasst.start import best_order, start_model, with_known_places
from arraysed.spectral import power_of

ONSET_SECONDS, PANNING_SECONDS = 0.032, 0.128  # the windows in which directions are looked for
MAX_VALUES = 250_000_000  # samples times channels times sources
SIDE_BY_SIDE_VALUES = 10_000_000  # Up to here each fit gets a core; beyond, that takes too much memory.


@SEPARATORS.register("fasst")
class FASST(Separator):
    """Any number of sources from 1 to 8 channels. The options are those of `FASSTSettings`.

    It fits a model to each mixture, and is not differentiable.
    """

    start_floor = 0.01  # Each source starts with this share of every point, so that EM can give it more.

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self.settings = FASSTSettings.parse(options, "FASST ")
        self.source_names = self.settings.names

    def with_sources(self, n_sources: int | None) -> "FASST":
        return FASST(**dict(self.settings) | {"n_sources": n_sources}) if n_sources else self

    def portable(self, described: dict[str, Any]) -> dict[str, Any]:
        sources = self.settings.model_dump(mode="json", include={"sources"})
        return described | sources if self.settings.sources else described

    def forward(self, spectrogram: Tensor) -> Tensor:
        images = self.images(spectrogram)
        reference = reference_microphone(power_of(spectrogram).mean((2, 3)))
        return images[torch.arange(len(images)), :, reference]

    @torch.no_grad()
    def images(self, spectrogram: Tensor) -> Tensor:
        check_spectrogram(spectrogram)
        _, n_channels, n_bins, n_frames = spectrogram.shape
        if self.settings.representation != "stft":
            raise InputError("the ERB representation is made from audio, and a spectrogram was given")
        if n_bins < 3 or not spectrogram.isfinite().all():
            raise InputError("FASST needs a spectrogram of three or more bins, without NaN or infinity")
        if n_channels == 1 and not self.settings.split_mono:
            return spectrogram[:, None].clone()
        grid = Grid.of_stft(n_bins, n_frames, self.settings.sample_rate, hann_response)
        fits, separated = self.settings.fits(n_channels), []
        for mixture in spectrogram:
            x = mixture / (level := _level(mixture))
            directions = self._directions(fits[0].sources, x, x, self.settings.sample_rate)
            snapshots = x.transpose(0, 1)[..., None].contiguous()
            filters = (
                self._fit(fit.sources, directions, snapshots, grid) for fit in _usable(fits, directions)
            )
            mean = torch.stack([filter_spectrogram(own, snapshots) for own in filters]).mean(0)
            separated.append(_spare_dead_channels(level * mean, mixture))
        return torch.stack(separated)

    @torch.no_grad()
    def split_audio(
        self, audio: Tensor, sample_rate: int, n_fft: int | None, reference: int | None
    ) -> Tensor:
        fits = self.settings.fits(len(audio))
        if audio.numel() * len(fits[0].sources) > MAX_VALUES:
            minutes = MAX_VALUES / len(audio) / len(fits[0].sources) / sample_rate / 60
            raise InputError(
                f"FASST takes {minutes:.0f} minutes of this audio at once; arraysed separate takes more"
            )
        n_fft = n_fft or nearest_n_fft(self.settings.window_seconds, sample_rate)
        x = audio / (level := _level(audio))
        short, long = (
            SineSTFT(x, sample_rate, nearest_n_fft(seconds, sample_rate)).snapshots[..., 0].transpose(0, 1)
            for seconds in (ONSET_SECONDS, PANNING_SECONDS)
        )
        directions = self._directions(fits[0].sources, short, long, sample_rate)
        del short, long
        fits = _usable(fits, directions)

        def estimate(fit: Fit) -> Tensor:
            signal = self._represent(x, sample_rate, max(4, round(n_fft * fit.window_scale)))
            return signal.synthesise(self._fit(fit.sources, directions, signal.snapshots, signal.grid))

        # Not on CUDA, whose linear algebra may not be first used by two threads at once.
        is_small = x.is_cpu and x.numel() * len(fits[0].sources) <= SIDE_BY_SIDE_VALUES
        total = reduce(Tensor.add_, (thread_stream if is_small and len(fits) > 1 else map)(estimate, fits))
        images = _spare_dead_channels(total * (level / len(fits)), audio)
        return images if reference is None else images[:, reference]

    def _represent(self, audio: Tensor, sample_rate: int, n_fft: int) -> Representation:
        if self.settings.representation == "erb":
            return ERB(audio, sample_rate, n_fft, self.settings.n_bands)
        return SineSTFT(audio, sample_rate, n_fft)

    def _directions(
        self, sources: Sequence[Source], short: Tensor, long: Tensor, sample_rate: float
    ) -> Directions:
        stated = {source.mixing for source in sources}
        is_panned = None if len(stated) > 1 or "auto" in stated else "instantaneous" in stated
        found = find_directions(short, long, sample_rate, len(sources), is_panned)
        if found.is_panned and is_panned is None and not found.coincide and cancel_each_other(found, long):
            # A direction was missed. Masks and full rank survive that.
            found = replace(found, is_panned=False)
        return with_known_places(sources, found, torch.linspace(0, sample_rate / 2, 257, dtype=torch.float64))

    def _first_shares(
        self, sources: Sequence[Source], directions: Directions, x: Tensor, grid: Grid
    ) -> tuple[Directions, Tensor]:
        """Each source's direction and power (source, freq, frame), in the order of `sources`."""
        if directions.coincide:
            return directions, shares_by_spectra(sources, power_of(x).sum((1, 3)), grid)
        steering = directions.steering_vectors(grid.frequencies)
        shares = power_of(first_estimates(steering, x, directions.is_panned)).sum((2, 4))
        order = best_order(sources, shares, grid)
        return directions[order], shares[order]

    def _start_steps(self, directions: Directions) -> int:
        """In a room the masks are often wrong, and a close fit would keep their errors."""
        return 30 if directions.is_panned else 5

    def _fit(
        self, sources: Sequence[Source], directions: Directions, snapshots: Tensor, grid: Grid
    ) -> Filter:
        settings, x = self.settings, snapshots / _level(snapshots)
        directions, shares = self._first_shares(sources, directions, x, grid)
        if settings.preset == "baseline" and not directions.coincide:
            steering = directions.steering_vectors(grid.frequencies)
            return lambda bands, part: first_estimates(steering[bands], part, directions.is_panned)
        shares = shares + (self.start_floor * power_of(x).sum((1, 3)) + 1e-12)
        model = start_model(
            sources, directions, shares, x, grid, self._start_steps(directions), settings.seed
        )
        generator = torch.Generator().manual_seed(settings.seed) if settings.inject_noise else None
        model.anneal(0 if settings.preset == "baseline" else settings.n_iter, settings.noise, generator)
        model.loosen(settings.loose_iterations, settings.noise[1])
        return lambda bands, part: model.wiener_filter(bands, part, settings.noise[1])


def _usable(fits: list[Fit], directions: Directions) -> list[Fit]:
    """Without directions, each fit would have its sources in another order, so one must do."""
    if directions.coincide:
        return fits[:1]
    return [fit for fit in fits if fit.only_for in (None, "panned" if directions.is_panned else "room")]


def _level(signal: Tensor) -> float:
    """The root mean square, or one for silence. Taken through the peak, so that no square leaves float32."""
    peak = signal.abs().max().item()
    return peak * (signal / peak).abs().square().mean().sqrt().item() if peak > 1e-30 else 1.0


def _spare_dead_channels(images: Tensor, mixture: Tensor) -> Tensor:
    """In a dead channel, images that only cancel each other give way to equal shares of what is there."""
    power = (mixture / _level(mixture)).abs().square().flatten(1).mean(1)
    is_dead = power < DEAD_CHANNEL_POWER * power.max()
    images[:, is_dead] = mixture[is_dead] / len(images)
    return images
