"""A Hermitian matrix at every time-frequency point, as real planes (freq, channel, channel, frame).

The upper triangle and diagonal hold the real parts. Place (j, i) below holds the imaginary part of (i, j).
Every step then runs along whole planes, which is far faster than a call for each small matrix.
"""

from itertools import combinations

import torch
from torch import Tensor


def pack(matrices: Tensor) -> Tensor:
    """Complex Hermitian (..., channel, channel) to real."""
    is_upper = torch.ones(matrices.shape[-2:], dtype=torch.bool, device=matrices.device).triu()
    return torch.where(is_upper, matrices.real, -matrices.imag)


def unpack(planes: Tensor) -> Tensor:
    """As a product with the matrix that each plane stands for, since `triu` is slow on many small ones."""
    size = planes.shape[-1]
    units = torch.eye(size**2, dtype=planes.dtype, device=planes.device).view(-1, size, size)
    upper, lower = units.triu(1), units.tril(-1)
    basis = torch.stack([units - lower + upper.mT, lower.mT - lower], 3).flatten(1)
    return torch.view_as_complex((planes.reshape(-1, size**2) @ basis).view(*planes.shape, 2))


def trace_weights(matrices: Tensor) -> Tensor:
    """Real (..., channel²), whose dot product with the planes of M is tr(matrices M)."""
    return (packed := pack(matrices)).flatten(-2) * trace_factors(matrices.shape[-1], packed)


def trace_factors(n_channels: int, like: Tensor) -> Tensor:
    """(channel²): a plane off the diagonal stands for two entries."""
    return 2 - torch.eye(n_channels, dtype=like.dtype, device=like.device).flatten()


def negated_inverse_(planes: Tensor) -> list[Tensor]:
    """Turn positive definite matrices into minus their inverses, by sweeping each channel out.

    Returns one over each pivot (freq, frame). Their product is one over the determinant.
    """
    entry = _Entries(planes)
    reciprocals = []
    for k in entry.channels:
        pivot = entry.real[k][k]
        reciprocals.append(scale := pivot.reciprocal())
        others = [i for i in entry.channels if i != k]
        for i in others:
            real, imag, sign = entry(i, k)
            scaled_real, scaled_imag = real * scale, imag * scale
            for j in (j for j in others if j >= i):
                other_real, other_imag, other_sign = entry(k, j)
                entry.real[i][j].addcmul_(scaled_real, other_real, value=-1)
                entry.real[i][j].addcmul_(scaled_imag, other_imag, value=sign * other_sign)
                if j > i:
                    entry.real[j][i].addcmul_(scaled_real, other_imag, value=-other_sign)
                    entry.real[j][i].addcmul_(scaled_imag, other_real, value=-sign)
            real.copy_(scaled_real)
            imag.copy_(scaled_imag)
        torch.neg(scale, out=pivot)
    entry.write_back()
    return reciprocals


def times_vectors(planes: Tensor, vectors: Tensor) -> list[Tensor]:
    """Each matrix times its vector: (channel, real or imaginary, freq, frame) to a list by channel."""
    entry, products = _Entries(planes), []
    for i in entry.channels:
        product = vectors[i] * entry.real[i][i]
        for j in (j for j in entry.channels if j != i):
            real, imag, sign = entry(i, j)
            product.addcmul_(vectors[j], real)
            product[0].addcmul_(vectors[j, 1], imag, value=-sign)
            product[1].addcmul_(vectors[j, 0], imag, value=sign)
        products.append(product)
    return products


def add_outer_products_(planes: Tensor, vectors: list[Tensor]) -> None:
    entry, parts = _Entries(planes), [vector.unbind() for vector in vectors]
    for i, (real, imag) in enumerate(parts):
        entry.real[i][i].addcmul_(real, real).addcmul_(imag, imag)
    for (i, (real, imag)), (j, (other_real, other_imag)) in combinations(enumerate(parts), 2):
        entry.real[i][j].addcmul_(real, other_real).addcmul_(imag, other_imag)
        entry.real[j][i].addcmul_(imag, other_real).addcmul_(real, other_imag, value=-1)
    entry.write_back()


class _Entries:
    """Views of the planes; but copies for an exporter, which makes each write to a view copy all of them."""

    def __init__(self, planes: Tensor) -> None:
        self._planes, self._are_copies = planes, torch.compiler.is_compiling()
        rows = (row.unbind(1) for row in planes.unbind(1))
        self.real = [[plane.clone() if self._are_copies else plane for plane in row] for row in rows]
        self.channels = range(len(self.real))

    def write_back(self) -> None:
        if self._are_copies:
            self._planes.copy_(torch.stack([torch.stack(row, 1) for row in self.real], 1))

    def __call__(self, i: int, j: int) -> tuple[Tensor, Tensor, int]:
        """Off the diagonal: the real plane, and the imaginary one with the sign that it takes."""
        low, high = sorted((i, j))
        return self.real[low][high], self.real[high][low], 1 if i < j else -1
