"""The local Gaussian model: its cost, one GEM iteration, and the Wiener filter."""

from collections.abc import Iterator, Sequence
from functools import reduce

import torch
from torch import Tensor

from arraysed.separation.fasst.power import Power
from arraysed.separation.fasst.spatial import Mixing, frame_sums, move_columns, reshape_covariance
from arraysed.separation.hermitian import (
    add_outer_products_,
    negated_inverse_,
    pack,
    times_vectors,
    trace_weights,
    unpack,
)
from arraysed.spectral import power_of

QUIETEST_BAND = 1e-9  # against the mean power, which is one
MODEL_SHARE = 1 / 3  # of a loosened power
LOADING = 64  # units of rounding, against a source's power
LEAST_SHARE = 1e-6  # of its prior power, that a point's posterior power keeps through rounding


class Model:
    """`snapshots` x is complex (freq, channel, frame, snapshot), and a point's covariance is C = Σ x xᴴ."""

    def __init__(self, snapshots: Tensor, mixings: Sequence[Mixing], powers: Sequence[Power]) -> None:
        self.mixings, self.powers = mixings, powers
        self.band_power = power_of(snapshots).sum(3).mean((1, 2)).double().clamp_min(QUIETEST_BAND)
        # (snapshot, channel, real or imaginary, freq, frame)
        self._snapshots = torch.view_as_real(snapshots.resolve_conj()).permute(3, 1, 4, 0, 2).contiguous()

    def anneal(
        self, n_iter: int, levels: tuple[float, float], generator: torch.Generator | None = None
    ) -> None:
        """Iterate while the noise's amplitude, against each band's, falls from one level to the other.

        With a `generator`, noise of that level is also added to the data.
        """
        for done in range(1, n_iter + 1):
            self.iterate(levels[0] + (levels[1] - levels[0]) * done / n_iter, generator)

    def iterate(self, level: float, generator: torch.Generator | None = None) -> None:
        noise, powers = level**2 * self.band_power, self._stacked_powers()
        gradient = self._gradient(powers, noise, generator)
        targets = _posterior_powers(powers, gradient, *self._spatial_step(powers, gradient, noise))
        for target, mixing, power in zip(targets, self.mixings, self.powers, strict=True):
            power.update(target, mixing.rank)
            power.normalise()
            scale = power_of(mixing.matrix).sum(2).mean().item()
            if mixing.is_adaptive and power.is_scalable and not 0.5 < scale < 2:
                mixing.matrix = mixing.matrix / scale**0.5
                power.rescale(scale)

    def loosen(self, n_iter: int, level: float) -> None:
        """Let each point's powers leave the model's, under an inverse-gamma prior. This ends the fit.

        A few atoms cannot follow speech from point to point, but the spatial cues can.
        """
        modelled, noise = [power.values for power in self.powers], level**2 * self.band_power
        weights = trace_weights(self._covariances()) / noise.new_tensor([[m.rank] for m in self.mixings])
        for _ in range(n_iter):
            powers = self._stacked_powers()
            targets = _posterior_powers(
                powers, self._gradient(powers, noise, None), noise.new_ones(1, 1), weights
            )
            for power, start, target in zip(self.powers, modelled, targets, strict=True):
                power.values = target.lerp_(start, MODEL_SHARE)

    def cost(self, level: float) -> float:
        """The poster's equation 4, with the states' probabilities as the only prior."""
        planes = self._covariance(self._stacked_powers(), level**2 * self.band_power, slice(None))
        total = -sum(pivot.log().sum(dtype=torch.float64) for pivot in negated_inverse_(planes))
        for x in self._snapshots:
            total -= (torch.stack(times_vectors(planes, x)) * x).sum(dtype=torch.float64)
        return float(total) + sum(
            chain.states.cost for p in self.powers for chain in p.chains if chain.states
        )

    def wiener_filter(self, bands: slice, x: Tensor, level: float) -> Tensor:
        """Equation 3, from snapshots of some bands to (source, freq, channel, frame, snapshot).

        Each source takes the noise in proportion to its power, so that the images add up to x.
        """
        powers, noise = self._stacked_powers(bands).double(), level**2 * self.band_power[bands]
        negated_inverse_(planes := self._covariance(powers, noise, bands))
        inverse = -unpack(planes.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)[..., None]
        whitened = reduce(
            torch.add, (inverse[:, :, channel] * x[:, None, channel] for channel in range(x.shape[1]))
        )
        covariances = self._covariances()[bands]
        heard = powers * covariances.diagonal(0, 2, 3).real.sum(2, keepdim=True)
        noise_shares = noise[:, None, None] * heard / heard.sum(1, keepdim=True)
        images = x.new_empty(len(self.powers), *x.shape)
        for j, image in enumerate(images):
            steered = (covariances[:, j] @ whitened.flatten(2)).view_as(whitened)
            image.copy_(steered * powers[:, j, None, :, None] + whitened * noise_shares[:, j, None, :, None])
        return images + (x - images.sum(0)) / len(images)  # what rounding lost, where Σ is nearly singular

    def _gradient(self, powers: Tensor, noise: Tensor, generator: torch.Generator | None) -> Tensor:
        """The E-step: M = Σ⁻¹ C Σ⁻¹ - Σ⁻¹ as planes, from which every posterior statistic follows."""
        snapshots = list(self._snapshots)
        if generator:
            fresh = torch.randn(snapshots[0].shape, generator=generator).to(powers)
            snapshots.append(fresh * (noise / 2).sqrt().to(powers)[:, None])
        negated_inverse_(planes := self._covariance(powers, noise, slice(None)))
        for whitened in [times_vectors(planes, x) for x in snapshots]:
            add_outer_products_(planes, whitened)
        return planes

    def _spatial_step(self, powers: Tensor, gradient: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        """Update the mixings. Returns each source's a (freq, source) and B (freq, source, channel²)."""
        sums = frame_sums(powers, gradient)
        linear, quadratic = [], []
        for mixing, total in zip(self.mixings, sums, strict=True):
            if mixing.is_adaptive and mixing.is_full_rank:
                a, b = reshape_covariance(mixing, total / powers.shape[2])
            else:
                a, b = noise.new_ones(1), mixing.covariance / mixing.rank
            linear.append(a.expand(len(noise)))
            quadratic.append(b.expand(len(noise), -1, -1))
        if moving := [j for j, m in enumerate(self.mixings) if m.is_adaptive and not m.is_full_rank]:
            own = powers if len(moving) == len(self.mixings) else powers[:, moving]
            move_columns([self.mixings[j] for j in moving], own, gradient, sums[moving], noise)
        return torch.stack(linear, 1), trace_weights(torch.stack(quadratic, 1))

    def _stacked_powers(self, bands: slice = slice(None)) -> Tensor:
        """(freq, source, frame)"""
        return torch.stack([power.values[bands] for power in self.powers], 1)

    def _covariances(self) -> Tensor:
        """(freq, source, channel, channel)"""
        return torch.stack([m.covariance.expand(len(self.band_power), -1, -1) for m in self.mixings], 1)

    def _covariance(self, powers: Tensor, noise: Tensor, bands: slice) -> Tensor:
        """Σ = Σ_j v R + σ² Id, as planes."""
        packed = pack(self._covariances()[bands])
        # Where one source towers over the noise, rounding would otherwise leave Σ singular.
        diagonal = packed.diagonal(0, 2, 3)
        diagonal += LOADING * torch.finfo(powers.dtype).eps * diagonal.sum(2, keepdim=True)
        packed = packed.to(powers)
        planes = (packed.flatten(2).mT @ powers).unflatten(1, packed.shape[2:])
        planes.diagonal(0, 1, 2).add_(noise.to(powers)[:, None, None])
        return planes


def _posterior_powers(
    powers: Tensor, gradient: Tensor, linear: Tensor, quadratic: Tensor
) -> Iterator[Tensor]:
    """Each source's ξ = v (a + v tr(B M)), as (freq, frame)."""
    shares = (quadratic.to(powers) @ gradient.flatten(1, 2)).mul_(powers).add_(linear.to(powers)[..., None])
    for share, power in zip(shares.unbind(1), powers.unbind(1), strict=True):
        yield share.clamp_min(LEAST_SHARE).mul_(power)
