"""`data=demo`: the scene simulator on synthesised clips."""

from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from arraysed.cache import built_once
from arraysed.corpora import Corpus
from arraysed.errors import InputError
from arraysed.files import digest
from arraysed.parallel import thread_map
from arraysed.simulate import scenes
from arraysed.simulate.synthesis import SAMPLE_RATE, SOUNDS

VERSION = 1  # Raise it when the sounds change.
CLIP_TENTHS = (12, 36)  # of a second


def load(cache_dir: str, clips_per_class: int, events: None = None, **values: Any) -> Corpus:
    if events is not None:
        raise InputError("data=demo makes its own clips; to use data.events, pass data=scenes too")
    if not isinstance(clips_per_class, int) or clips_per_class < 3:
        raise InputError(f"data.clips_per_class must be at least 3, not {clips_per_class!r}")
    target = Path(cache_dir, "clips", digest(VERSION, clips_per_class))
    clips = built_once(target, lambda staged: write_clips(staged, clips_per_class))
    return scenes.load(cache_dir, events=str(clips), **values)


def write_clips(folder: Path, clips_per_class: int) -> None:
    def write_clip(seed: tuple[int, ...]) -> None:
        rng, sound = np.random.default_rng(seed), SOUNDS[seed[0]]
        audio = sound(np.arange(rng.integers(*CLIP_TENTHS) * SAMPLE_RATE // 10) / SAMPLE_RATE, rng)
        path = folder / sound.__name__ / f"{seed[1]:04}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, 0.9 * audio / np.abs(audio).max(), SAMPLE_RATE)

    thread_map(write_clip, list(np.ndindex(len(SOUNDS), clips_per_class)), "Synthesising clips")
