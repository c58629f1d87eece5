"""The W&B run that sums a sweep up: the paper's figures as charts, the results, and audio to listen to."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import wandb

from arraysed.files import write_text
from arraysed.report import examples, figures, saved, tables
from arraysed.report.groups import Group
from arraysed.training.settings import WandbSettings
from arraysed.training.tracking import wandb_run

RUN_ID = ".wandb_summary_id"  # A sweep that is continued, or grows, keeps its one summary.


def log_summary(folder: Path, groups: Sequence[Group], values: Mapping[str, Any]) -> None:
    settings = WandbSettings.parse(values, "wandb.")
    if settings.mode == "disabled":
        return
    if not (folder / RUN_ID).exists():
        write_text(folder / RUN_ID, secrets.token_hex(6))
    run_id, config = (folder / RUN_ID).read_text(), {"run_dir": str(folder)}
    with wandb_run(settings, run_id, "summary", "summary", config, folder) as tracker, tracker.forgiving():
        with_prior = [group for group in groups if group.has_neural_prior]
        header, *rows = tables.result_rows(groups, folder)
        tracker.log_metrics(
            _charts("figure_2", groups, figures.BY_OVERLAP, "Test F1 (%)")
            | _charts("figure_3", with_prior, figures.BY_SPLIT, "F1 (%)")
            | {"results": wandb.Table(header, rows)}
            | (_audio(groups) if settings.audio else {})
        )


def _charts(figure: str, groups: Sequence[Group], panels: Mapping[str, str], label: str) -> dict[str, Any]:
    charts = {}
    for title, key in panels.items():
        scored = {
            group.name: [n for n in group.channel_counts if group.values(key.format(n))] for group in groups
        }
        if shown := [group for group in groups if scored[group.name]]:
            charts[f"{figure}/{title}"] = wandb.plot.line_series(
                [scored[group.name] for group in shown],
                [[100 * group.mean(key.format(n)) for n in scored[group.name]] for group in shown],
                [group.name for group in shown],
                f"{title}: {label}",
                "Microphones",
                split_table=True,
            )
    return charts


def _audio(groups: Sequence[Group]) -> dict[str, Any]:
    clips = {}
    for job in examples.example_jobs(groups):
        example = saved.read_example(job.folder)
        clips[f"examples/{job.separator_name}"] = [
            wandb.Audio(signal.audio * examples.listening_gain(example), example.sample_rate, signal.name)
            for signal in examples.signals(example)
        ]
    return clips
