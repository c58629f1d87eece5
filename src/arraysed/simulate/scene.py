"""One recording: tracks of clip excerpts in a room, over diffuse noise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from arraysed.events import FRAME_RATE, Event, runs
from arraysed.simulate.clips import Clip, ClipLibrary
from arraysed.simulate.images import Image
from arraysed.simulate.room import Room
from arraysed.simulate.settings import SceneSettings

FADE_SECONDS = 0.002  # against clicks where an excerpt is cut
NOISE_SLOPE = (0.5, 1.5)  # round pink
PEAK = 0.99


@dataclass(frozen=True)
class Excerpt:
    """Part of a clip, placed in a scene. Times are in label frames."""

    clip: Clip
    clip_start: int
    scene_start: int
    n_frames: int
    level_db: float
    path: Sequence[int]  # the room's positions; one for a static source


def plan_track(
    library: ClipLibrary, split: str, room: Room, settings: SceneSettings, rng: np.random.Generator
) -> Iterator[Excerpt]:
    """Excerpts that follow each other, with gaps, to the end of the recording."""
    clips, end = library.splits[split], round(settings.duration * FRAME_RATE)
    start = min(round(rng.uniform(0, settings.gap_seconds[1]) * FRAME_RATE), end // 2)
    while start < end:
        clip = clips[rng.integers(len(clips))]
        _, active = library.read(clip.name)
        n_frames = min(round(rng.uniform(*settings.excerpt_seconds) * FRAME_RATE), len(active), end - start)
        starts_with_sound = np.flatnonzero(np.convolve(active, np.ones(n_frames), "valid"))
        path = [int(rng.integers(len(room.responses)))]
        if rng.random() < settings.moving:
            n_steps = round(rng.uniform(*settings.positions_per_second) * n_frames / FRAME_RATE)
            path = room.walk(path[0], max(n_steps, 1), rng)
        level_db = rng.uniform(*settings.event_level_db)
        yield Excerpt(clip, int(rng.choice(starts_with_sound)), start, n_frames, level_db, path)
        start += n_frames + round(rng.uniform(*settings.gap_seconds) * FRAME_RATE)


def render_scene(
    excerpts: Sequence[Excerpt],
    library: ClipLibrary,
    room: Room,
    settings: SceneSettings,
    rng: np.random.Generator,
) -> tuple[np.ndarray, list[Event], list[Image]]:
    """Audio (microphone, sample), its labels and its parts. Levels are RMS over active frames."""
    frame_length = settings.sample_rate // FRAME_RATE
    n_samples = round(settings.duration * FRAME_RATE) * frame_length
    audio = room.diffuse_noise(n_samples, rng.uniform(*NOISE_SLOPE), rng)
    audio *= _gain(-rng.uniform(*settings.snr_db))
    events, images = [], []
    for excerpt in excerpts:
        cut = slice(excerpt.clip_start, excerpt.clip_start + excerpt.n_frames)
        frames, active = (part[cut] for part in library.read(excerpt.clip.name))
        image = room.render(_faded(frames.ravel(), settings.sample_rate), excerpt.path)
        power = np.mean(image[:, : frames.size].reshape(len(image), *frames.shape)[:, active] ** 2)
        start = excerpt.scene_start * frame_length
        image = image[:, : n_samples - start]
        image *= _gain(excerpt.level_db) / np.sqrt(power + 1e-20)
        audio[:, start : start + image.shape[1]] += image
        images.append(Image(excerpt.clip.label, start, frames.size, torch.from_numpy(image)))
        for run in runs(active):
            onset, offset = ((excerpt.scene_start + frame) / FRAME_RATE for frame in run)
            events.append(Event(onset, offset, excerpt.clip.label))
    gain = float(min(_gain(rng.uniform(*settings.level_db)), PEAK / max(audio.max(), -audio.min())))
    for signal in (audio, *(own.audio.numpy() for own in images)):
        signal *= gain
    return audio, events, images


def _gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def _faded(dry: np.ndarray, sample_rate: int) -> np.ndarray:
    ramp = np.minimum(np.arange(1, len(dry) + 1, dtype=np.float32) / (FADE_SECONDS * sample_rate), 1)
    return dry * ramp * ramp[::-1]
