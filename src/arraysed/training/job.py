"""One job from start to end: check the data, train, score, export."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lightning import seed_everything
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger, Logger, WandbLogger

from arraysed import bundle
from arraysed.corpora import Corpus
from arraysed.corpora.splits import write_splits
from arraysed.detector import Detector, DetectorSettings
from arraysed.errors import InputError
from arraysed.export.checkpoint import load_detector
from arraysed.files import lock_beside
from arraysed.report import saved
from arraysed.separation import SEPARATORS
from arraysed.training.datamodule import DetectionData, channel_notes, plan_channels
from arraysed.training.detector_module import SELECTION_KEY, DetectorModule
from arraysed.training.example import make_example
from arraysed.training.feature_cache import FeatureCache
from arraysed.training.fine_tuning import fitted_config, start_from
from arraysed.training.loading import check_audio, load_corpus, with_mp3_decoded
from arraysed.training.results import class_rows, final_figures
from arraysed.training.settings import JobSettings
from arraysed.training.shared_prior import remixes, shared_prior
from arraysed.training.tracking import log_results, wandb_run
from arraysed.training.trainer import make_trainer
from arraysed.training.true_sources import TrueSourceCache, check_images


def run_job(config: dict[str, Any], folder: Path) -> None:
    """`config` is fully resolved. A folder that holds this job's results already is left as it is."""
    job, start = _settings(config), None
    if job.init_from:
        start = load_detector(path := Path(job.init_from).expanduser())
        job = _settings(config := fitted_config(config, start, path))
    with lock_beside(folder / saved.METRICS):
        if _is_finished(folder, config):
            print(f"{folder} is already finished")
            return
        corpus = with_mp3_decoded(load_corpus(job.data), job.cache_dir)
        for note in channel_notes(corpus, plan_channels(corpus, job.regime.train_channels)):
            print(note)
        corpus = corpus.scored_on("test", corpus.classes)
        seed_everything(job.seed, verbose=False)
        module, lacks_prior = _untrained(corpus, job, start)

        # Whatever can be refused is refused now, before any training.
        make_trainer(job.regime.name, job.trainer, [], [])
        check_audio(corpus, job)
        if job.regime.true_sources:
            check_images(corpus, job.front_end.sample_rate)
        if lacks_prior:
            remixes(corpus, job)

        print(f"\n{job.regime.name}, seed {job.seed}: {folder}", flush=True)
        with wandb_run(
            job.wandb, job.run_dir, job.regime.name, f"{job.regime.name}_seed{job.seed}", config, folder
        ) as run:
            saved.write_config(folder, config)
            if corpus.has_made_splits:
                write_splits(folder / saved.SPLITS, corpus)
            metrics: dict[str, Any] = {}
            if lacks_prior:
                loggers = [WandbLogger(experiment=run), CSVLogger(folder, "curves", "prior")]
                weights, metrics = shared_prior(corpus, job, loggers)
                module.detector.front_end.load_state_dict(weights)
            loggers = [WandbLogger(experiment=run), CSVLogger(folder, "curves", "detector")]
            metrics |= _train_and_export(module, corpus, job, folder, loggers)
            saved.write_metrics(folder, metrics)
            log_results(run, metrics, class_rows(metrics, corpus.classes), folder / saved.MODEL)


def _settings(config: dict[str, Any]) -> JobSettings:
    """The front end names no file, so that the cache's keys and the exported model hold all of it."""
    separator = SEPARATORS.build(config["separator"]).portable(config["separator"])
    return JobSettings.parse(config | {"front_end": config["front_end"] | {"separator": separator}})


def _untrained(corpus: Corpus, job: JobSettings, start: Detector | None) -> tuple[DetectorModule, bool]:
    """The module, and whether its separator has weights that are still to be learned."""
    settings = DetectorSettings(
        classes=list(corpus.classes),
        front_end=job.front_end,
        crnn=job.crnn,
        segment_seconds=job.loader.segment_seconds,
    )
    module = DetectorModule(settings.model_dump(), job.optimizer.model_dump(), job.model_dump()["augment"])
    if start:
        start_from(module.detector, start)
        if start.settings.front_end == job.front_end:
            module.detector.front_end.load_state_dict(start.front_end.state_dict())
            return module, False
    return module, bool(module.detector.front_end.state_dict())


def _is_finished(folder: Path, config: Mapping[str, Any]) -> bool:
    if (folder / saved.METRICS).exists():
        if not saved.differences([saved.read_config(folder), config]):
            return True
        raise InputError(f"{folder} holds the results of another config; choose another run_dir")
    if any(folder.glob("checkpoints/*.ckpt")) or (folder / saved.MODEL).exists():
        raise InputError(
            f"{folder} holds the weights of an unfinished job; delete it or choose another run_dir"
        )
    return False


def _train_and_export(
    module: DetectorModule, corpus: Corpus, job: JobSettings, folder: Path, loggers: list[Logger]
) -> dict[str, float | None]:
    """Fit, go back to the checkpoint that was best on validation, save it, and only then test it."""
    detector = module.detector
    cache = (TrueSourceCache if job.regime.true_sources else FeatureCache)(
        Path(job.cache_dir), detector.front_end
    )
    data = DetectionData(
        corpus,
        cache,
        plan_channels(corpus, job.regime.train_channels),
        job.loader,
        job.seed,
        job.regime.train_subsets,
    )
    options: dict[str, Any] = {"dirpath": folder / "checkpoints", "save_on_train_epoch_end": False}
    best = ModelCheckpoint(filename="best", monitor=SELECTION_KEY, mode="max", **options)
    last = ModelCheckpoint(filename="last", **options)  # Unmonitored, or it would stop at the best epoch.
    trainer = make_trainer(job.regime.name, job.trainer, loggers, [best, last])
    seed_everything(job.seed, verbose=False)  # again, so that it matters not whether the prior was cached
    trainer.fit(module, data)
    updates = trainer.global_step

    trainer.validate(module, data, best.best_model_path or None, verbose=False, weights_only=True)
    if not data.thresholds:
        raise InputError("validation is switched off, but the thresholds are tuned on it")
    metrics = final_figures(trainer, module, data, "val")
    if unseen := [n for n in data.thresholds if metrics[f"val/f1/{n}ch/all"] is None]:
        print(f"No validation batch had {unseen} channels, so those thresholds stay at 0.5")
    detector.thresholds, detector.validation_f1 = data.thresholds, data.validation_f1
    bundle.save(detector, folder / saved.MODEL)

    trainer.test(module, data, verbose=False)
    if not job.regime.true_sources:  # Its network has never heard the separator.
        saved.write_example(folder, make_example(bundle.load(folder / saved.MODEL), data.segments["test"]))
    return metrics | final_figures(trainer, module, data, "test", keep_in=folder) | {"updates": updates}
