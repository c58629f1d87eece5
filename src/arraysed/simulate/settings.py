"""The simulator's settings. `conf/data/scenes.yaml` explains each, and holds the defaults."""

import re
from typing import Annotated, Generic, Literal, TypeVar

from pydantic import AfterValidator, Field, NonNegativeInt, PositiveInt

from arraysed.separation.base import MAX_CHANNELS
from arraysed.settings import Settings

Value = TypeVar("Value")


def _ordered(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] > bounds[1]:
        raise ValueError("a range is [lowest, highest]")
    return bounds


def _distinct(channels: list[int]) -> list[int]:
    if len(set(channels)) < len(channels):
        raise ValueError("a channel is named twice")
    return channels


Range = Annotated[tuple[Value, Value], AfterValidator(_ordered)]
PerMicrophone = Annotated[list[Value], Field(min_length=1, max_length=MAX_CHANNELS)]
Share = Annotated[float, Field(ge=0, le=1)]


class PerSplit(Settings, Generic[Value]):
    train: Value
    val: Value
    test: Value


class SceneSettings(Settings):
    events: str
    rirs: str | None
    seed: NonNegativeInt
    sample_rate: Annotated[int, Field(ge=8000, le=192000, multiple_of=10)]
    recordings: PerSplit[PositiveInt]
    duration: Annotated[float, Field(ge=1, le=600)]
    images: bool

    source_patterns: list[re.Pattern]
    clip_splits: PerSplit[list[str]] | None
    rir_splits: PerSplit[list[str]] | None
    microphones: Annotated[PerMicrophone[NonNegativeInt], AfterValidator(_distinct)] | None

    rooms: PerSplit[PositiveInt]
    array: PerMicrophone[tuple[float, float, float]] | Literal["foa"]
    rt60: Range[Annotated[float, Field(ge=0.1, le=1)]]
    positions: PositiveInt

    overlap: Share
    moving: Share
    positions_per_second: Range[Annotated[float, Field(gt=0, le=20)]]
    excerpt_seconds: Range[Annotated[float, Field(ge=0.1)]]
    gap_seconds: Range[Annotated[float, Field(ge=0)]]
    level_db: Range[float]
    event_level_db: Range[float]
    snr_db: Range[float]
