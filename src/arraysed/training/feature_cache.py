"""The frozen front end's output on disk, as float16 log-mels. Regimes and seeds share it."""

import hashlib
import io
import random
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save as serialise
from torch import Tensor

from arraysed.files import digest, file_identity, lock_beside, written_whole
from arraysed.models import FrontEnd
from arraysed.parallel import thread_map
from arraysed.training.segments import Segment

VERSION = 1  # Raise it when the same front end would give other features.

Wanted = tuple[Segment, Sequence[int]]  # with its channel counts


class FeatureCache:
    """A folder for each front end, and in it a file for each segment and channel count: NPY, then its CRC."""

    def __init__(self, root: Path, front_end: FrontEnd) -> None:
        self.front_end = front_end
        weights = serialise({name: tensor.contiguous() for name, tensor in front_end.state_dict().items()})
        key = digest(
            VERSION, front_end.settings.model_dump(exclude_defaults=True), hashlib.sha256(weights).hexdigest()
        )
        self.folder = root / "features" / key

    def entry(self, segment: Segment, n_channels: int) -> Path:
        source = file_identity(segment.recording.path), segment.start, segment.n_frames
        name = digest(source, segment.subsets(n_channels))
        return self.folder / name[:2] / f"{name}.npy"

    def fill(self, wanted: Iterable[Wanted]) -> None:
        """Compute what is missing or damaged, for each segment and its channel counts."""
        lacking = [job for job in map(self._lacking, wanted) if job[1]]
        random.Random().shuffle(lacking)  # Jobs that run at once then share the work.
        thread_map(self._compute, lacking, "Separating")

    def _lacking(self, job: Wanted) -> Wanted:
        segment, channel_counts = job
        return segment, [n for n in channel_counts if not _is_whole(self.entry(segment, n))]

    def _compute(self, job: Wanted) -> None:
        with lock_beside(self.entry(job[0], 1).parent):
            segment, channel_counts = self._lacking(job)  # Another job may have done it meanwhile.
            entries = [self.entry(segment, n) for n in channel_counts]  # first, in case the file changes
            audio = segment.audio(self.front_end.settings.sample_rate)
            for n_channels, entry in zip(channel_counts, entries, strict=True):
                with torch.no_grad():
                    np.save(
                        data := io.BytesIO(), self._log_mels(segment, audio, n_channels).half().contiguous()
                    )
                with written_whole(entry, durable=False) as staged:
                    staged.write_bytes(data.getvalue() + _checksum(data.getbuffer()))

    def _log_mels(self, segment: Segment, audio: Tensor, n_channels: int) -> Tensor:
        """(subset, source, frame, mel)"""
        return self.front_end.of_subsets(audio, segment.subsets(n_channels), segment.recording.sample_rate)


def read_entry(entry: str, subset: int) -> Tensor:
    """The log-mels (source, frame, mel) of one channel subset."""
    return torch.from_numpy(np.array(np.load(entry, mmap_mode="r")[subset]))


def _checksum(data: memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def _is_whole(entry: Path) -> bool:
    data = memoryview(entry.read_bytes() if entry.exists() else b"")
    return len(data) > 4 and _checksum(data[:-4]) == data[-4:]
