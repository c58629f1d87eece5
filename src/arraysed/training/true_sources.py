"""The simulator's own sources in place of separated ones: the ceiling for any separator."""

from pathlib import Path

import torch
from torch import Tensor

from arraysed.corpora import Corpus
from arraysed.errors import InputError
from arraysed.events import FRAME_RATE
from arraysed.models import FrontEnd
from arraysed.simulate.images import images_path, read_images
from arraysed.training.feature_cache import FeatureCache
from arraysed.training.segments import Segment

N_SOURCES = 4  # Events take turns among them.


def check_images(corpus: Corpus, sample_rate: int) -> None:
    for recording in corpus.recordings:
        if not images_path(recording.path).exists():
            raise InputError(f"{recording.name} has no source images: simulate with data.images=true")
        if recording.sample_rate != sample_rate:
            raise InputError(f"true sources need a corpus at the front end's {sample_rate} Hz")


class TrueSourceCache(FeatureCache):
    """Each source is an event with all the noise. A single microphone still gets the mixture."""

    def __init__(self, root: Path, front_end: FrontEnd) -> None:
        super().__init__(root, front_end)
        self.folder = self.folder.with_name(f"{self.folder.name}_true_sources")

    def _log_mels(self, segment: Segment, audio: Tensor, n_channels: int) -> Tensor:
        if n_channels == 1:
            return super()._log_mels(segment, audio, n_channels)
        first = segment.start * segment.recording.sample_rate // FRAME_RATE
        events = audio.new_zeros(N_SOURCES, *audio.shape)
        for index, image in enumerate(read_images(segment.recording.path)):
            events[index % N_SOURCES] += image.part(first, audio.shape[1])
        references = torch.tensor([subset[0] for subset in segment.subsets(n_channels)])
        sources = (events + audio - events.sum(0)).transpose(0, 1)
        return self.front_end.of_sources(sources[references], None)
