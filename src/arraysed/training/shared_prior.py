"""The trained prior of a corpus: taken from the cache, or trained once and put there."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from lightning import Trainer, seed_everything
from lightning.pytorch.loggers import Logger
from torch import Tensor
from torch.utils.data import DataLoader

from arraysed.cache import built_once
from arraysed.corpora import Corpus
from arraysed.files import digest, file_identity, remove
from arraysed.tensor_files import read_tensors, write_tensors
from arraysed.training.checkpoints import Resumable
from arraysed.training.prior_module import SELECTION_KEY, PriorModule
from arraysed.training.remixes import Remixes
from arraysed.training.settings import JobSettings
from arraysed.training.trainer import make_trainer

VERSION = 1  # Raise it when the same settings would train another prior.

Loggers = Callable[[int], list[Logger]]  # given the updates that are done already


def shared_prior(
    corpus: Corpus, job: JobSettings, loggers: Loggers
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The front end's weights, and the prior's validation figures. The test split plays no part."""
    data = [
        (file_identity(r.path), r.room, [event.frames for event in r.events])
        for split in ("train", "val")
        for r in corpus.splits[split]
    ]
    front_end = job.front_end.model_dump(exclude={"n_mels"}, exclude_defaults=True)
    key = digest(VERSION, front_end, job.neural_prior.training.model_dump(), data)
    path = Path(job.cache_dir, "priors", f"{key}.safetensors")
    progress = path.with_name(f".{key}.checkpoints")  # Whichever job comes next goes on from these.
    return read_tensors(built_once(path, lambda staged: _train(corpus, job, loggers, progress, staged)))


def remixes(corpus: Corpus, job: JobSettings) -> tuple[Remixes, Remixes]:
    """For training, where none is seen twice, and for validation."""
    settings = job.neural_prior.training
    train, val = (
        Remixes(
            corpus.splits[split],
            split,
            settings.remix_seconds,
            job.front_end.sample_rate,
            length,
            settings.seed,
        )
        for split, length in (
            ("train", settings.max_steps * settings.batch_size),
            ("val", settings.val_remixes),
        )
    )
    return train, val


class ConsecutiveBatches:
    """The remixes in their order, cut into epochs. An epoch depends only on its number."""

    def __init__(self, batch_size: int, n_batches: int, trainer: Trainer) -> None:
        self.batch_size, self.n_batches, self.trainer = batch_size, n_batches, trainer

    def __len__(self) -> int:
        return self.n_batches

    def __iter__(self) -> Iterator[list[int]]:
        first = self.trainer.current_epoch * self.n_batches
        for batch in range(first, first + self.n_batches):
            yield list(range(batch * self.batch_size, (batch + 1) * self.batch_size))


def _train(corpus: Corpus, job: JobSettings, loggers: Loggers, progress: Path, path: Path) -> None:
    """On one device, whatever the detector has."""
    settings = job.neural_prior.training
    seed_everything(settings.seed, verbose=False)
    module = PriorModule(job.front_end.model_dump(), settings.optimizer.model_dump())
    devices = job.trainer.get("devices")
    options = {
        "accelerator": job.trainer.get("accelerator", "auto"),
        "devices": devices[:1] if isinstance(devices, list) else 1,
        "enable_progress_bar": job.trainer.get("enable_progress_bar", True),
        "max_steps": settings.max_steps,
        "log_every_n_steps": 10,
        "num_sanity_val_steps": 0,
    }
    checkpoints = Resumable(progress, SELECTION_KEY, settings.seed)
    if done := checkpoints.updates_done:
        print(f"Resuming the neural prior at update {done}", flush=True)
    trainer = make_trainer("Neural prior", options, loggers(done), [checkpoints])
    train, val = remixes(corpus, job)
    batches = ConsecutiveBatches(settings.batch_size, settings.updates_per_epoch, trainer)
    validation = DataLoader(val, settings.batch_size)
    checkpoints.fit(trainer, module, DataLoader(train, batch_sampler=batches), validation)
    module = PriorModule.load_from_checkpoint(checkpoints.best, "cpu", weights_only=True)
    [figures] = make_trainer("Neural prior", options, [], []).validate(module, validation, verbose=False)
    write_tensors(path, module.front_end.state_dict(), figures)
    checkpoints.last.unlink()  # first, so that a kill here leaves nothing to resume from
    remove(progress)
