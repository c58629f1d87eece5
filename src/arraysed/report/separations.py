"""The report on jobs of `arraysed compare`: the FASST poster's Table 1."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from arraysed.corpora.mixtures import CONTENTS, MIXINGS
from arraysed.errors import InputError
from arraysed.files import write_text
from arraysed.labels.table import table_text
from arraysed.report import saved
from arraysed.report.configs import differences, flattened
from arraysed.report.templates import render
from arraysed.separation.fasst.presets import SYSTEMS
from arraysed.settings import read_yaml
from arraysed.text_tables import aligned

CONFIG = "separation.yaml"
ROWS = "mixtures.json"
KIND_ORDER = [f"{mixing} {content}" for mixing in MIXINGS.values() for content in CONTENTS.values()]

Row = Mapping[str, Any]


def read_config(folder: Path) -> dict[str, Any]:
    return read_yaml(folder / CONFIG)


def mean_figures(rows: Sequence[Row]) -> dict[str, float]:
    """The mean image SDR in dB over the mixtures of each kind, and over all."""
    by_kind = defaultdict(list)
    for row in rows:
        by_kind[f"sdr/kind/{row['kind']}"].append(row["sdr"])
    return {key: fmean(values) for key, values in by_kind.items()} | {
        "sdr/mean": fmean(r["sdr"] for r in rows)
    }


def publish_separations(folder: Path, prefix: str = "") -> None:
    """Write `results.csv` and `report.html`, with `prefix` before their names, and print the table."""
    jobs = [job for job in saved.job_folders(folder, CONFIG) if not (job / saved.CONFIG).exists()]
    finished = [job for job in jobs if (job / CONFIG).exists() and (job / saved.METRICS).exists()]
    unfinished = {job.relative_to(folder): saved.why_unfinished(job) for job in jobs if job not in finished}
    systems = _systems(finished)
    if not systems:
        raise InputError(f"no finished jobs under {folder}: none has a {saved.METRICS}")
    kinds = {row["kind"] for rows in systems.values() for row in rows}
    columns = {
        kind: f"sdr/kind/{kind}"
        for kind in [*(k for k in KIND_ORDER if k in kinds), *sorted(kinds - {*KIND_ORDER})]
    }
    table = {name: list(map(mean_figures(rows).get, columns.values())) for name, rows in systems.items()}

    lines: list[list] = [["system", "mixture", "kind", "source", "sdr"]]
    for name, rows in systems.items():
        lines += [
            [name, r["mixture"], r["kind"], n, round(sdr, 3)]
            for r in rows
            for n, sdr in enumerate(r["source_sdr"], 1)
        ]
    write_text(folder / f"{prefix}results.csv", table_text(lines, ","))
    page = render(
        "separations.html.jinja",
        title=folder.resolve().name,
        kinds=list(columns),
        table=table,
        systems=systems,
        unfinished=unfinished,
    )
    write_text(report := folder / f"{prefix}report.html", page)

    shown = [[name, *("-" if sdr is None else f"{sdr:.1f}" for sdr in row)] for name, row in table.items()]
    print(f"\n{aligned([['Image SDR (dB)', *columns], *shown])}\n")
    for job, reason in unfinished.items():
        print(f"Left out {job}: {reason}")
    print(f"Report: {report.resolve()}")


def _systems(jobs: Sequence[Path]) -> dict[str, list[Row]]:
    """Each job's rows, in the presets' order. Jobs of one name are told apart by their other settings."""
    configs = {job: read_config(job) for job in jobs}
    order = [*list(SYSTEMS)[1:], "default"]
    systems: dict[str, list[Row]] = {}
    for job in sorted(jobs, key=lambda job: [*order, configs[job]["name"]].index(configs[job]["name"])):
        name, own = configs[job]["name"], dict(flattened(configs[job]))
        varied = differences([config for config in configs.values() if config["name"] == name])
        title = " ".join([name, *(f"{key}={own.get(key)}" for key in varied)])
        systems.setdefault(title, json.loads((job / ROWS).read_text(encoding="utf-8")))
    return systems
