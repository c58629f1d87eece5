"""The report as one HTML page that needs no other file."""

import base64
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from arraysed.report import examples, figures, saved
from arraysed.report.comparison import Comparison
from arraysed.report.groups import Group, channel_counts
from arraysed.report.tables import OTHER_MEASURES
from arraysed.report.templates import render
from arraysed.scoring.tables import PARTS

MAX_LANES = 8


def render_page(
    title: str,
    groups: Sequence[Group],
    comparisons: Sequence[Comparison],
    charts: Mapping[str, bytes],
    left_out: Mapping[Path, str],
) -> str:
    return render(
        "report.html.jinja",
        title=title,
        groups=groups,
        comparisons=comparisons,
        measures=OTHER_MEASURES,
        parts=PARTS,
        score_key=saved.score_key,
        seeds=max(len(group.jobs) for group in groups),
        counts=channel_counts(groups),
        classes=list(dict.fromkeys(label for group in groups for label in group.jobs[0].classes)),
        class_key=saved.class_key,
        best=lambda key: max((group.mean(key) for group in groups if group.values(key)), default=None),
        charts={name: _data_url("image/svg+xml", chart) for name, chart in charts.items()},
        examples=[_example(job) for job in examples.example_jobs(groups)],
        left_out=left_out,
    )


def _example(job: saved.Job) -> dict[str, Any]:
    example = saved.read_example(job.folder)
    detected = example.scores >= example.threshold
    presence = 1000 * example.labels.sum(0) + detected.any(0).sum(0)  # labelled classes first
    shown = [int(index) for index in np.argsort(-presence, kind="stable")[:MAX_LANES] if presence[index]]
    gain = examples.listening_gain(example)
    rows = [
        {
            "name": name,
            "note": note,
            "image": _data_url("image/png", figures.signal_panel(example, audio, lanes, shown)),
            "audio": _data_url("audio/flac", _flac(gain * audio, example.sample_rate)),
        }
        for name, note, audio, lanes in examples.signals(example)
    ]
    return {"job": job, "segment": example, "rows": rows}


def _flac(audio: np.ndarray, sample_rate: int) -> bytes:
    data = io.BytesIO()
    soundfile.write(data, audio, sample_rate, format="FLAC")
    return data.getvalue()


def _data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
