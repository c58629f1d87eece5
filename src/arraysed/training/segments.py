"""Recordings cut into segments, and the channel subsets of each."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np
from torch import Tensor
from torch.nn.functional import pad

from arraysed.audio import read_audio
from arraysed.events import FRAME_RATE, Recording, count_events

MAX_SUBSET = 4


@dataclass(frozen=True)
class Segment:
    """`n_frames` label frames from `start`. The recording's last frame may be cut short."""

    recording: Recording
    start: int
    n_frames: int
    max_subsets: int | None = None  # of each size

    @property
    def duration(self) -> float:
        return min(self.n_frames / FRAME_RATE, self.recording.duration - self.start / FRAME_RATE)

    def audio(self, sample_rate: int) -> Tensor:
        """(channel, sample)"""
        audio = read_audio(
            self.recording.path, sample_rate, self.start / FRAME_RATE, self.n_frames / FRAME_RATE
        )
        return audio if audio.shape[1] else pad(audio, (0, 1))  # Resampling can leave nothing of a sliver.

    def counts(self, classes: Sequence[str]) -> np.ndarray:
        """The number of events (frame, class)."""
        events = self.recording.events_in(self.start, self.n_frames)
        return count_events(events, classes, self.start, self.n_frames)

    def subsets(self, size: int) -> list[tuple[int, ...]]:
        """Every subset of `size` channels, or else a fixed sample: by default 4, 6, 4 or 1 of them."""
        channels, most = range(self.recording.n_channels), comb(MAX_SUBSET, size)
        most = min(most, self.max_subsets or most)
        if comb(len(channels), size) <= most:
            return list(combinations(channels, size))
        rng = random.Random(f"{self.recording.name} {self.start}")
        drawn: set[tuple[int, ...]] = set()
        while len(drawn) < most:
            drawn.add(tuple(sorted(rng.sample(channels, size))))
        return sorted(drawn)


def cut_segments(recordings: Iterable[Recording], seconds: float) -> list[Segment]:
    n_frames = round(seconds * FRAME_RATE)
    return [
        Segment(r, start, min(n_frames, r.n_frames - start))
        for r in recordings
        for start in range(0, r.n_frames, n_frames)
    ]
