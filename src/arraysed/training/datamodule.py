"""The detector's data, and the thresholds that are tuned on it."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader

from arraysed.corpora import SPLITS, Corpus
from arraysed.errors import InputError
from arraysed.events import FRAME_RATE
from arraysed.metrics import OverlapF1
from arraysed.training.batches import ShuffledBatches, SubsetDataset, collate, ordered_batches
from arraysed.training.feature_cache import FeatureCache
from arraysed.training.segments import MAX_SUBSET, cut_segments
from arraysed.training.settings import LoaderSettings

GPU_WORKERS = 4


def plan_channels(corpus: Corpus, train_channels: Sequence[int]) -> dict[str, list[int]]:
    """The channel counts of each split: the regime's, and to score, all that there are."""
    most = {split: corpus.most_channels(split) for split in SPLITS}
    for split, n_channels in most.items():
        if n_channels < min(train_channels):
            raise InputError(
                f"this regime needs {min(train_channels)} channels; the {split} split has {n_channels}, "
                "which regime=iva_mixed takes"
            )
    tuned = list(range(1, min(most["val"], MAX_SUBSET) + 1))
    trained = [n for n in tuned if n in train_channels and n <= most["train"]]
    return {"train": trained, "val": tuned, "test": tuned[: most["test"]]}


def channel_notes(corpus: Corpus, plan: Mapping[str, Sequence[int]]) -> Iterator[str]:
    """What follows from recordings that have fewer channels than others."""
    for split, counts in plan.items():
        needed = min(counts) if split == "train" else max(counts)
        recordings = corpus.splits[split]
        if short := sum(recording.n_channels < needed for recording in recordings):
            outcome = "this regime passes over them" if split == "train" else "larger subsets lack them"
            yield f"{short} of {len(recordings)} {split} recordings have under {needed} channels: {outcome}"


class DetectionData(LightningDataModule):
    """Offers the channel subsets of each size in `channel_counts[split]`, for the splits that it names."""

    def __init__(
        self,
        corpus: Corpus,
        cache: FeatureCache,
        channel_counts: Mapping[str, Sequence[int]],
        settings: LoaderSettings,
        seed: int = 0,
        train_subsets: int | None = None,
    ) -> None:
        super().__init__()
        self.classes, self.cache, self.settings, self.seed = corpus.classes, cache, settings, seed
        self.channel_counts, self.recordings = channel_counts, corpus.splits
        self.segments = {
            split: cut_segments(corpus.splits[split], settings.segment_seconds) for split in channel_counts
        }
        if "train" in self.segments:  # Batch norm cannot train on a sliver of one frame.
            self.segments["train"] = [
                replace(s, max_subsets=train_subsets)
                for s in self.segments["train"]
                if s.duration >= 1 / FRAME_RATE
            ]
        self.thresholds: dict[int, float] = {}
        self.validation_f1: dict[int, float] = {}
        self._prepared = False

    @property
    def scored_channels(self) -> Sequence[int]:
        return max((counts for split, counts in self.channel_counts.items() if split != "train"), key=len)

    def prepare_data(self) -> None:
        if not self._prepared:
            self.cache.fill(
                (segment, [n for n in self.channel_counts[split] if n <= segment.recording.n_channels])
                for split in self.segments
                for segment in self.segments[split]
            )
        self._prepared = True

    def tune_thresholds(self, validation: Mapping[int, OverlapF1]) -> None:
        """One threshold for each channel count: that of the best F1 on validation."""
        for n_channels, metric in validation.items():
            self.thresholds[n_channels], self.validation_f1[n_channels] = metric.best()

    def state_dict(self) -> dict[str, Any]:
        return {"thresholds": dict(self.thresholds), "validation_f1": dict(self.validation_f1)}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.thresholds, self.validation_f1 = (
            dict(state_dict["thresholds"]),
            dict(state_dict["validation_f1"]),
        )

    def train_dataloader(self) -> DataLoader:
        dataset, settings = self.dataset("train"), self.settings
        batches = ShuffledBatches(
            dataset.groups,
            settings.batch_size,
            settings.updates_per_epoch,
            self.seed,
            self._epoch,
            self._shard,
        )
        return self._loader(dataset, batches)

    def val_dataloader(self) -> DataLoader:
        return self._ordered_loader("val")

    def test_dataloader(self) -> DataLoader:
        return self._ordered_loader("test")

    def _epoch(self) -> int:
        return self.trainer.current_epoch if self.trainer else 0

    @property
    def _shard(self) -> slice:
        """This rank's share: of each training batch, and of the batches that are scored."""
        return slice(self.trainer.global_rank, None, self.trainer.world_size) if self.trainer else slice(None)

    def dataset(self, split: str) -> SubsetDataset:
        return SubsetDataset(self.segments[split], self.channel_counts[split], self.classes, self.cache)

    def _ordered_loader(self, split: str) -> DataLoader:
        dataset = self.dataset(split)
        batches = ordered_batches(dataset, self.settings.batch_size)
        if not batches[self._shard]:
            raise InputError(f"the {split} split has {len(batches)} batches, too few for so many devices")
        return self._loader(dataset, batches[self._shard])

    def _loader(self, dataset: SubsetDataset, batches: Iterable[list[int]]) -> DataLoader:
        device = self.trainer.strategy.root_device.type if self.trainer else "cpu"
        if (workers := self.settings.num_workers) is None:
            workers = min(GPU_WORKERS, torch.get_num_threads()) if device == "cuda" else 0
        start = "fork" if sys.platform == "linux" else "spawn"  # Joblib's own way cannot start them.
        return DataLoader(
            dataset,
            batch_sampler=batches,
            collate_fn=collate,
            num_workers=workers,
            pin_memory=device == "cuda",
            multiprocessing_context=start if workers else None,
        )
