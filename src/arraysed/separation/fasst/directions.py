"""Where the sources are, from the mixture alone and with no array geometry."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from arraysed.separation.cover import TINY, audible, best_cover
from arraysed.separation.fasst.panning import ClearestPoints
from arraysed.spectral import power_of

MAX_FRAMES = 2000  # Of longer audio, evenly spaced stretches are looked at.
STRETCH_FRAMES = 100
MAX_CANDIDATES = 400
MAX_DELAY = 0.006  # seconds: 2 m
DELAY_STEPS = 8  # to a sample
SAME_DIRECTION = 0.9999  # the cosine of 0.8 degrees
ONSET_RISE = 4  # A point counts once it has this many times the power that went before.


@dataclass(frozen=True)
class Directions:
    gains: Tensor  # (source, channel)
    delays: Tensor  # (source, channel), in seconds
    is_panned: bool  # whether the mixture is instantaneous

    def __getitem__(self, sources: list[int]) -> "Directions":
        return Directions(self.gains[sources], self.delays[sources], self.is_panned)

    @property
    def coincide(self) -> bool:
        """Whether all are one, as with a single microphone or with mono saved as stereo."""
        unit = self.gains / self.gains.norm(dim=1, keepdim=True)
        return bool((unit @ unit[0]).abs().min() > SAME_DIRECTION and (self.delays == self.delays[0]).all())

    def steering_vectors(self, hertz: Tensor) -> Tensor:
        """Complex (freq, channel, source), of unit length."""
        phases = -2 * torch.pi * hertz[:, None, None] * self.delays.T
        return (self.gains / self.gains.norm(dim=1, keepdim=True)).T * torch.exp(1j * phases)


def find_directions(
    short: Tensor, long: Tensor, sample_rate: float, n_sources: int, is_panned: bool | None = None
) -> Directions:
    """From STFTs (channel, freq, frame). Short windows show onsets, and long ones resolve a bass line.

    `is_panned` is found out, unless it is given.
    """
    if len(long) == 1:
        ones = torch.ones(n_sources, 1, dtype=torch.float64)
        return Directions(ones, 0 * ones, True)
    points = ClearestPoints(_sampled(long))
    gains = points.pan_gains(n_sources)
    by_level = Directions(
        gains, torch.zeros_like(gains), points.are_panned if is_panned is None else is_panned
    )
    if by_level.is_panned:
        return by_level
    # In a room, spaced microphones differ in delay, and coincident ones in level.
    onsets = _Onsets(_sampled(short), sample_rate)
    return max(
        onsets.by_delay(n_sources),
        by_level,
        key=lambda found: onsets.fit(found).amax(0).square().sum().item(),
    )


def _sampled(x: Tensor) -> Tensor:
    if x.shape[2] > MAX_FRAMES:
        starts = torch.linspace(0, x.shape[2] - STRETCH_FRAMES, MAX_FRAMES // STRETCH_FRAMES).long()
        x = x[..., (starts[:, None] + torch.arange(STRETCH_FRAMES)).flatten()]
    return x.cpu()


class _Onsets:
    """Where a sound has just begun, it has come by the direct path alone."""

    def __init__(self, x: Tensor, sample_rate: float) -> None:
        power = power_of(x).sum(0)
        padded = pad(power, (2, 0))
        before = (padded[:, :-2] + padded[:, 1:-1]) / 2
        freshness = (1 - ONSET_RISE * before / (power + TINY)).clamp_min(0)
        self.weights = freshness * audible(power)  # (freq, frame)
        self.weights[:, :2] = self.weights[:, -2:] = 0  # The audio's cut ends click in all channels at once.
        self.vectors, self.sample_rate = x / (power + TINY).sqrt(), sample_rate

    def by_delay(self, n_sources: int) -> Directions:
        """Each frame's best delays (GCC-PHAT) are a candidate. Those that explain most frames win."""
        rate, n_fft = self.sample_rate * DELAY_STEPS, 2 * (len(self.weights) - 1) * DELAY_STEPS
        reach = min(int(MAX_DELAY * rate), n_fft // 2 - 1)
        loudest = int(power_of(self.vectors).sum((1, 2)).argmax())  # The first channel may be dead.
        steps = torch.arange(-reach, reach + 1)
        correlations = [
            torch.fft.irfft(((channel * self.vectors[loudest].conj()).sgn() * self.weights).T, n_fft)[
                :, steps
            ]
            for channel in self.vectors
        ]  # each (frame, delay)
        peaks, best = torch.stack(correlations).max(2)
        best[peaks <= 0] = reach  # no delay where there is no sign of one
        candidates = best[:, peaks.sum(0).topk(min(MAX_CANDIDATES, peaks.shape[1])).indices].unique(dim=1)
        affinity = torch.stack([c[:, own] for c, own in zip(correlations, candidates, strict=True)]).sum(0)
        affinity -= correlations[loudest][:, reach, None]  # its likeness to itself
        affinity = affinity.T.clamp_min(0)  # (candidate, frame)
        chosen = best_cover(affinity, n_sources)

        own_frames = affinity[chosen] * (affinity[chosen] == affinity[chosen].amax(0))
        gains = (own_frames @ (power_of(self.vectors) * self.weights).sum(1).T + TINY).sqrt()
        return Directions(gains.double(), steps[candidates[:, chosen].T].double() / rate, False)

    def fit(self, directions: Directions) -> Tensor:
        """(source, frame): how much more of the frame lies along each direction than by chance."""
        hertz = torch.linspace(0, self.sample_rate / 2, len(self.weights), dtype=torch.float64)
        steering = directions.steering_vectors(hertz).to(self.vectors)
        along = power_of(steering.mH @ self.vectors.transpose(0, 1)) - 1 / len(self.vectors)
        return (along * self.weights[:, None]).sum(0).clamp_min(0)
