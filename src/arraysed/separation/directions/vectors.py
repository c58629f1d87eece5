"""The microphones' values at each time-frequency point, as one vector.

Vectors are real, (freq, 2 * channel, point): each channel's real part, then its imaginary part. A complex
matrix is likewise a real one of twice the size. Real products are faster, and ONNX has them.
"""

import torch
from torch import Tensor

from arraysed.separation.cover import TINY
from arraysed.separation.hermitian import add_outer_products_

LOADING = 1e-3  # Directions that hold under this share of a bin's power are not raised to full level.


def interleave(real: Tensor, imag: Tensor) -> Tensor:
    """Two of (freq, channel, point) to vectors."""
    return torch.stack([real, imag], 2).flatten(1, 2)


def parts(vectors: Tensor) -> tuple[Tensor, Tensor]:
    real, imag = vectors.unflatten(1, (-1, 2)).unbind(2)
    return real, imag


def normalised(vectors: Tensor) -> Tensor:
    """Of unit length, or zero."""
    return vectors * (vectors.square().sum(1, keepdim=True) + TINY).rsqrt()


def outer_products(vectors: Tensor) -> Tensor:
    """x xᴴ as the planes (freq, channel², point) of `hermitian`."""
    n_bins, size, n_points = vectors.shape
    planes = vectors.new_zeros(n_bins, size // 2, size // 2, n_points)
    add_outer_products_(planes, list(vectors.unflatten(1, (-1, 2)).permute(1, 2, 0, 3)))
    return planes.flatten(1, 2)


def _as_real_matrix(real: Tensor, imag: Tensor) -> Tensor:
    """The parts of complex (..., row, column) to the real matrix that acts alike on vectors."""
    rows = [torch.stack(pair, -1).flatten(-2) for pair in ((real, -imag), (imag, real))]
    return torch.stack(rows, -2).flatten(-3, -2)


def whitening(units: Tensor) -> Tensor:
    """For each bin, the matrix that gives unit vectors the identity for covariance.

    In a small array the low bins are almost alike at every microphone. This brings out what differs.
    """
    size = units.shape[1]
    identity = torch.eye(size, dtype=units.dtype, device=units.device)
    products = (units @ units.mT / units.shape[2]).unflatten(2, (-1, 2)).unflatten(1, (-1, 2))
    real = products[:, :, 0, :, 0] + products[:, :, 1, :, 1]
    imag = products[:, :, 1, :, 0] - products[:, :, 0, :, 1]
    covariance = _as_real_matrix(real, imag) + 2 * LOADING / size * identity

    # Gaussian elimination on [covariance, identity] leaves the inverse of the Cholesky factor on the right.
    rows, pivots = torch.cat([covariance, identity.expand_as(covariance)], 2), []
    for k in range(size):
        pivots.append(pivot := rows[:, :1] * rows[:, :1, k : k + 1].rsqrt())
        rows = rows[:, 1:] - pivot[..., k + 1 : size].mT * pivot
    return torch.cat(pivots, 1)[..., size:]
