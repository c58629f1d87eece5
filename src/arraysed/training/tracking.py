"""One W&B run for each job. Whatever goes wrong with W&B, the job goes on."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import wandb
from lightning.pytorch.loggers import Logger

from arraysed.errors import InputError
from arraysed.training.job_folder import without_secrets
from arraysed.training.settings import WandbSettings

STEP_KEY = "trainer/global_step"


class Tracker(Logger):
    """A run, and Lightning's logger for it. After a failure it does nothing."""

    name, version = "wandb", None

    def __init__(self, run: wandb.Run | None) -> None:
        self.run = run

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # W&B's own, its service's socket's, or the disk's
            print(f"W&B failed ({type(error).__name__}), so the rest is logged only to the job's folder")
            self.run = None

    def log_metrics(self, metrics: Mapping[str, Any], step: int | None = None) -> None:
        if self.run:
            with self.forgiving():
                self.run.log({**metrics, **({} if step is None else {STEP_KEY: step})})

    def log_hyperparams(self, *_: Any, **__: Any) -> None:
        """The run has the whole config already."""

    def log_results(
        self, metrics: Mapping[str, float | None], class_rows: list[dict[str, Any]], model: Path
    ) -> None:
        """The summary takes the chosen checkpoint's figures, in place of the last epoch's."""
        known = {key: value for key, value in metrics.items() if value is not None}
        # Each logged key becomes a panel, so the many other scores go to the summary alone.
        shown = {key: value for key, value in known.items() if key.startswith("test/f1/")}
        self.log_metrics({"per_class": table_of(class_rows)} | shown)
        if self.run:
            with self.forgiving():
                self.run.summary.update(known)
                if not self.run.offline:
                    self.run.log_artifact(model, name=f"model-{self.run.id}", type="model")


def table_of(rows: list[dict[str, Any]]) -> wandb.Table:
    return wandb.Table(list(rows[0]), [list(row.values()) for row in rows])


def wandb_mode(settings: WandbSettings) -> Any:
    # Set before W&B starts its service: nothing leaves the machine unless the user logs online.
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("WANDB_SILENT", "true")
    if settings.mode not in ("auto", "online"):
        return settings.mode
    try:
        logged_in = wandb.login(prompt=False, verify=False)
    except wandb.Error:  # such as a malformed key
        logged_in = False
    if settings.mode == "online" and not logged_in:
        raise InputError("wandb.mode=online needs a login: run `wandb login`")
    return "online" if logged_in else "offline"


@contextmanager
def wandb_run(
    settings: WandbSettings, run_id: str, kind: str, name: str, config: dict[str, Any], folder: Path
) -> Iterator[Tracker]:
    """Starts or continues the run `run_id`, and finishes it; or the next job of a sweep would join it."""
    mode, tracker = wandb_mode(settings), Tracker(None)
    if mode == "disabled":
        yield tracker
        return
    upload = f"logging offline. To upload later: wandb sync {folder}/wandb/offline-run-*"
    options: dict[str, Any] = {
        "id": run_id,
        "project": settings.project,
        "entity": settings.entity,
        "group": settings.group or Path(config["run_dir"]).resolve().name,
        "job_type": kind,
        "name": name,
        "config": without_secrets(config),
        "dir": folder,
        "settings": wandb.Settings(
            console="off", init_timeout=settings.timeout, finish_timeout=settings.timeout
        ),
    }
    if mode == "online":
        try:
            tracker.run = wandb.init(mode=mode, resume="allow", allow_val_change=True, **options)
            print(f"W&B run: {tracker.run.url}")
        except Exception as error:
            print(f"W&B cannot be reached ({type(error).__name__}), so {upload}")
            mode = "offline"
            with tracker.forgiving():
                wandb.teardown()  # Its service still holds the id.
    elif settings.mode == "auto":
        print(f"No W&B login, so {upload}")
    with tracker.forgiving():
        tracker.run = tracker.run or wandb.init(mode=mode, **options)
        tracker.run.define_metric("*", step_metric=STEP_KEY)  # A resumed job repeats some updates.
    run, exit_code = tracker.run, 1
    try:  # Not `with run`, which prints a traceback for every error.
        yield tracker
        exit_code = 0
    finally:
        if run:
            with tracker.forgiving():
                run.finish(exit_code)
