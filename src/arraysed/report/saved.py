"""What a finished job leaves in its folder."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml

from arraysed.errors import InputError
from arraysed.files import digest, existing_folder, write_json, write_text
from arraysed.report.configs import flattened
from arraysed.scoring.tables import FRAME_F1
from arraysed.tensor_files import read_tensors, write_tensors

CONFIG = "config.yaml"
EVALUATION = "evaluation.yaml"
MODEL = "model.safetensors"
SPLITS = "splits.csv"
EXAMPLE = "example.safetensors"
ORIGIN = "origin.json"  # checksums of the data and the front end, and the W&B id
FAILURE = "failure.txt"  # the cause in one line, then any traceback
METRICS = "metrics.json"  # Written last: a job that has it is finished.


@dataclass(frozen=True)
class Job:
    folder: Path
    config: Mapping[str, Any]
    metrics: Mapping[str, float | None]

    @property
    def regime(self) -> str:
        return str(self.config["regime"]["name"])

    @property
    def data_name(self) -> str:
        """Such as `dcase2020 data (TAU)`: the edition or the loader's module, and the folder that it read."""
        data = self.config["data"]
        source = data.get("root") or data.get("events")
        kind = data.get("edition") or data["_target_"].split(".")[-2]
        return f"{kind} data" + (f" ({Path(str(source)).name})" if source else "")

    @property
    def separator_name(self) -> str:
        separator = self.config["separator"]
        prior = separator.get("prior", "")
        name = prior if isinstance(prior, str) else prior["name"]
        return (kind.upper() if (kind := separator["name"]) in ("iva", "fasst") else kind.capitalize()) + (
            f", {name.capitalize()} prior" if name else ""
        )

    @property
    def channel_counts(self) -> list[int]:
        return tuned_counts(self.metrics)

    @property
    def classes(self) -> list[str]:
        prefix = class_key("val", 1, "")
        return [key.removeprefix(prefix) for key in self.metrics if key.startswith(prefix)]


@dataclass(frozen=True)
class Example:
    recording: str
    start: float
    sample_rate: int
    classes: list[str]
    threshold: float
    sources: np.ndarray  # (source, sample); they add up to the reference microphone
    scores: np.ndarray  # (source, frame, class)
    labels: np.ndarray  # (frame, class)


def score_key(split: str, n_channels: int, key: str) -> str:
    """Where a job has a figure that `arraysed score` calls `key`."""
    return f"{split}/{n_channels}ch/{key}"


def tuned_counts(metrics: Mapping[str, Any]) -> list[int]:
    return list(takewhile(lambda n: f"threshold/{n}ch" in metrics, count(1)))


def class_key(split: str, n_channels: int, label: str) -> str:
    return score_key(split, n_channels, FRAME_F1.class_key(label))


def write_config(folder: Path, config: Mapping[str, Any], name: str = CONFIG) -> None:
    write_text(
        folder / name, yaml.safe_dump(config, sort_keys=False, default_flow_style=None, allow_unicode=True)
    )


def write_metrics(folder: Path, metrics: Mapping[str, float | None]) -> None:
    write_json(folder / METRICS, metrics)


def write_example(folder: Path, example: Example) -> None:
    arrays = {name: torch.from_numpy(v) for name, v in vars(example).items() if isinstance(v, np.ndarray)}
    write_tensors(
        folder / EXAMPLE, arrays, {name: v for name, v in vars(example).items() if name not in arrays}
    )


def read_example(folder: Path) -> Example:
    arrays, described = read_tensors(folder / EXAMPLE)
    described.update((name, array.numpy()) for name, array in arrays.items())
    return Example(**described)


def read_config(folder: Path) -> dict[str, Any]:
    config = _read_mapping(folder / CONFIG, yaml.safe_load)
    if not {"data", "regime", "seed", "separator"} <= config.keys():
        raise InputError(f"{folder / CONFIG} is not the config of an arraysed job")
    return config


def read_origin(folder: Path) -> dict[str, str]:
    return _read_mapping(folder / ORIGIN, json.loads) if (folder / ORIGIN).exists() else {}


def read_job(folder: Path) -> Job:
    return Job(folder, read_config(folder), _read_mapping(folder / METRICS, json.loads))


def cause_in(record: Path) -> str:
    return record.read_text(encoding="utf-8", errors="replace").partition("\n")[0]


def why_unfinished(folder: Path) -> str:
    return (
        f"it failed: {cause_in(folder / FAILURE)}" if (folder / FAILURE).exists() else "it has not finished"
    )


def job_folders(folder: Path, config_name: str) -> list[Path]:
    """A job can fail before it has written its config."""
    return sorted({path.parent for name in (config_name, FAILURE) for path in folder.rglob(name)})


def find_jobs(folder: Path) -> tuple[list[Job], dict[Path, str]]:
    """The finished jobs under a folder, each once, and why each other job is left out."""
    jobs: dict[str, Job] = {}
    left_out = {}
    for path in job_folders(existing_folder(folder, "report"), CONFIG):
        if (path / CONFIG).exists() and (path / METRICS).exists():
            job = read_job(path)
            if (first := jobs.setdefault(digest(dict(flattened(job.config))), job)) is not job:
                left_out[path.relative_to(folder)] = f"it repeats {first.folder.relative_to(folder)}"
        elif not (path / METRICS).exists() and any((path / name).exists() for name in ("curves", FAILURE)):
            left_out[path.relative_to(folder)] = why_unfinished(path)
    if not jobs:
        raise InputError(f"no finished jobs under {folder}: none has a {METRICS}")
    return list(jobs.values()), left_out


def _read_mapping(path: Path, parse: Any) -> dict[str, Any]:
    try:
        return dict(parse(path.read_text(encoding="utf-8")))
    except (ValueError, TypeError, yaml.YAMLError):
        raise InputError(f"{path} is damaged") from None
