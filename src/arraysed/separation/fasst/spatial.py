"""The sources' mixing matrices A, whose A Aᴴ are their spatial covariances, and the spatial M-step."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement

import torch
from torch import Tensor

from arraysed.separation.hermitian import unpack

RIDGE = 1e-12


@dataclass
class Mixing:
    matrix: Tensor  # complex128 (freq, channel, rank). If instantaneous, it is real and has one row of freq.
    is_instantaneous: bool
    is_adaptive: bool

    @property
    def rank(self) -> int:
        return self.matrix.shape[2]

    @property
    def is_full_rank(self) -> bool:
        return self.rank == self.matrix.shape[1]

    @property
    def covariance(self) -> Tensor:
        return self.matrix @ self.matrix.mH


def frame_sums(weights: Tensor, gradient: Tensor) -> Tensor:
    """Σ_n weight M: (freq, weight, frame) and M's planes to complex (weight, freq, channel, channel)."""
    sums = weights @ gradient.flatten(1, 2).mT
    return unpack(sums.unflatten(2, gradient.shape[1:3]).transpose(0, 1).double())


def reshape_covariance(mixing: Mixing, mean_gradient: Tensor) -> tuple[Tensor, Tensor]:
    """EM for a full-rank covariance, which needs no noise: R + R mean(v M) R.

    Returns the posterior power's terms under the new covariance: ξ = a v + v² tr(B M), as a and B.
    """
    old, identity = mixing.matrix, torch.eye(mixing.rank, device=mean_gradient.device)
    if mixing.is_instantaneous:
        mean_gradient = mean_gradient.mean(0, keepdim=True).real.to(old)
    root, failed = torch.linalg.cholesky_ex(old.mH @ mean_gradient @ old + identity)
    root = torch.where(failed[:, None, None] > 0, identity, root)  # Rounding spoiled it, so that bin stays.
    mixing.matrix = old @ root
    inverse = torch.linalg.solve_triangular(root, identity.to(root), upper=False)
    whitened = inverse @ old.mH
    return inverse.abs().square().sum((1, 2)) / mixing.rank, whitened.mH @ whitened / mixing.rank


def move_columns(
    mixings: Sequence[Mixing], powers: Tensor, gradient: Tensor, sums: Tensor, noise: Tensor
) -> None:
    """EM for sources of less than full rank: regress the noise on their latent signals.

    `powers` is (freq, source, frame), `sums` its `frame_sums`, and `noise` (freq) the variance σ².
    """
    matrices = [mixing.matrix.expand(len(noise), -1, -1) for mixing in mixings]
    latent = _latent_correlations(matrices, powers, gradient)  # Q
    residual = noise[:, None, None] * torch.cat(
        [total @ a for total, a in zip(sums, matrices, strict=True)], 2
    )
    for is_instantaneous in (False, True):
        chosen = [mixing for mixing in mixings if mixing.is_instantaneous == is_instantaneous]
        if not chosen:
            continue
        columns = torch.tensor(
            [m.is_instantaneous == is_instantaneous for m in mixings for _ in range(m.rank)]
        )
        own, pull = latent[:, columns][:, :, columns], residual[:, :, columns]
        if is_instantaneous:
            own, pull = (
                (part.real / noise[:, None, None]).sum(0, keepdim=True).to(part) for part in (own, pull)
            )
        ridged = own + torch.diag_embed(RIDGE * own.diagonal(0, 1, 2).abs())
        step = torch.linalg.solve_ex(ridged, pull, left=False).result.nan_to_num(0, 0, 0)
        residual = residual - step @ latent[:, columns]
        for mixing, part in zip(chosen, step.split([mixing.rank for mixing in chosen], 2), strict=True):
            mixing.matrix = mixing.matrix + part


def _latent_correlations(matrices: Sequence[Tensor], powers: Tensor, gradient: Tensor) -> Tensor:
    """Σ_n E[s sᴴ]: complex (freq, column, column)."""
    pairs = list(combinations_with_replacement(range(len(matrices)), 2))
    products = powers.new_empty(len(powers), len(pairs), powers.shape[2])
    for place, (j, k) in enumerate(pairs):
        torch.mul(powers[:, j], powers[:, k], out=products[:, place])
    blocks = {}
    for (j, k), total in zip(pairs, frame_sums(products, gradient), strict=True):
        blocks[j, k] = matrices[j].mH @ total @ matrices[k]
        blocks[k, j] = blocks[j, k].mH
    sources = range(len(matrices))
    prior = torch.cat(
        [powers[:, j].sum(1, keepdim=True).expand(-1, matrices[j].shape[2]) for j in sources], 1
    )
    return torch.cat([torch.cat([blocks[j, k] for k in sources], 2) for j in sources], 1) + prior.diag_embed()
