"""Fit the detector, go back to the checkpoint that was best on validation, save it, and only then test it."""

from pathlib import Path

from lightning.pytorch.loggers import CSVLogger, Logger

from arraysed import bundle
from arraysed.errors import InputError
from arraysed.report import saved
from arraysed.training.checkpoints import Resumable
from arraysed.training.datamodule import DetectionData
from arraysed.training.detector_module import SELECTION_KEY, DetectorModule
from arraysed.training.example import make_example
from arraysed.training.results import final_figures
from arraysed.training.settings import JobSettings
from arraysed.training.trainer import is_first_rank, make_trainer


def detector_checkpoints(folder: Path, job: JobSettings) -> Resumable:
    return Resumable(folder / "checkpoints", SELECTION_KEY, job.seed)


def curve_loggers(tracker: Logger, folder: Path, name: str, updates_done: int) -> list[Logger]:
    """A resumed fit has a file of its own, since Lightning would delete the earlier curves."""
    version = f"{name}_from_{updates_done}" if updates_done else name
    return [tracker, CSVLogger(folder, "curves", version)] if is_first_rank() else []


def fit_and_score(
    module: DetectorModule, data: DetectionData, job: JobSettings, folder: Path, tracker: Logger
) -> dict[str, float | None]:
    """Every rank runs this. The first writes the files, and has the figures."""
    checkpoints, detector = detector_checkpoints(folder, job), module.detector
    loggers = curve_loggers(tracker, folder, "detector", checkpoints.updates_done)
    trainer = make_trainer(job.regime.name, job.trainer, loggers, [checkpoints])
    checkpoints.fit(trainer, module, data)
    updates = trainer.global_step
    if checkpoints.best_score is None:
        raise InputError("validation is switched off, but the thresholds are tuned on it")

    trainer.validate(module, data, checkpoints.best, verbose=False, weights_only=True)
    metrics = {}
    if trainer.is_global_zero:
        metrics = final_figures(trainer, module, data, "val")
        if unseen := [n for n in data.thresholds if metrics[f"val/f1/{n}ch/all"] is None]:
            print(f"No validation batch had {unseen} channels, so those thresholds stay at 0.5")
        detector.thresholds, detector.validation_f1 = data.thresholds, data.validation_f1
        bundle.save(detector, folder / saved.MODEL)

    trainer.test(module, data, verbose=False)
    if trainer.is_global_zero:
        if not job.regime.true_sources:  # Its network has never heard the separator.
            saved.write_example(
                folder, make_example(bundle.load(folder / saved.MODEL), data.segments["test"])
            )
        metrics |= final_figures(trainer, module, data, "test", keep_in=folder) | {"updates": updates}
    return metrics
