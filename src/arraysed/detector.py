"""The whole system of the paper's figure 1: separate, classify each source, take the maximum."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import pad

from arraysed.audio import audio_files
from arraysed.events import FRAME_RATE, Event
from arraysed.files import existing_folder
from arraysed.frame_scores import FrameScores
from arraysed.models import CRNN, CRNNSettings, FrontEnd, FrontEndSettings
from arraysed.models.crnn import join_sources, to_label_grid
from arraysed.modes import is_traced, needs_gradient
from arraysed.parallel import thread_stream
from arraysed.routing import best_route, spread_groups
from arraysed.settings import Settings
from arraysed.source import Audio, Source
from arraysed.windows import cross_fade, windows

OVERLAP_FRAMES = 10  # between windows; at most half of one
PART_FRAMES = 100  # of a batch go to a core at a time, so that they stay in its cache


class DetectorSettings(Settings):
    classes: Annotated[list[str], Field(min_length=1)]
    front_end: FrontEndSettings
    crnn: CRNNSettings
    segment_seconds: Annotated[float, Field(ge=1, le=60)]  # the length that it was trained on


class Detector(nn.Module):
    """A class is present where its score reaches `thresholds[number of channels]`."""

    def __init__(self, settings: DetectorSettings) -> None:
        super().__init__()
        self.settings = settings
        self.classes = settings.classes
        self.sample_rate = settings.front_end.sample_rate
        self.front_end = FrontEnd(settings.front_end)
        self._hop_seconds = settings.front_end.hop / self.sample_rate
        self.crnn = CRNN(settings.crnn, settings.front_end.n_mels, len(self.classes), self._hop_seconds)
        self.thresholds: dict[int, float] = {}
        self.validation_f1: dict[int, float] = {}

    def detect(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        channels: Sequence[int] | None = None,
        threshold: float | None = None,
    ) -> list[Event]:
        """The events in a file, or in a (channel, sample) array at `sample_rate`, in order of onset.

        By default as many microphones are separated together as scored best on validation. `channels`
        names microphones instead, and all of them get used.
        """
        return self.frame_scores(audio, sample_rate, channels=channels).events(threshold)

    def detect_folder(self, folder: str | Path, **options: Any) -> dict[str, list[Event]]:
        """`detect` on every audio file under a folder, by its path there."""
        root = existing_folder(folder, "detect_folder")
        return {path.relative_to(root).as_posix(): self.detect(path, **options) for path in audio_files(root)}

    def frame_scores(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        channels: Sequence[int] | None = None,
        progress: bool = False,
    ) -> FrameScores:
        """The scores behind `detect`. Memory holds a few windows of audio, however long it is."""
        if self.training or not self.thresholds:
            raise RuntimeError("detection needs a trained model in eval mode, such as arraysed.load gives")
        source = Source(audio, sample_rate, self.sample_rate, channels, progress)
        frame = self.sample_rate // FRAME_RATE
        length = round(self.settings.segment_seconds * FRAME_RATE)
        overlap = min(OVERLAP_FRAMES, length // 2)

        def score(window: tuple[int, Tensor]) -> tuple[int, Tensor]:
            start, samples = window
            return start // frame, self._score_window(
                samples, source.recorded_rate, use_all=channels is not None
            )

        pieces = thread_stream(score, windows(source, length * frame, overlap * frame, align=frame))
        # One growing buffer: thousands of small tensors between large ones would fragment the heap.
        kept = bytearray()
        for block in cross_fade(pieces, overlap):
            kept += block.T.float().numpy().tobytes()
        rows = np.frombuffer(kept, np.float32).reshape(-1, len(self.classes) + 1)
        return FrameScores.on_grid(self.classes, rows[:, :-1], rows[:, -1], source.duration)

    def forward(self, audio: Tensor, recorded_rate: float | None = None) -> Tensor:
        """(batch, channel, sample) at `sample_rate` to scores (batch, 100 ms frame, class)."""
        # Rounded up without a negative number, which ONNX would divide towards zero.
        n_frames = (audio.shape[-1] * FRAME_RATE - 1) // self.sample_rate + 1

        def score(items: Tensor) -> Tensor:
            return self.classify(self.front_end(items, recorded_rate), n_frames)

        if self._may_split(audio) and len(parts := audio.split(max(1, PART_FRAMES // max(1, n_frames)))) > 1:
            return torch.cat(list(thread_stream(torch.no_grad()(score), parts)))
        return score(audio)

    def classify(self, log_mel: Tensor, n_frames: int) -> Tensor:
        """The front end's output to scores (batch, `n_frames`, class)."""
        return join_sources(self.source_scores(log_mel, n_frames))

    def source_scores(self, log_mel: Tensor, n_frames: int) -> Tensor:
        """(batch, source, `n_frames`, class). Silence scores zero, whatever the network makes of it."""
        sounding = self.front_end.sounding(log_mel).flatten(0, 1)[..., None].float()
        share = to_label_grid(sounding, -self._hop_seconds / 2, self._hop_seconds, n_frames)
        return self.crnn(log_mel, n_frames).float().sigmoid() * (share > 0).unflatten(0, log_mel.shape[:2])

    def _may_split(self, audio: Tensor) -> bool:
        """Whether a batch may go to other threads, which share neither batch norm, autograd nor autocast."""
        if is_traced() or torch.is_autocast_enabled("cpu") or needs_gradient(self, audio):
            return False
        return audio.ndim == 3 and audio.is_cpu and not any(module.training for module in self.modules())

    @torch.no_grad()
    def _score_window(self, audio: Tensor, recorded_rate: float, use_all: bool) -> Tensor:
        """(channel, sample) to (class + 1, frame): the mean over channel groups, then its threshold."""
        audio = audio.contiguous().to(self.front_end.mel.filters.device)
        if use_all:
            groups = spread_groups(range(len(audio)), max(self.thresholds))
        else:
            groups = best_route(audio, self.validation_f1)
        scores = torch.cat([self(audio[None, group], recorded_rate) for group in groups]).mean(0).cpu()
        return pad(scores, (0, 1), value=self.thresholds[len(groups[0])]).T
