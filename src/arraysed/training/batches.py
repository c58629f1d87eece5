"""Examples, and batches of them that each have one channel count."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import count, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from torch.utils.data import Dataset

from arraysed.training.feature_cache import FeatureCache, read_entry
from arraysed.training.segments import Segment

PADDING = -1  # the event count of a frame that only fills up a training batch


class Batch(NamedTuple):
    log_mel: Tensor  # (batch, source, STFT frame, mel), float16
    counts: Tensor  # (batch, label frame, class)
    n_channels: int
    indices: list[int]  # of the examples in their data set


class SubsetDataset(Dataset):
    """Every channel subset of every segment. `groups` lists the examples of each channel count."""

    def __init__(
        self,
        segments: Sequence[Segment],
        channel_counts: Sequence[int],
        classes: Sequence[str],
        cache: FeatureCache,
    ) -> None:
        self.classes = classes
        self.examples: list[tuple[Segment, int, str, int]] = []
        self.groups: list[range] = []
        for n_channels in channel_counts:
            first = len(self.examples)
            for segment in segments:
                entry = str(cache.entry(segment, n_channels))
                self.examples += [
                    (segment, n_channels, entry, i) for i in range(len(segment.subsets(n_channels)))
                ]
            self.groups.append(range(first, len(self.examples)))

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor, int, int]:
        segment, n_channels, entry, subset = self.examples[index]
        return read_entry(entry, subset), torch.from_numpy(segment.counts(self.classes)), n_channels, index


def collate(examples: Sequence[tuple[Tensor, Tensor, int, int]]) -> Batch:
    """Shorter examples are repeated to the longest's length, with `PADDING` for counts.

    Silence in their place would skew batch norm, and the BLSTM with it.
    """
    log_mels, counts, n_channels, indices = zip(*examples, strict=True)
    frames = torch.arange(max(log_mel.shape[1] for log_mel in log_mels))
    filled = [x if x.shape[1] == len(frames) else x[:, frames % x.shape[1]] for x in log_mels]
    return Batch(torch.stack(filled), pad_sequence(list(counts), True, PADDING), n_channels[0], list(indices))


def ordered_batches(dataset: SubsetDataset, batch_size: int) -> list[list[int]]:
    """Every example once, among others of its length, so that none is padded.

    The channel counts take turns, so that a limit on batches leaves none out.
    """
    placed = []
    for group in dataset.groups:
        alike = defaultdict(list)
        for index in group:
            alike[dataset.examples[index][0].duration].append(index)
        for indices in alike.values():
            for start in range(0, len(indices), batch_size):
                placed.append(
                    ((indices[start] - group.start) / len(group), indices[start : start + batch_size])
                )
    return [batch for _, batch in sorted(placed)]


class ShuffledBatches:
    """An endless series of shuffled passes over the examples, cut into epochs of equally many batches.

    An epoch depends only on the seed and its number.
    """

    def __init__(
        self,
        groups: Sequence[range],
        batch_size: int,
        n_batches: int,
        seed: int,
        epoch: Callable[[], int],
        shard: slice = slice(None),
    ) -> None:
        self.groups = [group for group in groups if group]
        self.batch_size, self.n_batches, self.seed, self.epoch = batch_size, n_batches, seed, epoch
        self.shard = shard

    def __len__(self) -> int:
        return self.n_batches

    def __iter__(self) -> Iterator[list[int]]:
        first_pass, skipped = divmod(self.epoch() * self.n_batches, len(self._one_pass(0)))
        batches = (batch[self.shard] for index in count(first_pass) for batch in self._one_pass(index))
        return islice(batches, skipped, skipped + self.n_batches)

    def _one_pass(self, index: int) -> list[list[int]]:
        rng = np.random.default_rng([self.seed, index])
        batches = []
        for group in self.groups:
            # The last batch is filled up from the first, so that every update sees as many examples.
            shape = (-(-len(group) // self.batch_size), self.batch_size)
            batches += np.resize(rng.permutation(group), shape).tolist()
        return [batches[i] for i in rng.permutation(len(batches))]
