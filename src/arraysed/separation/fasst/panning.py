"""Directions that differ in level alone: the real vectors round which the mixture's clearest points crowd."""

from itertools import pairwise

import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, normalize

from arraysed.separation.cover import TINY, audible, best_cover

N_BANDS = 12
POINTS_IN_BAND = 500
MAX_CANDIDATES = 500
LEAST_SPREAD = 0.04  # radians
MAX_PHASE_EXCESS = 7  # for nine points in ten. Panned mixtures give 2 or less, and spaced microphones 20.


class ClearestPoints:
    """The points of an STFT (channel, freq, frame) whose neighbourhoods have most nearly one direction."""

    def __init__(self, x: Tensor) -> None:
        n_channels, n_bins, n_frames = x.shape
        products = torch.view_as_real(x[:, None] * x.conj()).movedim(-1, 0).flatten(0, 2)
        local = avg_pool2d(products, 3, 1, 1).unflatten(0, (2, n_channels, n_channels)).flatten(3)
        power = local[0].diagonal().sum(1)
        purity = (local / (power + TINY)).square().sum((0, 1, 2)) * audible(power)  # one for a lone source
        # Each band has its share. Otherwise a source that is alone in the treble would have them all.
        edges = (torch.linspace(0, 1, N_BANDS + 1) ** 2.5 * n_bins).ceil().long().unique() * n_frames
        chosen = torch.cat(
            [
                first + purity[first:end].topk(min(POINTS_IN_BAND, (end - first) // 10 + 1)).indices
                for first, end in pairwise(edges.tolist())
            ]
        )
        chosen = chosen[purity[chosen] >= min(TINY, purity.max().item())]
        values, vectors = torch.linalg.eigh(torch.complex(*local[..., chosen].double()).permute(2, 0, 1))
        self.impurity = (values[:, :-1].sum(1) / (values[:, -1] + TINY)).clamp_min(
            0
        )  # power off the direction
        squares = vectors[..., -1].square().sum(1, keepdim=True)
        self.vectors = normalize(
            (vectors[..., -1] * torch.exp(-0.5j * squares.angle())).real
        )  # (point, channel)
        self._out_of_phase = (1 - squares[:, 0].abs()) / 2

    @property
    def are_panned(self) -> bool:
        """As a mixing desk leaves them: no further out of phase than the other sources' leakage explains."""
        return bool((self._out_of_phase / (self.impurity + 1e-8)).quantile(0.9) < MAX_PHASE_EXCESS)

    def pan_gains(self, n_sources: int) -> Tensor:
        """(source, channel)"""
        spread = LEAST_SPREAD**2 + self.impurity

        def affinity(directions: Tensor) -> Tensor:
            return torch.exp(((directions @ self.vectors.T).square() - 1) / (2 * spread))

        candidates = self.vectors[:: max(1, len(self.vectors) // MAX_CANDIDATES)]
        gains = candidates[best_cover(affinity(candidates).float(), n_sources)]
        for _ in range(5):  # Each moves to the axis of its own points, of which the purest count most.
            near = affinity(gains)
            weights = near * (near == near.amax(0)) / (1e-6 + self.impurity)
            scatter = (weights[:, None] * self.vectors.T) @ self.vectors + TINY * gains[:, :, None] * gains[
                :, None
            ]
            gains = torch.linalg.eigh(scatter).eigenvectors[..., -1]
        return gains * torch.where(gains.sum(1, keepdim=True) < 0, -1, 1)
