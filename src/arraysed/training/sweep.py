"""A command's jobs as a whole: one's failure spares the others, and an interruption can be taken up again."""

import math
import shlex
import signal
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, update_wrapper
from pathlib import Path
from typing import Any, ClassVar

from hydra.core.hydra_config import HydraConfig
from hydra.experimental.callback import Callback
from hydra.types import RunMode
from omegaconf import DictConfig

from arraysed.errors import InputError
from arraysed.files import file_identity, write_text
from arraysed.report.saved import FAILURE, failure_of
from arraysed.training.hydra_app import run_hydra

Job = Callable[[DictConfig], Any]


class Started(Callback):
    """Notes where the jobs go. The rest happens outside Hydra, which hides a callback's errors."""

    arguments: ClassVar[list[str]] = []
    folder: ClassVar[Path | None] = None
    sweep: ClassVar[DictConfig | None] = None  # the config, in a multirun
    old_failures: ClassVar[set[tuple]] = set()

    def on_run_start(self, config: DictConfig, **kwargs: Any) -> None:
        Started.folder = Path(config.hydra.run.dir)

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        Started.folder, Started.sweep = Path(config.hydra.sweep.dir), config
        Started.old_failures = set(map(file_identity, Started.folder.rglob(FAILURE)))
        print(
            f"If this sweep stops, continue it with: {self.command()}", flush=True
        )  # SIGKILL allows no last word.

    @classmethod
    def command(cls) -> str:
        kept = [argument for argument in cls.arguments if not argument.startswith("run_dir=")]
        return shlex.join(["arraysed", *kept, f"run_dir={cls.folder}"])


def run_jobs(
    command: str, job: Job, arguments: list[str], report: Callable[[Path, DictConfig], None]
) -> None:
    """`report` gets a multirun's folder and config, unless no job has results."""
    Started.arguments, Started.folder, Started.sweep = [command, *arguments], None, None
    with _told_how_to_continue():
        run_hydra(command, update_wrapper(partial(_contained, job), job), arguments)
        if Started.sweep is None or Started.folder is None:
            return
        records = sorted(Started.folder.rglob(FAILURE))
        failed = [path.parent for path in records if file_identity(path) not in Started.old_failures]
        if any(Started.folder.rglob("metrics.json")):
            report(Started.folder, Started.sweep)
    if failed:
        names = failed[0].name if len(failed) == 1 else f"{len(failed)} jobs"
        first = "" if len(set(map(failure_of, failed))) == 1 else f", such as {failed[0].name}"
        raise InputError(f"{names} failed{first}: {failure_of(failed[0])}")


def _contained(job: Job, config: DictConfig) -> Any:
    """In a multirun a failure becomes a file in the job's folder, which reaches back from any machine."""
    hydra = HydraConfig.get()
    record = Path(hydra.runtime.output_dir, FAILURE)
    record.unlink(missing_ok=True)
    try:
        return job(config)
    except Exception as error:
        is_expected = isinstance(error, InputError | OSError)
        cause = " ".join((str(error) if is_expected else f"{type(error).__name__}: {error}").split())
        if hydra.mode == RunMode.MULTIRUN or not is_expected or any(record.parent.glob("curves")):
            write_text(record, f"{cause}\n" + ("" if is_expected else traceback.format_exc()))
        if hydra.mode != RunMode.MULTIRUN:
            raise
        print(f"{record.parent.name} failed: {cause}", flush=True)
        return math.nan  # which a sweeper takes for a failed trial


@contextmanager
def _told_how_to_continue() -> Iterator[None]:
    before = signal.getsignal(signal.SIGTERM)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except (KeyboardInterrupt, SystemExit) as stop:
        if KeyboardInterrupt not in (type(stop), type(stop.__context__)):  # Lightning turns it into an exit.
            raise
        if Started.folder:
            print(f"\nInterrupted. Continue with: {Started.command()}", file=sys.stderr, flush=True)
        raise KeyboardInterrupt from None
    finally:
        signal.signal(signal.SIGTERM, before)
