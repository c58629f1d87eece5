"""A command's jobs as a whole: one's failure spares the others, and an interruption can be taken up again."""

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
from arraysed.report.saved import FAILURE, METRICS, ORIGIN, cause_in
from arraysed.training.hydra_app import run_hydra
from arraysed.training.job_folder import FolderTakenError

REFUSAL = ".refusal.txt"  # like a failure, but the report passes over it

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
        Started.old_failures = set(map(file_identity, _records(Started.folder)))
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
        crash = None
        try:
            run_hydra(command, update_wrapper(partial(_contained, job), job), arguments)
        except InputError:
            raise
        except Exception as error:  # A launcher has lost a process, or a search has had no good trial.
            if Started.sweep is None:
                raise
            crash = error
        if Started.sweep is None or Started.folder is None:
            return
        failed = [
            path for path in _records(Started.folder) if file_identity(path) not in Started.old_failures
        ]
        if any(Started.folder.rglob(METRICS)):
            report(Started.folder, Started.sweep)
    if failed:
        causes = [cause_in(path) for path in failed]
        names = failed[0].parent.name if len(failed) == 1 else f"{len(failed)} jobs"
        first = "" if len(set(causes)) == 1 else f", such as {failed[0].parent.name}"
        raise InputError(f"{names} failed{first}: {causes[0]}")
    if crash:
        raise InputError(f"the sweep stopped ({_cause(crash)[:300]}). Continue with: {Started.command()}")


def _records(folder: Path) -> list[Path]:
    return sorted([*folder.rglob(FAILURE), *folder.rglob(REFUSAL)])


def _cause(error: Exception) -> str:
    is_expected = isinstance(error, InputError | OSError)
    return " ".join((str(error) if is_expected else f"{type(error).__name__}: {error}").split())


def _contained(job: Job, config: DictConfig) -> Any:
    """In a multirun a failure becomes a file in the job's folder, which reaches back from any machine."""
    hydra = HydraConfig.get()
    folder, in_sweep = Path(hydra.runtime.output_dir), hydra.mode == RunMode.MULTIRUN
    (folder / REFUSAL).unlink(missing_ok=True)
    try:
        return job(config)
    except Exception as error:
        is_taken = isinstance(error, FolderTakenError)
        if in_sweep or (not is_taken and (folder / ORIGIN).exists()):
            details = "" if isinstance(error, InputError) else traceback.format_exc()
            write_text(folder / (REFUSAL if is_taken else FAILURE), f"{_cause(error)}\n{details}")
        if not in_sweep:
            raise
        print(f"{folder.name} failed: {_cause(error)}", flush=True)
        return None  # which a sweeper takes for a failed trial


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
