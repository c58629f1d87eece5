"""Training `iva_4ch`: against separating in every step, and against reading no data at all.

An epoch here is one pass over the training split. Every run has the product's module and trainer, and none
validates, so that only the source of the batches differs.
"""

import argparse
import statistics
import tempfile
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path

import torch
import torchiva
from inputs import N_ITER, RATE, detector_settings, job_config, simulate
from iva import torchiva_gauss
from lightning.pytorch.callbacks import LambdaCallback
from timing import header, row, seconds
from torch.utils.data import DataLoader

from arraysed.cli.memory import keep_freed_memory
from arraysed.corpora import folder
from arraysed.separation import IVA
from arraysed.training.batches import Batch
from arraysed.training.datamodule import DetectionData
from arraysed.training.detector_module import DetectorModule
from arraysed.training.feature_cache import FeatureCache
from arraysed.training.settings import LoaderSettings
from arraysed.training.trainer import make_trainer, quieten_lightning


class SeparatingModule(DetectorModule):
    """Takes waveforms, and separates them in every step: one by one, which on a CPU is the faster way."""

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        audio, counts = batch
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            log_mel = torch.cat([self.detector.front_end(item) for item in audio.split(1)])
        return super().training_step(Batch(log_mel, counts, 4, []))


class Training:
    """Each way to train returns the times at which its updates ended."""

    def __init__(self, corpus: Path, crnn: str, accelerator: str = "cpu", precision: str = "auto") -> None:
        quieten_lightning()
        warnings.filterwarnings("ignore", ".*have no `val_dataloader`")
        self.case = crnn, accelerator, precision
        choices = [f"crnn={crnn}", f"trainer.accelerator={accelerator}", f"trainer.precision={precision}"]
        self.config = job_config("regime=iva_4ch", "data=folder", f"data.root={corpus}", *choices)
        self.corpus, self.cache_dir = folder.load(corpus), corpus.with_name(f"{corpus.name}_cache")
        self.n_batches = len(self.corpus.splits["train"]) // self.config["loader"]["batch_size"]

    def from_cache(self, n_epochs: int) -> list[float]:
        module = self._module(DetectorModule)
        return self._fit(module, self._data(module), n_epochs)

    def from_one_batch(self, n_epochs: int) -> list[float]:
        module = self._module(DetectorModule)
        batch = next(iter(self._data(module).train_dataloader()))
        held = module.transfer_batch_to_device(batch, torch.device(self.case[1]), 0)
        return self._fit(module, DataLoader([held] * self.n_batches, batch_size=None), n_epochs)

    def separating(self, separator: torch.nn.Module, n_epochs: int) -> list[float]:
        """The audio is read once, and held in memory."""
        module = self._module(SeparatingModule)
        module.detector.front_end.separator = separator
        segments = self._data(module).segments["train"]
        examples = [(s.audio(RATE), torch.from_numpy(s.counts(self.corpus.classes))) for s in segments]
        return self._fit(module, DataLoader(examples, self.config["loader"]["batch_size"], True), n_epochs)

    def _module(self, kind: type[DetectorModule]) -> DetectorModule:
        return kind(detector_settings(self.config, self.corpus.classes), self.config["optimizer"])

    def _data(self, module: DetectorModule) -> DetectionData:
        settings = LoaderSettings.parse(self.config["loader"] | {"updates_per_epoch": self.n_batches})
        cache = FeatureCache(self.cache_dir, module.detector.front_end)
        return DetectionData(self.corpus, cache, {"train": [4]}, settings)

    def _fit(self, module: DetectorModule, data: object, n_epochs: int) -> list[float]:
        lengths = {"max_epochs": n_epochs, "max_steps": -1, "limit_val_batches": 0}
        options = self.config["trainer"] | lengths | {"enable_progress_bar": False, "logger": False}
        ends: list[float] = []
        clock = LambdaCallback(on_train_batch_end=lambda *_: ends.append(time.perf_counter()))
        make_trainer("", options, [], [clock]).fit(module, data)
        return ends


def ten_epochs(corpus: Path, crnn: str) -> None:
    training = Training(corpus, crnn)
    training.cache_dir = Path(tempfile.mkdtemp(dir=corpus.parent))
    training.separating(IVA(N_ITER), 1)  # warms up
    cached = seconds(partial(training.from_cache, 10))
    separators = IVA(N_ITER), *(torchiva_gauss(rule, 4) for rule in (torchiva.T_ISS, torchiva.AuxIVA_IP))
    own, *peers = (seconds(partial(training.separating, separator, 10)) for separator in separators)
    row(crnn, cached, own, *peers, min(peers) / cached)


def update_seconds(train: Callable[[int], list[float]], n_epochs: int) -> float:
    return statistics.mean(end - start for start, end in pairwise(train(n_epochs)))


def warm_cache(trainings: list[Training], n_epochs: int, rounds: int = 3) -> None:
    """The time from one update's end to the next, as the median of rounds in which the two take turns."""
    header("crnn", "Device", "Precision", "From the cache (ms)", "On one held batch (ms)", "Longer by")
    for training in trainings:
        ways = training.from_cache, training.from_one_batch
        times = [[update_seconds(way, n_epochs) for way in ways] for _ in range(rounds)]
        cached, held = map(statistics.median, zip(*times, strict=True))
        row(*training.case, 1000 * cached, 1000 * held, f"{cached / held - 1:+.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batches", type=int, default=1, help="in each of the ten epochs")
    n_batches = parser.parse_args().batches
    keep_freed_memory()  # as the command does
    with tempfile.TemporaryDirectory() as scratch:
        small = simulate(Path(scratch, "small"), 7.5, 16 * n_batches, 1)
        header("crnn", "Cache, with its building (s)", "In the step: our IVA", "T_ISS", "AuxIVA_IP", "Ratio")
        for crnn in ("cpu", "paper"):
            ten_epochs(small, crnn)
        large = simulate(Path(scratch, "large"), 7.5, 320, 1)
        warm_cache([Training(large, "cpu", precision=precision) for precision in ("auto", "32-true")], 2, 5)
        warm_cache([Training(small, "paper", precision=precision) for precision in ("auto", "32-true")], 3)


if __name__ == "__main__":
    main()
