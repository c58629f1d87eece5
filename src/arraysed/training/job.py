"""One job from start to end: check the data, train, score, export."""

from functools import partial
from pathlib import Path
from typing import Any

from lightning import seed_everything

from arraysed.cache import in_use
from arraysed.corpora import Corpus
from arraysed.corpora.splits import write_splits
from arraysed.detector import Detector, DetectorSettings
from arraysed.errors import InputError
from arraysed.export.checkpoint import load_detector
from arraysed.files import digest, held_lock
from arraysed.report import saved
from arraysed.separation import SEPARATORS
from arraysed.tensor_files import read_tensors, write_tensors
from arraysed.training.datamodule import DetectionData, channel_notes, plan_channels
from arraysed.training.detector_module import DetectorModule
from arraysed.training.feature_cache import FeatureCache
from arraysed.training.fine_tuning import fitted_config, start_from
from arraysed.training.fitting import curve_loggers, detector_checkpoints, fit_and_score
from arraysed.training.job_folder import check_inputs, claim, is_finished, with_own_precision
from arraysed.training.loading import check_audio, load_corpus, with_mp3_decoded
from arraysed.training.ranks import on_every_rank
from arraysed.training.results import class_rows
from arraysed.training.settings import JobSettings
from arraysed.training.shared_prior import remixes, shared_prior
from arraysed.training.tracking import wandb_mode, wandb_run
from arraysed.training.trainer import make_trainer
from arraysed.training.true_sources import TrueSourceCache, check_images

PRIOR = "checkpoints/prior.safetensors"


def run_job(config: dict[str, Any], folder: Path) -> None:
    """`config` is fully resolved. A finished job is left as it is, and one that was stopped goes on."""
    job, start = _settings(config := with_own_precision(folder, config)), None
    if job.init_from:
        start = load_detector(path := Path(job.init_from).expanduser())
        job = _settings(config := fitted_config(config, start, path))
    with held_lock(folder / saved.METRICS, f"runs {folder}"), in_use(Path(job.cache_dir)):
        if is_finished(folder, config):
            if saved.read_origin(folder):
                check_inputs(folder, _checksums(_corpus(job), job))
            print(f"{folder} is already finished")
            return
        corpus = _corpus(job)
        for note in channel_notes(corpus, plan_channels(corpus, job.regime.train_channels)):
            print(note)
        seed_everything(job.seed, verbose=False)
        module, lacks_prior = _untrained(corpus, job, start)

        # Whatever can be refused is refused now, before any training.
        trainer = make_trainer(job.regime.name, job.trainer, [], [])
        if job.loader.batch_size % trainer.world_size:
            raise InputError(f"loader.batch_size must be a multiple of the {trainer.world_size} devices")
        checksums = _checksums(corpus, job)
        if job.regime.true_sources:
            check_images(corpus, job.front_end.sample_rate)
        if lacks_prior:
            remixes(corpus, job)
        wandb_mode(job.wandb)
        run_id = claim(folder, config, checksums)

        print(f"\n{job.regime.name}, seed {job.seed}: {folder}", flush=True)
        if done := detector_checkpoints(folder, job).updates_done:
            print(f"Resuming from its checkpoint at update {done}", flush=True)
        name = f"{job.regime.name}_seed{job.seed}"
        with wandb_run(job.wandb, run_id, job.regime.name, name, config, folder) as tracker:
            if corpus.has_made_splits:
                write_splits(folder / saved.SPLITS, corpus)
            metrics: dict[str, Any] = {}
            if lacks_prior:
                # The job keeps a copy: trained again after the cache is lost, a prior may come out otherwise.
                if not done or not (folder / PRIOR).exists():
                    loggers = partial(curve_loggers, tracker, folder, "prior")
                    write_tensors(folder / PRIOR, *shared_prior(corpus, job, loggers))
                weights, metrics = read_tensors(folder / PRIOR)
                module.detector.front_end.load_state_dict(weights)
            data = _prepared_data(module, corpus, job)
            metrics |= on_every_rank(trainer, partial(fit_and_score, module, data, job, folder, tracker))
            tracker.log_results(metrics, class_rows(metrics, corpus.classes), folder / saved.MODEL)
        saved.write_metrics(folder, metrics)


def _corpus(job: JobSettings) -> Corpus:
    corpus = with_mp3_decoded(load_corpus(job.data), job.cache_dir)
    plan_channels(corpus, job.regime.train_channels)  # which refuses an empty split
    return corpus.scored_on("test", corpus.classes)


def _checksums(corpus: Corpus, job: JobSettings) -> dict[str, str]:
    return {
        "data": check_audio(corpus, job),
        "front_end": digest(job.front_end.model_dump(exclude_defaults=True)),
    }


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


def _prepared_data(module: DetectorModule, corpus: Corpus, job: JobSettings) -> DetectionData:
    kind = TrueSourceCache if job.regime.true_sources else FeatureCache
    cache = kind(Path(job.cache_dir), module.detector.front_end)
    channels = plan_channels(corpus, job.regime.train_channels)
    data = DetectionData(corpus, cache, channels, job.loader, job.seed, job.regime.train_subsets)
    data.prepare_data()
    return data
