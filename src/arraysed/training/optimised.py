"""How both networks are optimised."""

import math
from typing import Any

import torch
from lightning import LightningModule

from arraysed.errors import InputError
from arraysed.training.settings import OptimizerSettings


class Optimised(LightningModule):
    """AdamW with a linear warm-up, a cosine decay and clipped gradients."""

    def __init__(self, optimizer: dict[str, Any]) -> None:
        super().__init__()
        self.optimizer_settings = OptimizerSettings.parse(optimizer, "optimizer.")

    def configure_optimizers(self) -> Any:
        settings, total = self.optimizer_settings, self.trainer.estimated_stepping_batches
        if not 0 < total < math.inf:
            raise InputError(
                "training needs a length: set trainer.max_steps or trainer.max_epochs above zero"
            )
        warmup = max(1, settings.warmup_share * total)

        def lr_factor(step: int) -> float:
            return min(1, (step + 1) / warmup) * (1 + math.cos(math.pi * step / total)) / 2

        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        optimizer = torch.optim.AdamW(trained, settings.lr, weight_decay=settings.weight_decay)
        return [optimizer], [
            {"scheduler": torch.optim.lr_scheduler.LambdaLR(optimizer, lr_factor), "interval": "step"}
        ]

    def on_before_backward(self, loss: torch.Tensor) -> None:
        if not loss.isfinite():  # Lightning would train on through NaN.
            self._diverged("loss")

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        norm = torch.nn.utils.clip_grad_norm_(self.parameters(), self.optimizer_settings.max_gradient_norm)
        # Under float16, the scaler expects overflows and skips them.
        if not norm.isfinite() and getattr(self.trainer.precision_plugin, "scaler", None) is None:
            self._diverged("gradient")

    def _diverged(self, what: str) -> None:
        raise InputError(
            f"the {what} is not finite at update {self.global_step + 1}; try a lower learning rate"
        )

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        # Asked to stop, Lightning validates first. At max_steps in mid-epoch it would not.
        if 0 < self.trainer.max_steps <= self.global_step:
            self.trainer.should_stop = True
