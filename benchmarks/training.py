"""Training `iva_4ch`: what the feature cache gains, and what reading it costs.

An epoch here is one pass over the training split. Every run has the product's module and trainer, and none
validates, so that only the source of the batches differs.
"""

import argparse
import tempfile
from pathlib import Path

import torch
import torchiva
from inputs import RATE, job_config, simulate
from iva import torchiva_gauss
from timing import header, median_seconds, row, seconds
from torch.utils.data import DataLoader

from arraysed.corpora import folder
from arraysed.training.batches import Batch
from arraysed.training.datamodule import DetectionData
from arraysed.training.detector_module import DetectorModule
from arraysed.training.feature_cache import FeatureCache
from arraysed.training.settings import LoaderSettings
from arraysed.training.trainer import make_trainer, quieten_lightning


class SeparatingModule(DetectorModule):
    """Takes waveforms, and runs torchiva in every step."""

    def training_step(self, batch: list[torch.Tensor]) -> torch.Tensor:
        audio, counts = batch
        with torch.no_grad(), torch.autocast(self.device.type, enabled=False):
            log_mel = self.detector.front_end(audio)
        return super().training_step(Batch(log_mel, counts, 4, []))


class Training:
    def __init__(self, corpus: Path, crnn: str, accelerator: str) -> None:
        quieten_lightning()
        overrides = ["regime=iva_4ch", "data=folder", f"data.root={corpus}", f"crnn={crnn}"]
        self.config = job_config(*overrides, f"trainer.accelerator={accelerator}")
        self.corpus, self.cache_dir = folder.load(corpus), Path(tempfile.mkdtemp(dir=corpus.parent))
        self.n_batches = len(self.corpus.splits["train"]) // self.config["loader"]["batch_size"]

    def from_cache(self, n_epochs: int) -> None:
        """The first call also fills the cache."""
        module = self._module(DetectorModule)
        self._fit(module, self._data(module), n_epochs)

    def from_one_batch(self, n_epochs: int) -> None:
        module = self._module(DetectorModule)
        self._fit(module, DataLoader([self.batch] * self.n_batches, batch_size=None), n_epochs)

    def hold_batch(self) -> None:
        self.batch = next(iter(self._data(self._module(DetectorModule)).train_dataloader()))

    def with_torchiva(self, n_epochs: int, rule: type) -> None:
        """Its audio is in memory from the start."""
        module = self._module(SeparatingModule)
        module.detector.front_end.separator = torchiva_gauss(rule, 4)
        segments = self._data(module).segments["train"]
        examples = [(s.audio(RATE), torch.from_numpy(s.counts(self.corpus.classes))) for s in segments]
        self._fit(module, DataLoader(examples, self.config["loader"]["batch_size"], shuffle=True), n_epochs)

    def _module(self, kind: type[DetectorModule]) -> DetectorModule:
        detector = {
            "classes": list(self.corpus.classes),
            "front_end": self.config["front_end"] | {"separator": self.config["separator"]},
            "crnn": self.config["crnn"],
            "segment_seconds": self.config["loader"]["segment_seconds"],
        }
        return kind(detector, self.config["optimizer"])

    def _data(self, module: DetectorModule) -> DetectionData:
        settings = LoaderSettings.parse(self.config["loader"] | {"updates_per_epoch": self.n_batches})
        cache = FeatureCache(self.cache_dir, module.detector.front_end)
        return DetectionData(self.corpus, cache, {"train": [4]}, settings)

    def _fit(self, module: DetectorModule, data: object, n_epochs: int) -> None:
        lengths = {"max_epochs": n_epochs, "max_steps": -1, "limit_val_batches": 0}
        options = self.config["trainer"] | lengths | {"enable_progress_bar": False, "logger": False}
        make_trainer("", options, [], []).fit(module, data)


def ten_epochs(corpus: Path, crnn: str, accelerator: str) -> None:
    training = Training(corpus, crnn, accelerator)
    training.with_torchiva(1, torchiva.T_ISS)  # warms the network up for both
    own = seconds(lambda: training.from_cache(10))
    theirs = seconds(lambda: training.with_torchiva(10, torchiva.T_ISS))
    row(crnn, own, theirs, theirs / own)


def warm_cache(corpus: Path, crnn: str, accelerator: str, n_epochs: int) -> None:
    training = Training(corpus, crnn, accelerator)
    training.from_cache(1)
    training.hold_batch()
    calls = {
        "cache": lambda: training.from_cache(n_epochs),
        "held": lambda: training.from_one_batch(n_epochs),
    }
    times = median_seconds(calls, 3)
    n_updates = n_epochs * training.n_batches
    longer = f"{times['cache'] / times['held'] - 1:+.0%}"
    row(crnn, accelerator, *(1000 * time / n_updates for time in times.values()), longer)


def warm_cache_header() -> None:
    header("crnn", "Device", "An update from the cache (ms)", "On one batch (ms)", "Longer by")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--segments", type=int, default=16, help="in the ten epochs, which the peer makes slow"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        small = simulate(Path(scratch, "small"), 7.5, arguments.segments, 1)
        header("crnn", "Ten epochs with the cache's building (s)", "With torchiva in the step (s)", "Ratio")
        for crnn in ("cpu", "paper"):
            ten_epochs(small, crnn, "cpu")
        warm_cache_header()
        warm_cache(simulate(Path(scratch, "large"), 7.5, 320, 1), "cpu", "cpu", 2)
        warm_cache(small, "paper", "cpu", 4)


if __name__ == "__main__":
    main()
