"""The paper's figures 2 and 3, and the panels of the separation example."""

import io
from collections.abc import Sequence
from itertools import cycle

import matplotlib
import numpy as np
import torch
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from arraysed.events import FRAME_RATE, runs
from arraysed.report.groups import Group, channel_counts
from arraysed.report.saved import Example
from arraysed.report.style import SPECTROGRAM_RANGE_DB, STYLE, shortened
from arraysed.spectral import STFT, power_of

# Okabe and Ito's colours, which stay distinct for colour-blind readers.
COLOURS = ("#333333", "#0072b2", "#56b4e9", "#d55e00", "#e69f00", "#009e73", "#cc79a7")
MARKERS = "osD^vP"

# The panels of figures 2 and 3: titles, and metric keys with a gap for the channel count.
BY_OVERLAP = {
    "All segments": "test/f1/{}ch/all",
    "Without overlap": "test/f1/{}ch/non_overlap",
    "With overlap": "test/f1/{}ch/overlap",
}
BY_SPLIT = {"Validation": "val/f1/{}ch/all", "Test": "test/f1/{}ch/all"}


@matplotlib.rc_context(STYLE)  # type: ignore[arg-type]
def f1_by_channels(groups: Sequence[Group]) -> bytes:
    """Figure 2, as SVG."""
    return _curves(groups, groups, BY_OVERLAP, "Test F1 (%)")


@matplotlib.rc_context(STYLE)  # type: ignore[arg-type]
def validation_against_test(groups: Sequence[Group]) -> bytes:
    """Figure 3, as SVG: the regimes with a neural prior."""
    shown = [group for group in groups if group.has_neural_prior]
    return _curves(groups, shown, BY_SPLIT, "F1 (%)")


@matplotlib.rc_context(STYLE)  # type: ignore[arg-type]
def signal_panel(example: Example, audio: np.ndarray, lanes: np.ndarray, shown: Sequence[int]) -> bytes:
    """A PNG of a spectrogram, on the mixture's scale, over the classes `shown` of `lanes` (frame, class)."""
    lane_height = 0.17 * max(len(shown), 1)
    figure = Figure(figsize=(8.5, 1.6 + lane_height))
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[1.15, lane_height])
    figure.subplots_adjust(0.17, 0.25 / figure.get_figheight(), 0.985, 0.97, hspace=0.1)

    duration, nyquist = len(audio) / example.sample_rate, example.sample_rate / 2000
    ceiling = _decibels(example.sources.sum(0)).max()
    scale = {"vmin": ceiling - SPECTROGRAM_RANGE_DB, "vmax": ceiling, "cmap": "magma"}
    top.imshow(_decibels(audio), origin="lower", aspect="auto", extent=(0, duration, 0, nyquist), **scale)
    top.set_ylabel("kHz")
    top.tick_params(bottom=False)

    for lane, index in enumerate(shown):
        spans = [(first / FRAME_RATE, (end - first) / FRAME_RATE) for first, end in runs(lanes[:, index])]
        bottom.axhline(lane, color="#dddddd", linewidth=0.6, zorder=0)
        bottom.broken_barh(spans, (lane - 0.35, 0.7), color=COLOURS[1 + lane % (len(COLOURS) - 1)])
    bottom.set_yticks(
        range(len(shown)), [shortened(example.classes[index], 22) for index in shown], fontsize=8
    )
    bottom.set_ylim(max(len(shown), 1) - 0.5, -0.5)
    bottom.xaxis.set_major_formatter("{x:g} s")
    return _saved(figure, "png", dpi=130)


def _curves(groups: Sequence[Group], shown: Sequence[Group], panels: dict[str, str], label: str) -> bytes:
    """A group keeps one style, whichever are shown."""
    longest = max(len(group.name) for group in shown)
    width = 3.4 * len(panels)
    n_columns = max(1, int(width / (0.6 + 0.085 * longest)))
    figure = Figure(figsize=(width, 3.5 + 0.22 * -(-len(shown) // n_columns)), layout="constrained")
    all_axes = figure.subplots(1, len(panels), sharey=True)
    for axes, (title, key) in zip(all_axes, panels.items(), strict=True):
        lines = [
            _curve(axes, group, key, colour, marker)
            for group, colour, marker in zip(groups, cycle(COLOURS), cycle(MARKERS))
            if group in shown
        ]
        axes.set(title=title, xlabel="Microphones", xticks=channel_counts(shown))
        axes.grid(axis="y", color="#e5e5e5")
    all_axes[0].set_ylabel(label)
    figure.legend(
        lines, [group.name for group in shown], loc="outside lower center", ncols=n_columns, frameon=False
    )
    return _saved(figure, "svg", metadata={"Date": None})


def _curve(axes: Axes, group: Group, key: str, colour: str, marker: str) -> matplotlib.lines.Line2D:
    keys = [key.format(n) for n in group.channel_counts]
    mean, spread = (100 * np.array([figure(key) for key in keys]) for figure in (group.mean, group.spread))
    axes.fill_between(
        group.channel_counts, mean - spread, mean + spread, color=colour, alpha=0.12, linewidth=0
    )
    return axes.plot(group.channel_counts, mean, color=colour, marker=marker, markersize=5)[0]


def _decibels(audio: np.ndarray) -> np.ndarray:
    return 10 * np.log10(power_of(STFT(512, 256)(torch.from_numpy(audio))).numpy() + 1e-20)


def _saved(figure: Figure, kind: str, **options: object) -> bytes:
    data = io.BytesIO()
    figure.savefig(data, format=kind, **options)  # type: ignore[arg-type]
    return data.getvalue()
