"""Independent vector analysis: AuxIVA with iterative source steering."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from arraysed.modes import is_traced, needs_gradient
from arraysed.separation.base import (
    SEPARATORS,
    Separator,
    channel_power,
    check_iterations,
    check_spectrogram,
    reference_microphone,
)
from arraysed.separation.iss import Steering
from arraysed.separation.priors import PRIORS, Prior

# Items that the CPU kernel takes together: few enough to stay in the last-level cache.
CPU_CHUNK_BYTES = 12 << 20


@SEPARATORS.register("iva")
class IVA(Separator):
    """Separates M channels into M sources, starting from the identity, and projects them back.

    `prior` is a `Prior`, the name of one, or a mapping of its `name` and arguments.
    """

    def __init__(self, n_iter: int = 20, prior: Prior | str | Mapping[str, Any] = "gauss") -> None:
        super().__init__()
        check_iterations(n_iter)
        self.n_iter = n_iter
        self.prior = prior if isinstance(prior, Prior) else PRIORS.build(prior)

    def forward(self, spectrogram: Tensor) -> Tensor:
        return self._separate(spectrogram, all_microphones=False).squeeze(1)

    def images(self, spectrogram: Tensor) -> Tensor:
        return self._separate(spectrogram, all_microphones=True).transpose(1, 2)

    def _separate(self, mixture: Tensor, all_microphones: bool) -> Tensor:
        """(batch, channel, freq, frame) to (batch, microphone, source, freq, frame)."""
        check_spectrogram(mixture)
        if mixture.shape[1] == 1:
            return mixture.reshape(len(mixture), 1, *mixture.shape[1:]).clone()
        if is_traced() or not mixture.is_cpu or mixture.dtype != torch.complex64:
            return self._iterate(Steering, mixture, all_microphones)

        from arraysed.separation import iss_cpu  # numba is slow to import

        if needs_gradient(self, mixture):
            return self._iterate(iss_cpu.DifferentiableSteering, mixture, all_microphones)
        chunks = mixture.split(max(1, CPU_CHUNK_BYTES // mixture[0].nbytes))
        images = [self._iterate(iss_cpu.InPlaceSteering, chunk, all_microphones) for chunk in chunks]
        return torch.cat(images) if len(images) > 1 else images[0]

    def _iterate(self, engine: type, mixture: Tensor, all_microphones: bool) -> Tensor:
        power = channel_power(mixture)
        if all_microphones:
            microphones = torch.arange(power.shape[1], device=power.device).expand_as(power)
        else:
            microphones = reference_microphone(power)[:, None]
        level = torch.where(power > 0, power, 1.0).sqrt()
        steering = engine(mixture, level, microphones, self.prior.per_bin)
        for _ in range(self.n_iter):
            steering.iterate(self.prior(steering.power()))
        return steering.project_back()
