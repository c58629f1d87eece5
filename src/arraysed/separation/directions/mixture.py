"""A complex angular central Gaussian mixture: a class for each direction, and a last for the background.

A point z of unit length has the likelihood 1 / (det R (zᴴ R⁻¹ z)^M) under a class's covariance R. Each
bin learns its own R, and so the room's echoes. Neighbouring bins share the classes' weights, which with
the common start keeps every class on one source at all frequencies.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import conv1d, pad

from arraysed.separation.cover import TINY
from arraysed.separation.directions.candidates import CHANCE, Guides, bin_weights
from arraysed.separation.hermitian import negated_inverse_, trace_factors

DIRECT_SHARE = 0.2  # of a starting covariance; the rest is diffuse
PRIOR_FRAMES = 2  # A covariance is pulled towards the diffuse one as by this many frames of it.
MIN_DIFFUSE_SHARE = 1e-3
N_BANDS = 16
# Weights are smoothed over frames and flattened by a power. Otherwise a strong source takes whole frames.
FRAME_REACH, FRAME_POWER = 4, 0.7
BAND_REACH, BAND_POWER = 2, 0.8
MIN_WEIGHT = 0.01
MIN_ACTIVITY = 0.002


def fit_posteriors(points: Tensor, guides: Guides, hertz: Tensor, n_iter: int) -> Tensor:
    """(freq, class, frame), by EM on the outer products (freq, channel², frame) of whitened unit vectors."""
    n_channels = math.isqrt(points.shape[1])
    identity = 2 - trace_factors(n_channels, points)
    direct = identity + DIRECT_SHARE * (n_channels * guides.covariances - identity)
    covariances = torch.cat([direct, identity.expand_as(direct[:, :1])], 1)
    weights = pad(_smoothed(guides.activity, 2) + MIN_ACTIVITY, (0, 0, 0, 1), value=CHANCE)

    bands, in_use = _bands(hertz), pad(guides.is_new.to(points.dtype), (0, 1), value=1)
    posteriors, closeness = _expectation(points, covariances, weights, bands, in_use)
    for _ in range(n_iter):
        shares = (bin_weights(hertz) @ posteriors.flatten(1)).view_as(weights)
        weights = _smoothed(shares, FRAME_REACH) ** FRAME_POWER + MIN_WEIGHT
        covariances = _learned_covariances(points, posteriors, closeness, identity)
        posteriors, closeness = _expectation(points, covariances, weights, bands, in_use)
    return posteriors


def _expectation(
    points: Tensor, covariances: Tensor, weights: Tensor, bands: Tensor, in_use: Tensor
) -> tuple[Tensor, Tensor]:
    """The posteriors, and the closeness 1 / (zᴴ R⁻¹ z), both (freq, class, frame).

    Posteriors under each frame's `weights` (class, frame) give each band's weights, and those the result.
    """
    n_channels = math.isqrt(points.shape[1])
    planes = (
        covariances.permute(1, 2, 0)
        .unflatten(1, (n_channels, -1))
        .clone(memory_format=torch.contiguous_format)
    )
    over_determinant = torch.stack(negated_inverse_(planes)).prod(0).T * in_use
    inverses = -planes.flatten(1, 2).permute(2, 0, 1) * trace_factors(n_channels, points)
    # A unit vector gives at least 1 / M. Only silent points fall under the floor.
    closeness = (inverses.contiguous() @ points).clamp_min_(0.5 / n_channels).reciprocal_()
    likelihood = _whole_power(closeness, n_channels).mul_(over_determinant[..., None])

    shares = (bands / bands.sum(1, keepdim=True).clamp_min(TINY)) @ _shared_out(likelihood * weights).flatten(
        1
    )
    band_weights = _smoothed(shares.view(-1, weights.shape[1]), BAND_REACH) ** BAND_POWER + MIN_WEIGHT
    posteriors = (bands.T @ band_weights.view_as(shares)).view_as(likelihood).mul_(likelihood)
    return _shared_out(posteriors), closeness


def _learned_covariances(points: Tensor, posteriors: Tensor, closeness: Tensor, identity: Tensor) -> Tensor:
    scatter = (posteriors * closeness) @ points.mT
    scatter = scatter * (identity.sum() / ((scatter * identity).sum(2, keepdim=True) + TINY))
    diffuse = PRIOR_FRAMES / (posteriors.sum(2, keepdim=True) + PRIOR_FRAMES)
    return torch.lerp(scatter, identity, diffuse.clamp_min(MIN_DIFFUSE_SHARE))


def _whole_power(x: Tensor, exponent: int) -> Tensor:
    """A new tensor, for an exponent over one. Squaring is several times as fast as `pow`."""
    even = x.square() if exponent < 4 else _whole_power(x, exponent // 2).square_()
    return even.mul_(x) if exponent % 2 else even


def _shared_out(scores: Tensor) -> Tensor:
    return scores.mul_((scores.sum(1, keepdim=True) + TINY).reciprocal_())


def _smoothed(rows: Tensor, reach: int) -> Tensor:
    """(row, frame) under a triangular window."""
    window = reach + 1 - torch.arange(-reach, reach + 1, dtype=rows.dtype, device=rows.device).abs()
    return conv1d(pad(rows[:, None], (reach, reach), "replicate"), (window / window.sum())[None, None])[:, 0]


def _bands(hertz: Tensor) -> Tensor:
    """Triangles (band, freq) on a mel-like scale, which add up to one in every bin."""
    pitch = torch.log1p(hertz / 1000)
    centres = torch.arange(N_BANDS, device=hertz.device)[:, None]
    return (1 - (pitch / pitch[-1] * (N_BANDS - 1) - centres).abs()).clamp_min(0)
