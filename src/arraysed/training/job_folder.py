"""What a job may do with its folder: skip it, go on with it, start it, or leave it alone."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from arraysed.errors import InputError
from arraysed.files import write_json
from arraysed.report import saved
from arraysed.report.configs import differences
from arraysed.settings import SECRET_KEY, read_yaml

INPUTS = {"data": "audio or labels", "front_end": "separator files"}


def without_secrets(config: Mapping[str, Any]) -> dict[str, Any]:
    """A resolved config holds whatever the user had it read from the environment."""
    return {
        key: without_secrets(value)
        if isinstance(value, Mapping)
        else "(hidden)"
        if SECRET_KEY.search(str(key))
        else value
        for key, value in config.items()
    }


class FolderTakenError(InputError):
    """The folder is another job's, which is none the worse for it."""


def with_own_precision(folder: Path, config: dict[str, Any]) -> dict[str, Any]:
    """`trainer.precision=auto` leaves the choice open, so a job that has begun keeps the one that it has."""
    stored = folder / saved.CONFIG
    if config["trainer"].get("precision") != "auto" or not (_has_work(folder) and stored.exists()):
        return config
    own = read_yaml(stored).get("trainer", {}).get("precision", "auto")
    return config | {"trainer": config["trainer"] | {"precision": own}}


def is_finished(folder: Path, config: Mapping[str, Any], name: str = saved.CONFIG) -> bool:
    """Refuses a folder with another config's results or weights."""
    has_results = (folder / saved.METRICS).exists()
    if _has_work(folder) and (changed := _changes(folder / name, config)):
        raise FolderTakenError(
            f"{folder} holds the {'results' if has_results else 'weights'} of another config "
            f"({', '.join(changed[:5])}); choose another run_dir"
        )
    return has_results


def check_inputs(folder: Path, checksums: Mapping[str, str]) -> None:
    """Refuses a folder whose weights come from other files than the config now leads to."""
    origin = saved.read_origin(folder)
    if _has_work(folder):
        for key, checksum in checksums.items():
            if origin.get(key) != checksum:
                cause = (
                    f"with {INPUTS[key]} that have changed since"
                    if origin
                    else "by a version that could not resume"
                )
                raise FolderTakenError(f"{folder} was trained {cause}; choose another run_dir")


def claim(
    folder: Path, config: Mapping[str, Any], checksums: Mapping[str, str], name: str = saved.CONFIG
) -> str:
    """Note what the job is made from, and return its W&B id: that of an earlier attempt, if there was one."""
    check_inputs(folder, checksums)
    (folder / saved.FAILURE).unlink(missing_ok=True)
    origin = saved.read_origin(folder)
    if origin and checksums.items() <= origin.items() and not _changes(folder / name, config):
        return origin["wandb_id"]
    (folder / saved.ORIGIN).unlink(missing_ok=True)
    saved.write_config(folder, without_secrets(config), name)
    write_json(folder / saved.ORIGIN, {**checksums, "wandb_id": (run_id := secrets.token_hex(6))})
    return run_id


def _has_work(folder: Path) -> bool:
    """Whether it holds weights or results."""
    return any(folder.glob("checkpoints/[!.]*.ckpt")) or any(
        (folder / name).exists() for name in (saved.MODEL, saved.METRICS)
    )


def _changes(stored: Path, config: Mapping[str, Any]) -> list[str]:
    if not stored.exists():
        return [f"it has no {stored.name}"]
    return differences([without_secrets(read_yaml(stored)), without_secrets(config)])
