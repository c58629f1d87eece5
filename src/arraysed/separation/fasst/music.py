"""Bass, drums, melody and the rest of a song: a FASST model with a start of its own."""

from collections.abc import Sequence
from os import PathLike
from typing import Any

import torch
from torch import Tensor

from arraysed.errors import InputError
from arraysed.parallel import thread_stream
from arraysed.separation.base import SEPARATORS
from arraysed.separation.fasst.description import Source
from arraysed.separation.fasst.dictionary import Dictionary
from arraysed.separation.fasst.directions import Directions
from arraysed.separation.fasst.grid import Grid
from arraysed.separation.fasst.music_cues import MELODY_PITCHES, centre_of, first_shares
from arraysed.separation.fasst.separator import FASST
from arraysed.separation.long_audio import BLOCK_SECONDS, OVERLAP_SECONDS
from arraysed.windows import cross_fade, windows

DEFAULTS = {"representation": "erb", "n_bands": 190, "window_seconds": 0.046, "n_iter": 20}

Stored = str | PathLike[str] | Dictionary


def song_sources(bass: Stored | None, drums: Stored | None) -> list[dict[str, Any]]:
    notes = {"W": {"kind": "harmonic", "pitches": (24, 60, 0.5)}, "U": {"kind": "envelopes"}}
    strokes = {"W": {"kind": "smooth", "size": 128}, "U": {"size": 8}}
    low_pass = {"W": {"kind": "smooth", "size": 24}, "U": {"size": 1}}
    voice = {
        "W": {"kind": "harmonic", "pitches": MELODY_PITCHES},
        "U": {"kind": "envelopes", "adaptive": False},
    }
    spectra = {
        "bass": {"excitation": {"W": {"file": bass}}} if bass else {"excitation": notes, "filter": low_pass},
        "drums": {"excitation": {"W": {"file": drums}} if drums else strokes},
        "melody": {"excitation": voice, "filter": {"W": {"kind": "smooth", "size": 24}, "U": {"size": 4}}},
        "rest": {"model": "temporal_nmf", "size": 10},
    }
    return [
        {"name": name, "spectrum": spectrum, "mixing": "convolutive"} for name, spectrum in spectra.items()
    ]


@SEPARATORS.register("music")
class Music(FASST):
    """`bass` and `drums` are dictionaries learned from stems, in place of the analytic ones."""

    prefers_images = True
    start_floor = 0.001

    def __init__(self, bass: Stored | None = None, drums: Stored | None = None, **options: Any) -> None:
        super().__init__(**DEFAULTS | {"sources": song_sources(bass, drums)} | options)
        if len(self.source_names) != 4:
            raise InputError("music has four sources: bass, drums, melody and the rest")

    def with_sources(self, n_sources: int | None) -> "Music":
        if n_sources not in (None, len(self.source_names)):
            raise InputError(f"music has four sources (bass, drums, melody and the rest), not {n_sources}")
        return self

    def split_audio(
        self, audio: Tensor, sample_rate: int, n_fft: int | None, reference: int | None
    ) -> Tensor:
        """In blocks, since the instruments change in the course of a song."""
        split, length, overlap = (
            super().split_audio,
            BLOCK_SECONDS * sample_rate,
            OVERLAP_SECONDS * sample_rate,
        )
        if audio.shape[1] <= length:
            return split(audio, sample_rate, n_fft, reference)
        blocks = (thread_stream if audio.is_cpu else map)(
            lambda window: (window[0], split(window[1], sample_rate, n_fft, reference).cpu()),
            windows([audio], length, overlap),
        )
        return torch.cat(list(cross_fade(blocks, overlap)), -1).to(audio)

    def _directions(
        self, sources: Sequence[Source], short: Tensor, long: Tensor, sample_rate: float
    ) -> Directions:
        """All start in the centre. Where each sits is learned from the points that it is given."""
        gains = centre_of(long).cpu().repeat(len(sources), 1)
        return Directions(gains, 0 * gains, is_panned=False)

    def _first_shares(
        self, sources: Sequence[Source], directions: Directions, x: Tensor, grid: Grid
    ) -> tuple[Directions, Tensor]:
        return directions, first_shares(x, grid)

    def _start_steps(self, directions: Directions) -> int:
        return 30
