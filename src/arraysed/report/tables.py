"""Results as text: for the terminal and for spreadsheets."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

from arraysed.labels.table import table_text
from arraysed.report.comparison import Comparison
from arraysed.report.groups import Group, channel_counts
from arraysed.report.saved import Job, score_key
from arraysed.scoring.outcomes import FRAME_PARTS
from arraysed.scoring.tables import MEASURES, PARTS
from arraysed.text_tables import aligned

FIGURES = (*FRAME_PARTS, "macro")
OTHER_MEASURES = MEASURES[1:]


def one_line(job: Job) -> str:
    alone = Group(job.regime, [job])
    scores = ", ".join(f"{n}ch {alone.text(f'test/f1/{n}ch/all')}" for n in job.channel_counts)
    line = f"Test F1 (%): {scores}"
    if alone.has_neural_prior:
        neural, gauss = (alone.mean(f"prior/val/si_sdr/{name}") for name in ("neural", "gauss"))
        line += f". Validation SI-SDR: neural prior {neural:.1f} dB, Gauss {gauss:.1f} dB"
    return line


def terminal_table(groups: Sequence[Group]) -> str:
    counts = channel_counts(groups)
    columns = {f"{n} ch": f"test/f1/{n}ch/all" for n in counts}
    columns |= {
        f"{counts[-1]} ch {part}": f"test/f1/{counts[-1]}ch/{part}" for part in ("non_overlap", "overlap")
    }
    rows = [["Test F1 (%)", "runs", *columns]]
    rows += [[group.name, str(len(group.jobs)), *map(group.text, columns.values())] for group in groups]
    return aligned(rows)


def comparison_table(comparisons: Sequence[Comparison]) -> str:
    counts = channel_counts([comparison.group for comparison in comparisons])
    rows = [["Difference [95% interval]", "from", *(f"{n} ch" for n in counts)]]
    rows += [
        [c.group.name, c.against, *(str(c.by_channels.get(n, "-")) for n in counts)] for c in comparisons
    ]
    return aligned(rows)


def evaluation_table(job: Job, split: str) -> str:
    """One model's figures, with a column for each channel count."""
    alone, counts = Group("", [job]), job.channel_counts
    rows = [[f"On {split}", *(f"{n} ch" for n in counts)]]
    for measure in MEASURES:
        for part, title in {
            "all": measure.title,
            **{p: f"  {t.lower()}" for p, t in PARTS.items() if p != "all"},
        }.items():
            keys = [score_key(split, n, measure.key(part)) for n in counts]
            if any(key in job.metrics for key in keys):
                rows.append([title, *(alone.text(key, measure) for key in keys)])
    return aligned(rows)


def result_rows(groups: Sequence[Group], root: Path) -> list[list]:
    """A header, and a row for each job, split and channel count. F1 is a fraction, or None if unscored."""
    figure_names = ["f1" if name == "all" else f"f1_{name}" for name in FIGURES]
    figure_names += [measure.key().replace("/", "_") for measure in OTHER_MEASURES]
    rows: list[list] = [
        ["regime", "seed", "split", "channels", *figure_names, "threshold", "updates", "group", "folder"]
    ]
    for group in groups:
        for job in group.jobs:
            for split, n in product(("val", "test"), job.channel_counts):
                keys = [f"{split}/f1/{n}ch/{name}" for name in FIGURES]
                keys += [score_key(split, n, measure.key()) for measure in OTHER_MEASURES]
                keys += [f"threshold/{n}ch", "updates"]
                numbers = [value and round(value, 6) for value in map(job.metrics.get, keys)]
                folder = job.folder.relative_to(root).as_posix()
                rows.append([job.regime, job.config["seed"], split, n, *numbers, group.name, folder])
    return rows


def differences_csv(comparisons: Sequence[Comparison]) -> str:
    """A row for each group and channel count: test frame F1 minus the baseline's, as a fraction."""
    rows: list[list] = [
        [
            "group",
            "channels",
            "baseline",
            "baseline_channels",
            "difference",
            "low",
            "high",
            "seeds",
            "recordings",
        ]
    ]
    for c in comparisons:
        for n, d in c.by_channels.items():
            figures = (round(value, 6) for value in (d.value, d.low, d.high))
            rows.append(
                [
                    c.group.name,
                    n,
                    c.baseline.name,
                    c.baseline_channels,
                    *figures,
                    len(c.group.jobs),
                    d.n_recordings,
                ]
            )
    return table_text(rows, ",")
