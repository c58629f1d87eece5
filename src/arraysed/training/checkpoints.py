"""Checkpoints that survive a kill, and from which training goes on as if it had never stopped."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import LightningModule, Trainer
from lightning.pytorch.callbacks import Checkpoint
from lightning.pytorch.plugins.io import TorchCheckpointIO
from lightning.pytorch.trainer.states import TrainerFn

from arraysed.errors import InputError
from arraysed.export.checkpoint import read_checkpoint
from arraysed.files import written_whole


class WholeFileIO(TorchCheckpointIO):
    """Lightning stages a checkpoint in the temporary folder, and across file systems its move is a copy."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        torch.save(checkpoint, data := io.BytesIO())  # in memory, since torch garbles a full disk's error
        with written_whole(Path(path)) as staged:
            staged.write_bytes(data.getbuffer())


class Resumable(Checkpoint):
    """Keeps `best.ckpt`, of the highest `key` on validation, and `last.ckpt`, from each epoch's end.

    Lightning restores no random state, so each epoch gets its own from `seed`.
    """

    def __init__(self, folder: Path, key: str, seed: int) -> None:
        self.best, self.last, self.key, self.seed = folder / "best.ckpt", folder / "last.ckpt", key, seed
        self.best_score: float | None = None

    @property
    def updates_done(self) -> int:
        if not self.last.exists():
            return 0
        try:
            read_checkpoint(self.best)
            return int(read_checkpoint(self.last)["global_step"])
        except InputError as error:
            raise InputError(f"{error}; delete {self.last.parent} to train from the start") from None

    def fit(self, trainer: Trainer, module: LightningModule, train: Any, val: Any = None) -> None:
        trainer.fit(
            module, train, val, ckpt_path=self.last if self.last.exists() else None, weights_only=True
        )

    def on_train_batch_start(self, trainer: Trainer, module: LightningModule, batch: Any, index: int) -> None:
        if index == 0:  # No earlier, as the loader draws a number too, at a time that differs on resuming.
            entropy = [self.seed, trainer.current_epoch, trainer.global_rank]
            torch.manual_seed(int(np.random.SeedSequence(entropy).generate_state(1)[0]))

    def on_validation_end(self, trainer: Trainer, module: LightningModule) -> None:
        if trainer.state.fn == TrainerFn.FITTING and not trainer.sanity_checking:
            score = trainer.callback_metrics[self.key].item()
            if self.best_score is None or score > self.best_score:
                self.best_score = score
                trainer.save_checkpoint(self.best)

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        if self.best_score is not None:
            for logger in trainer.loggers:
                logger.save()
            trainer.save_checkpoint(self.last)

    def state_dict(self) -> dict[str, Any]:
        return {"best_score": self.best_score}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.best_score = state_dict["best_score"]
