"""Random image-source rooms round any array."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from arraysed.corpora import SPLITS
from arraysed.errors import InputError
from arraysed.simulate.room import Room
from arraysed.simulate.settings import SceneSettings

SOURCE_DISTANCE = (0.8, 1.8)  # metres beyond the outermost microphone
SOURCE_HEIGHT = 0.7  # metres above or below the array's centre, at most
WALL_CLEARANCE = ([0.3, 0.3, 0.5], [1.8, 1.8, 1.0])  # metres on each side, lowest and highest
MAX_ARRAY_RADIUS = 5.0
FOA_AXES = ((0, 1, 0), (0, 0, 1), (1, 0, 0))  # after W: ACN order, at SN3D's gains


def shoebox_rooms(settings: SceneSettings) -> dict[str, dict[str, Callable[[], Room]]]:
    """For each split, its rooms by name. A room is simulated when it is called."""
    return {
        split: {
            f"{split}_room{index:03}": partial(
                shoebox, settings, [settings.seed, 0, SPLITS.index(split), index]
            )
            for index in range(n_rooms)
        }
        for split, n_rooms in settings.rooms
    }


def shoebox(settings: SceneSettings, seed: list[int]) -> Room:
    """Sources stand on a wavy loop round the array, in even steps of azimuth."""
    import pyroomacoustics  # slow to import, and not needed with measured responses

    rng = np.random.default_rng(seed)
    array = np.zeros((4, 3)) if settings.array == "foa" else np.array(settings.array)
    turn = Rotation.from_euler("z", rng.uniform(0, 2 * np.pi))
    microphones, patterns = turn.apply(array - array.mean(0)), None
    if settings.array == "foa":
        patterns = [
            pyroomacoustics.Omnidirectional(),
            *map(pyroomacoustics.FigureEight, turn.apply(FOA_AXES)),
        ]
    radius = np.linalg.norm(microphones, axis=1).max()
    if radius > MAX_ARRAY_RADIUS:
        raise InputError(f"data.array reaches {radius:g} m from its centre; coordinates are in metres")

    azimuth = np.linspace(0, 2 * np.pi, settings.positions, endpoint=False)
    distance = radius + np.interp(np.sin(azimuth + rng.uniform(0, 2 * np.pi)), (-1, 1), SOURCE_DISTANCE)
    height = rng.uniform(0, SOURCE_HEIGHT) * np.sin(2 * azimuth + rng.uniform(0, 2 * np.pi))
    sources = np.stack([distance * np.cos(azimuth), distance * np.sin(azimuth), height], 1)

    reach = np.maximum(np.abs(np.vstack([sources, microphones])).max(0), SOURCE_HEIGHT)
    centre = reach + rng.uniform(*WALL_CLEARANCE)
    size = centre + reach + rng.uniform(*WALL_CLEARANCE)
    rt60 = rng.uniform(*settings.rt60)
    try:
        absorption, order = pyroomacoustics.inverse_sabine(rt60, size)
    except ValueError:
        raise InputError(f"data.rt60: {rt60:.2f} s is too short for a room that holds this array") from None

    responses = []
    for source in sources:  # One at a time, since each source's images fill much memory.
        room = pyroomacoustics.ShoeBox(
            size, fs=settings.sample_rate, materials=pyroomacoustics.Material(absorption), max_order=order
        )
        room.add_microphone_array((centre + microphones).T, patterns).add_source(
            centre + source
        ).compute_rir()
        n_taps = min(len(rirs[0]) for rirs in room.rir)
        responses.append(np.stack([rirs[0][:n_taps] for rirs in room.rir]))
    return Room(responses, settings.sample_rate)
