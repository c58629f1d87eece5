"""A job's resolved config, typed. `conf/train.yaml` holds the defaults."""

from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from arraysed.models import CRNNSettings, FrontEndSettings
from arraysed.settings import Settings

Seed = Annotated[int, Field(ge=0, lt=2**32)]


class LoaderSettings(Settings):
    segment_seconds: Annotated[float, Field(ge=1, le=60, multiple_of=0.1)]
    batch_size: PositiveInt
    updates_per_epoch: PositiveInt
    num_workers: NonNegativeInt | None


class OptimizerSettings(Settings):
    lr: PositiveFloat
    weight_decay: NonNegativeFloat
    warmup_share: Annotated[float, Field(ge=0, lt=1)]
    max_gradient_norm: PositiveFloat


class AugmentSettings(Settings):
    gain_db: Annotated[float, Field(ge=0, le=60)]
    eq_db: Annotated[float, Field(ge=0, le=60)]
    eq_knots: Annotated[int, Field(ge=2, le=512)]
    shift_bands: Annotated[int, Field(ge=0, le=512)]


class PriorTrainingSettings(Settings):
    seed: Seed
    max_steps: PositiveInt
    updates_per_epoch: PositiveInt
    batch_size: PositiveInt
    remix_seconds: Annotated[float, Field(ge=0.5)]
    val_remixes: PositiveInt
    optimizer: OptimizerSettings


class NeuralPriorSettings(Settings):
    hidden: PositiveInt
    training: PriorTrainingSettings


class RegimeSettings(Settings):
    name: str
    train_channels: Annotated[list[Literal[1, 2, 3, 4]], Field(min_length=1)]
    train_subsets: PositiveInt | None = None  # of each size, from each segment; by default all
    true_sources: bool = False  # the simulator's, in place of the separator's


class WandbSettings(Settings):
    mode: Literal["auto", "online", "offline", "disabled"]
    project: str
    entity: str | None
    group: str | None
    timeout: PositiveFloat
    audio: bool


class JobSettings(Settings):
    model_config = ConfigDict(extra="ignore")  # Users may add keys of their own, to interpolate from.

    seed: Seed
    run_dir: str
    cache_dir: str
    regime: RegimeSettings
    init_from: str | None
    data: dict[str, Any]
    front_end: FrontEndSettings
    crnn: CRNNSettings
    loader: LoaderSettings
    optimizer: OptimizerSettings
    augment: AugmentSettings | None = None
    neural_prior: NeuralPriorSettings
    trainer: dict[str, Any]
    wandb: WandbSettings
