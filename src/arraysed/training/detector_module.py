"""Training and scoring the detector."""

from typing import Any

import numpy as np
import torch
from lightning.pytorch.trainer.states import TrainerFn
from torch import Tensor, distributed, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from arraysed.detector import Detector, DetectorSettings
from arraysed.metrics import OverlapF1
from arraysed.models.crnn import join_sources
from arraysed.training.augment import augmented
from arraysed.training.batches import PADDING, Batch
from arraysed.training.datamodule import DetectionData
from arraysed.training.optimised import Optimised
from arraysed.training.segments import MAX_SUBSET
from arraysed.training.settings import AugmentSettings

SELECTION_KEY = "val/f1_as_trained"  # the mean over the channel counts that the regime trains on


class DetectorModule(Optimised):
    """From waveform to scores. The front end is frozen, so batches bring its cached output."""

    def __init__(
        self, detector: dict[str, Any], optimizer: dict[str, Any], augment: dict[str, Any] | None = None
    ) -> None:
        super().__init__(optimizer)
        self.save_hyperparameters(logger=False)
        self.detector = Detector(DetectorSettings.parse(detector))
        self.detector.front_end.requires_grad_(False)
        self.augment = AugmentSettings.parse(augment) if augment else None
        self.f1 = nn.ModuleList(OverlapF1(len(self.detector.classes)) for _ in range(MAX_SUBSET))
        self.kept_scores: dict[int, np.ndarray] = {}  # of the latest run that was no fit, by example

    def forward(self, audio: Tensor) -> Tensor:
        """(batch, channel, sample) to scores (batch, frame, class)."""
        return self.detector(audio)

    def training_step(self, batch: Batch) -> Tensor:
        log_mel = augmented(batch.log_mel, self.augment) if self.augment else batch.log_mel
        logits = join_sources(self.detector.crnn(log_mel, batch.counts.shape[1]))
        loss = _cross_entropy(logits, batch.counts)
        self.log("train/loss", loss, prog_bar=True)
        return loss

    def setup(self, stage: str) -> None:
        self.kept_scores = {}

    def on_validation_start(self) -> None:
        if self.trainer.world_size > 1:  # Every rank scores the model that the first one saves.
            for statistics in self.detector.crnn.buffers():
                distributed.broadcast(statistics, 0)

    def validation_step(self, batch: Batch) -> None:
        self._score(batch, "val")

    def test_step(self, batch: Batch) -> None:
        self._score(batch, "test")

    def on_validation_epoch_end(self) -> None:
        # Tuned here and not later, so that this epoch's checkpoint holds this epoch's thresholds.
        if not self.trainer.sanity_checking and (self._fitting or not self._data.thresholds):
            self._data.tune_thresholds(self._metrics)
        figures = self._finish("val")
        if trained := [figures[f"val/f1/{n}ch/all"] for n in self._data.channel_counts.get("train", ())]:
            self.log(
                SELECTION_KEY,
                torch.stack(trained).nanmean().nan_to_num(),
                prog_bar=True,
                logger=self._fitting,
            )

    def on_test_epoch_end(self) -> None:
        if not self._data.thresholds:
            raise RuntimeError("validate before testing: thresholds are never tuned on the test split")
        self._finish("test")

    @property
    def _data(self) -> DetectionData:
        return self.trainer.datamodule  # type: ignore[attr-defined]

    @property
    def _fitting(self) -> bool:
        return self.trainer.state.fn == TrainerFn.FITTING

    @property
    def _metrics(self) -> dict[int, OverlapF1]:
        return dict(zip(self._data.scored_channels, self.f1, strict=False))  # type: ignore[arg-type]

    def _score(self, batch: Batch, split: str) -> None:
        with torch.autocast(self.device.type, enabled=False):  # Thresholds must suit the scores of `detect`.
            scores = self.detector.classify(batch.log_mel, batch.counts.shape[1])
        self._metrics[batch.n_channels].update(scores, batch.counts)
        if not self._fitting:
            self.kept_scores.update(zip(batch.indices, map(np.array, scores.cpu().numpy()), strict=True))
        loss = _cross_entropy(scores.logit(1e-6), batch.counts)
        self.log(f"{split}/loss", loss, batch_size=len(scores), logger=self._fitting, sync_dist=True)

    def _finish(self, split: str) -> dict[str, Tensor]:
        if self.trainer.world_size > 1 and not self._fitting:
            shards: list[Any] = [None] * self.trainer.world_size
            distributed.all_gather_object(shards, self.kept_scores)
            self.kept_scores = {index: scores for shard in shards for index, scores in shard.items()}
        figures: dict[str, Tensor] = {}
        for n, metric in self._metrics.items():
            metric.threshold = self._data.thresholds.get(n, metric.threshold)
            figures |= {f"{split}/f1/{n}ch/{name}": value for name, value in metric.compute().items()}
            metric.reset()
        # Only the curves go to the loggers from here. The job logs the final figures itself.
        self.log_dict(figures, logger=self._fitting)
        return figures


def _cross_entropy(logits: Tensor, counts: Tensor) -> Tensor:
    scored = counts != PADDING
    total = binary_cross_entropy_with_logits(logits.float(), (counts > 0).float(), scored, reduction="sum")
    return total / scored.sum()
