"""`data=scenes`: a whole corpus, simulated once and then read as a folder."""

from dataclasses import asdict
from pathlib import Path
from threading import Condition
from typing import Any

import numpy as np
import soundfile
from cachetools import LRUCache, cached

from arraysed.audio import audio_files
from arraysed.cache import built_once
from arraysed.corpora import SPLITS, Corpus, folder
from arraysed.errors import InputError
from arraysed.files import (
    digest,
    existing_folder,
    file_identity,
    lock_beside,
    write_json,
    write_text,
    written_whole,
)
from arraysed.labels import FORMATS, EventList
from arraysed.parallel import thread_map
from arraysed.simulate.clips import ClipLibrary
from arraysed.simulate.images import images_path, write_images
from arraysed.simulate.measured import measured_rooms
from arraysed.simulate.scene import plan_track, render_scene
from arraysed.simulate.settings import SceneSettings
from arraysed.simulate.shoebox import shoebox_rooms

VERSION = 1  # Raise it when the same settings would give other audio or labels.


def load(cache_dir: str, out: str | None = None, **values: Any) -> Corpus:
    """Simulate into `out`, or else into the cache unless the same corpus is already there."""
    settings = SceneSettings.parse(values, "data.")
    inputs = audio_files(existing_folder(settings.events, "data.events"))
    if settings.rirs:
        inputs += audio_files(existing_folder(settings.rirs, "data.rirs"))
    if out:
        target = Path(out).expanduser().resolve()
        if target.exists() and (target.is_file() or any(target.iterdir())):
            raise InputError(f"out: {out} already exists and is not an empty folder")
        with written_whole(target) as staged:
            simulate(settings, staged)
    else:
        described = settings.model_dump(mode="json", exclude={"events", "rirs", "images"})
        key = digest(VERSION, described, [(str(path), file_identity(path)) for path in inputs])
        target = built_once(Path(cache_dir, "scenes", key), lambda staged: simulate(settings, staged))
        if settings.images:  # They are added to a corpus that lacks them, so that its features stay valid.
            with lock_beside(target):
                simulate(settings, target)
    return folder.load(target)


def simulate(settings: SceneSettings, out: Path) -> None:
    """Write `split/room/name.wav` with its labels (`.tsv`) and what it was made from (`.json`).

    Files that are there already are left as they are.
    """
    rooms = measured_rooms(settings.rirs, settings) if settings.rirs else shoebox_rooms(settings)
    library = ClipLibrary(settings)
    # Recordings are made room by room, so only the current rooms need to be in memory.
    open_room = cached(LRUCache(2), condition=Condition())(lambda split, name: rooms[split][name]())

    def write_recording(job: tuple[str, str, int]) -> None:
        split, room_name, index = job
        path = out / split / room_name / f"{split}{index:05}.wav"
        if (images_path(path) if settings.images else path).exists():
            return
        room = open_room(split, room_name)
        rng = np.random.default_rng([settings.seed, 1, SPLITS.index(split), index])
        n_tracks = 2 if _has_overlap(index, settings.overlap) else 1
        excerpts = [
            excerpt for _ in range(n_tracks) for excerpt in plan_track(library, split, room, settings, rng)
        ]
        audio, events, images = render_scene(excerpts, library, room, settings, rng)
        if settings.images:
            write_images(path, images)
        if path.exists():
            return
        write_json(path.with_suffix(".json"), {"room": room_name, "excerpts": [asdict(e) for e in excerpts]})
        audio *= 32767
        samples = np.stack(list(np.rint(audio, out=audio).astype(np.int16)), 1)  # faster than a transpose
        soundfile.write(path, samples, settings.sample_rate)
        labels = EventList(path.name, settings.duration, settings.sample_rate, events)
        write_text(path.with_suffix(".tsv"), FORMATS["desed"]([labels]))

    jobs = []
    for split, n_recordings in settings.recordings:
        names = list(rooms[split])
        jobs += [(split, names[index * len(names) // n_recordings], index) for index in range(n_recordings)]
    thread_map(write_recording, jobs, "Simulating")
    if not (out / "settings.json").exists():
        write_json(out / "settings.json", settings.model_dump(mode="json"))


def _has_overlap(index: int, share: float) -> bool:
    """Spreads the recordings with two tracks evenly, so that every room and split has its share."""
    return np.ceil((index + 1) * share) > np.ceil(index * share)
