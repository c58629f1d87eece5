"""The figures of a scoring run, as plain values."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from lightning import Trainer

from arraysed.frame_scores import FrameScores
from arraysed.report.kept_scores import Take, write_scores
from arraysed.report.saved import score_key, tuned_counts
from arraysed.scoring import ScoreSettings, Tally
from arraysed.scoring.tables import MEASURES
from arraysed.training.datamodule import DetectionData
from arraysed.training.detector_module import DetectorModule


def final_figures(
    trainer: Trainer, module: DetectorModule, data: DetectionData, split: str, keep_in: Path | None = None
) -> dict[str, float | None]:
    """Those of the trainer's latest run, the thresholds behind them, and every score of whole recordings."""
    logged = {key: value.item() for key, value in trainer.callback_metrics.items()}
    figures = {key: value if math.isfinite(value) else None for key, value in logged.items()}
    figures |= {f"threshold/{n}ch": data.thresholds[n] for n in data.scored_channels}

    takes, outcomes = _takes(module.kept_scores, data, split), {}
    settings = ScoreSettings(segment_seconds=data.settings.segment_seconds)
    for n, own in takes.items():
        tally = Tally([take.pair for take in own], data.classes, settings)
        figures |= {score_key(split, n, key): value for key, value in tally.figures().items()}
        outcomes[n] = tally.frames_by_recording
    if keep_in and takes:
        write_scores(keep_in, data.recordings[split], takes, outcomes)
    return figures


def class_rows(metrics: Mapping[str, float | None], classes: Sequence[str]) -> list[dict[str, Any]]:
    return [
        {"split": split, "channels": n, "class": label}
        | {f"{m.family}_{m.name}": metrics.get(score_key(split, n, m.class_key(label))) for m in MEASURES}
        for split in ("val", "test")
        for n in tuned_counts(metrics)
        for label in classes
    ]


def _takes(scores: Mapping[int, np.ndarray], data: DetectionData, split: str) -> dict[int, list[Take]]:
    """Each subset's segments joined again. A limit on batches ends a take at its first gap."""
    examples = data.dataset(split).examples
    pieces: dict[tuple[int, str, int], dict[int, np.ndarray]] = defaultdict(dict)
    for index in sorted(scores):
        segment, n_channels, _, subset = examples[index]
        pieces[n_channels, segment.recording.name, subset][segment.start] = scores[index]
    recordings = {recording.name: recording for recording in data.recordings[split]}
    takes: dict[int, list[Take]] = {}
    for (n, name, _), by_start in pieces.items():
        if 0 in by_start:
            starts = takewhile(by_start.__contains__, count(0, len(by_start[0])))
            joined, recording = np.concatenate([by_start[start] for start in starts]), recordings[name]
            frames = FrameScores.on_grid(data.classes, joined, data.thresholds[n], recording.duration)
            takes.setdefault(n, []).append(Take(name, recording.events, frames))
    return takes
