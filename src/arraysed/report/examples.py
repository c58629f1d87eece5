"""Which separated segments a report shows, and their signals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arraysed.report import saved
from arraysed.report.groups import Group

MAX_EXAMPLES = 3


class Signal(NamedTuple):
    name: str
    note: str
    audio: np.ndarray
    lanes: np.ndarray  # (frame, class)


def example_jobs(groups: Sequence[Group]) -> list[saved.Job]:
    """For each separator, the job that was best on validation with all its microphones."""
    jobs = [job for group in groups for job in group.jobs if (job.folder / saved.EXAMPLE).exists()]
    by_separator: dict[str, list[saved.Job]] = {}
    for job in jobs:
        by_separator.setdefault(job.separator_name, []).append(job)
    return [
        max(alike, key=lambda job: job.metrics.get(f"val/f1/{job.channel_counts[-1]}ch/all") or 0)
        for alike in list(by_separator.values())[:MAX_EXAMPLES]
    ]


def signals(example: saved.Example) -> list[Signal]:
    """The microphone, then the sources, loudest first."""
    detected, order = example.scores >= example.threshold, np.argsort(-example.sources.var(1))
    return [
        Signal("Microphone", "Bars: the reference labels", example.sources.sum(0), example.labels),
        *(
            Signal(f"Source {number}", "Bars: detected in it", example.sources[index], detected[index])
            for number, index in enumerate(order, 1)
        ),
    ]


def listening_gain(example: saved.Example) -> float:
    """One for all the signals, so that their levels can be compared."""
    return 0.9 / max(1e-9, *(float(np.abs(signal.audio).max()) for signal in signals(example)))
