"""Training the neural prior through the unrolled IVA iterations."""

from typing import Any

import torch
from torch import Tensor

from arraysed.metrics import permutation_invariant_si_sdr
from arraysed.models import FrontEnd, FrontEndSettings
from arraysed.separation.base import reference_microphone
from arraysed.spectral import variance
from arraysed.training.optimised import Optimised

SELECTION_KEY = "prior/val/si_sdr/neural"


class PriorModule(Optimised):
    """Batches are source images (batch, source, channel, sample). Their sum is the input."""

    def __init__(self, front_end: dict[str, Any], optimizer: dict[str, Any]) -> None:
        super().__init__(optimizer)
        self.save_hyperparameters(logger=False)
        self.front_end = FrontEnd(FrontEndSettings.parse(front_end))
        with_gauss = front_end | {"separator": front_end["separator"] | {"prior": "gauss"}}
        self.baseline = FrontEnd(FrontEndSettings.parse(with_gauss))

    def forward(self, mixture: Tensor) -> Tensor:
        """(batch, channel, sample) to (batch, source, sample)."""
        return self.front_end.separate(mixture)

    def training_step(self, images: Tensor) -> Tensor:
        si_sdr = _si_sdr(self(images.sum(1)), images)
        self.log("prior/train/si_sdr", si_sdr)
        return -si_sdr

    def validation_step(self, images: Tensor) -> None:
        mixture = images.sum(1)
        estimates = {
            "neural": self(mixture),
            "gauss": self.baseline.separate(mixture),
            "mixture": mixture[:, :1].expand_as(mixture),
        }
        figures = {
            f"prior/val/si_sdr/{name}": _si_sdr(estimate, images) for name, estimate in estimates.items()
        }
        self.log_dict(figures, batch_size=len(images), prog_bar=True)


def _si_sdr(estimates: Tensor, images: Tensor) -> Tensor:
    """Against each source at the reference microphone."""
    microphone = reference_microphone(variance(images.sum(1)))
    sources = torch.take_along_dim(images, microphone[:, None, None, None], 2)[:, :, 0]
    return permutation_invariant_si_sdr(estimates, sources).mean()
