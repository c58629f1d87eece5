"""Lightning's Trainer, set up the way both networks use it."""

import logging
import signal
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.accelerators import CUDAAccelerator, MPSAccelerator
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.loggers import Logger
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from torch import distributed

from arraysed.errors import InputError
from arraysed.progress import progress_bar
from arraysed.training.checkpoints import WholeFileIO

# Lightning's advice on choices that are deliberate here.
QUIET_WARNINGS = (
    ".*does not have many workers",
    ".*is smaller than the logging interval",
    ".*isinstance.treespec, LeafSpec",
    ".*compute`` method of metric OverlapF1 was called before",  # A split lacks that many channels.
    ".*Experiment logs directory .* exists and is not empty",
    ".*It is recommended to use .*sync_dist=True",  # The figures come from counts that are summed already.
    ".*broadcast_buffers",  # Older torch lacks what replaces it.
    ".*but have no logger configured",  # on the later ranks
)


def quieten_lightning() -> None:
    for logger in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(logger).setLevel(logging.WARNING)
    for message in QUIET_WARNINGS:
        warnings.filterwarnings("ignore", message)


def is_first_rank() -> bool:
    return not distributed.is_initialized() or distributed.get_rank() == 0


def make_trainer(
    title: str, options: Mapping[str, Any], loggers: Sequence[Logger], callbacks: list[Callback]
) -> Trainer:
    """With several devices, it runs only inside `ranks.on_every_rank`."""
    if options.get("strategy", "auto") not in ("auto", "ddp") or options.get("num_nodes", 1) != 1:
        raise InputError("a job runs on one machine, with trainer.strategy auto or ddp")
    defaults: dict[str, Any] = {
        "enable_model_summary": False,
        "enable_checkpointing": any(isinstance(callback, Checkpoint) for callback in callbacks),
        "logger": list(loggers),
        "use_distributed_sampler": False,  # It would pad evaluation with repeats.
        "plugins": [WholeFileIO(), LightningEnvironment()],  # Under Slurm too, ranks and requeueing are ours.
    }
    has_bar = options.get("enable_progress_bar", True) and is_first_rank()
    # DDP would send batch norm's statistics round in validation too, where ranks differ in their batches.
    strategy = DDPStrategy(broadcast_buffers=False) if distributed.is_initialized() else "auto"
    chosen: dict[str, Any] = {**defaults, **options, "enable_progress_bar": has_bar, "strategy": strategy}
    if chosen.get("precision") == "auto":
        chosen["precision"] = fastest_precision(chosen.get("accelerator", "auto"))
    bars = [WholeRunBar(title)] if has_bar else []
    try:
        return Trainer(callbacks=[*callbacks, KeepsSigterm(), *bars], **chosen)
    except (MisconfigurationException, TypeError, ValueError) as error:
        raise InputError(f"trainer: {error}") from None


def fastest_precision(accelerator: str) -> str:
    """Mixed only where it is known to pay: a CPU without these instructions emulates bfloat16, slowly."""
    has_gpu = CUDAAccelerator.is_available() or MPSAccelerator.is_available()
    is_cpu = accelerator == "cpu" or (accelerator == "auto" and not has_gpu)
    return "bf16-mixed" if is_cpu and torch.cpu.get_capabilities().get("avx512_bf16") else "32-true"


class KeepsSigterm(Callback):
    """Lightning answers SIGTERM by exiting as if all was well, before submitit can requeue the job."""

    def setup(self, *_: Any, **__: Any) -> None:
        self.handler = signal.getsignal(signal.SIGTERM)

    def on_train_start(self, *_: Any, **__: Any) -> None:
        signal.signal(signal.SIGTERM, self.handler)

    on_validation_start = on_test_start = on_train_start


class WholeRunBar(ProgressBar):
    """One bar for all the updates of a fit, and one for each final scoring."""

    def __init__(self, title: str) -> None:
        super().__init__()
        self.title = title

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.bar = progress_bar(
            self.title, int(trainer.estimated_stepping_batches), initial=trainer.global_step
        )

    def on_train_batch_end(self, trainer: Trainer, *_: Any, **__: Any) -> None:
        self._show_figures(trainer)
        self.bar.update(trainer.global_step - self.bar.n)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._show_figures(trainer)
        self.bar.close()

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.scoring = progress_bar("Validating", int(self.total_val_batches), leave=False)

    def on_test_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.scoring = progress_bar("Testing", int(sum(trainer.num_test_batches)), leave=False)

    def on_validation_batch_end(self, *_: Any, **__: Any) -> None:
        self.scoring.update()

    def on_validation_end(self, *_: Any, **__: Any) -> None:
        self.scoring.close()

    on_test_batch_end = on_validation_batch_end
    on_test_end = on_validation_end

    def _show_figures(self, trainer: Trainer) -> None:
        figures = {key.rpartition("/")[2]: value for key, value in trainer.progress_bar_metrics.items()}
        self.bar.set_postfix(figures, refresh=False)
