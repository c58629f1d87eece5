"""Writing the report."""

from pathlib import Path

from arraysed.files import write_text
from arraysed.labels.table import table_text
from arraysed.report import figures, separations, tables
from arraysed.report.comparison import compare
from arraysed.report.groups import Group, group_jobs
from arraysed.report.page import render_page
from arraysed.report.saved import CONFIG, find_jobs


def publish(folder: Path, baseline: str | None = None) -> list[Group]:
    """Write the CSV tables, `figures/` and `report.html` for the jobs under `folder`, and print the table."""
    if any(folder.rglob(separations.CONFIG)):
        has_detectors = any(folder.rglob(CONFIG))
        separations.publish_separations(folder, "separation_" if has_detectors else "")
        if not has_detectors:
            return []
    jobs, left_out = find_jobs(folder)
    groups = group_jobs(jobs)
    comparisons = compare(groups, baseline)
    write_text(folder / "results.csv", table_text(tables.result_rows(groups, folder), ","))
    write_text(folder / "differences.csv", tables.differences_csv(comparisons))
    charts = {"f1_by_channels": figures.f1_by_channels(groups)}
    if any(group.has_neural_prior for group in groups):
        charts["validation_against_test"] = figures.validation_against_test(groups)
    for name, chart in charts.items():
        write_text(folder / "figures" / f"{name}.svg", chart.decode())
    write_text(
        folder / "report.html", render_page(folder.resolve().name, groups, comparisons, charts, left_out)
    )

    print(f"\n{tables.terminal_table(groups)}\n")
    if comparisons:
        print(f"{tables.comparison_table(comparisons)}\n")
    for path, reason in left_out.items():
        print(f"Left out {path}: {reason}")
    print(f"Report: {(folder / 'report.html').resolve()}")
    return groups
