"""One job of `arraysed compare`: a separator on a folder of mixtures with their images."""

import time
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from pydantic import ConfigDict

from arraysed.corpora.mixtures import Mixture, find_mixtures
from arraysed.errors import InputError
from arraysed.files import digest, file_identity, held_lock, write_json
from arraysed.progress import progress_bar
from arraysed.report import saved, separations
from arraysed.separation import SEPARATORS, Separator, separate
from arraysed.separation.quality import image_sdr
from arraysed.settings import Settings
from arraysed.training.job_folder import claim, is_finished
from arraysed.training.settings import WandbSettings
from arraysed.training.tracking import table_of, wandb_mode, wandb_run


class ComparisonSettings(Settings):
    model_config = ConfigDict(extra="ignore")

    name: str
    mixtures: str
    separator: dict[str, Any]
    device: str
    run_dir: str
    wandb: WandbSettings


def run_comparison(config: dict[str, Any], folder: Path) -> None:
    job = ComparisonSettings.parse(config)
    mixtures, separator = find_mixtures(job.mixtures), SEPARATORS.build(job.separator)
    if job.device not in ("auto", "cpu", "cuda") or (job.device == "cuda" and not torch.cuda.is_available()):
        raise InputError(f"device must be auto, cpu, or cuda where there is one, not {job.device!r}")
    device = job.device if job.device != "auto" else "cuda" if torch.cuda.is_available() else "cpu"
    files = [
        file_identity(path) for mixture in mixtures for path in filter(None, [mixture.path, *mixture.images])
    ]
    config = config | {"mixtures_digest": digest(files)}
    with held_lock(folder / saved.METRICS, f"runs {folder}"):
        if is_finished(folder, config, separations.CONFIG):
            print(f"{folder} is already finished")
            return
        wandb_mode(job.wandb)
        run_id = claim(folder, config, {}, separations.CONFIG)
        with wandb_run(job.wandb, run_id, job.name, job.name, config, folder) as tracker:
            rows = []
            with progress_bar(job.name, len(mixtures)) as bar:
                for mixture in mixtures:
                    rows.append(_score(mixture, separator, device))
                    bar.update()
            metrics = separations.mean_figures(rows)
            write_json(folder / separations.ROWS, rows)
            tracker.log_metrics(metrics | {"mixtures": table_of(rows)})
        saved.write_metrics(folder, metrics)
        print(f"{job.name}: mean image SDR {metrics['sdr/mean']:.1f} dB", flush=True)


def _score(mixture: Mixture, separator: Separator, device: str) -> dict[str, Any]:
    audio, images, rate = mixture.read()
    start = time.perf_counter()
    try:
        estimates = separate(audio.to(device), rate, separator, len(images), images=True).cpu()
    except InputError as error:
        raise InputError(f"{mixture.name}: {error}") from None
    seconds = time.perf_counter() - start
    each = image_sdr(estimates, images).tolist()
    return {
        "mixture": mixture.name,
        "kind": mixture.kind,
        "sdr": fmean(each),
        "source_sdr": each,
        "seconds": seconds,
    }
