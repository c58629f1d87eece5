"""Scoring a finished model on any corpus, with the thresholds that it carries."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict

from arraysed.cache import in_use
from arraysed.corpora.splits import read_splits
from arraysed.errors import InputError
from arraysed.export.checkpoint import load_detector
from arraysed.files import existing_folder
from arraysed.report import saved
from arraysed.settings import Settings
from arraysed.training.datamodule import DetectionData, channel_notes
from arraysed.training.detector_module import DetectorModule
from arraysed.training.feature_cache import FeatureCache
from arraysed.training.job_folder import without_secrets
from arraysed.training.loading import load_corpus, with_mp3_decoded
from arraysed.training.ranks import on_every_rank
from arraysed.training.results import final_figures
from arraysed.training.settings import LoaderSettings
from arraysed.training.trainer import make_trainer


class EvaluationSettings(Settings):
    model_config = ConfigDict(extra="ignore")

    model: str
    split: Literal["val", "test", "all"]
    cache_dir: str
    data: dict[str, Any]
    loader: LoaderSettings
    optimizer: dict[str, Any]
    trainer: dict[str, Any]


def run_evaluation(config: dict[str, Any], folder: Path) -> dict[str, float | None]:
    settings = EvaluationSettings.parse(config)
    if (folder / saved.METRICS).exists():
        raise InputError(f"{folder} already holds results; choose another run_dir")
    with in_use(Path(settings.cache_dir)):
        module, data = _prepared(settings)
        trainer = make_trainer("Scoring", settings.trainer, [], [])
        metrics = on_every_rank(trainer, partial(_score, module, data, settings, folder))
    described = without_secrets({key: config[key] for key in ("model", "split", "data")})
    saved.write_config(folder, described, saved.EVALUATION)
    saved.write_metrics(folder, metrics)
    return metrics


def _prepared(settings: EvaluationSettings) -> tuple[DetectorModule, DetectionData]:
    model = Path(settings.model).expanduser()
    detector, corpus = load_detector(model), load_corpus(_with_saved_splits(settings, model))
    split = scored_split(settings.split)
    chosen = corpus.recordings if settings.split == "all" else corpus.splits[split]
    corpus = with_mp3_decoded(replace(corpus, splits={split: chosen}), settings.cache_dir)
    counts = [n for n in sorted(detector.thresholds) if n <= corpus.most_channels(split)]
    corpus = corpus.scored_on(split, detector.classes)
    for note in channel_notes(corpus, {split: counts}):
        print(note)

    module = DetectorModule(detector.settings.model_dump(), settings.optimizer)
    module.detector.load_state_dict(detector.state_dict())
    cache = FeatureCache(Path(settings.cache_dir), module.detector.front_end)
    loader = settings.loader.model_copy(update={"segment_seconds": detector.settings.segment_seconds})
    data = DetectionData(corpus, cache, {split: counts}, loader)
    data.thresholds = dict(detector.thresholds)
    data.prepare_data()
    return module, data


def _score(
    module: DetectorModule, data: DetectionData, settings: EvaluationSettings, folder: Path
) -> dict[str, float | None]:
    trainer, split = make_trainer("Scoring", settings.trainer, [], []), scored_split(settings.split)
    (trainer.test if split == "test" else trainer.validate)(module, data, verbose=False)
    return final_figures(trainer, module, data, split, keep_in=folder) if trainer.is_global_zero else {}


def scored_split(split: str) -> str:
    """The split in the figures' keys. All the recordings together are one test set."""
    return "test" if split == "all" else split


def _with_saved_splits(settings: EvaluationSettings, model: Path) -> dict[str, Any]:
    """A job's saved splits hold for its data. Drawn anew, they could offer training recordings as test."""
    data = settings.data
    if data.get("splits", "") is None and settings.split != "all":
        root = existing_folder(data["root"], "data.root")
        for table in (folder / saved.SPLITS for folder in model.resolve().parents[:2]):
            if table.exists() and table.with_name(saved.CONFIG).exists():
                names = read_splits(table)
                if 2 * sum((root / name).exists() for name in names) > len(names):
                    print(f"Using the model's own splits: {table}")
                    return data | {"splits": str(table)}
    return data
