"""What a job may do with its folder: skip it, go on with it, start it, or leave it alone."""

import json
import re
import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from arraysed.errors import InputError
from arraysed.files import write_json
from arraysed.report import saved
from arraysed.settings import read_yaml

ORIGIN = "origin.json"  # the data's checksum, and the W&B run
SECRET_KEY = re.compile(r"(^|_)(api_?key|token|secret|password)$", re.IGNORECASE)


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


def is_finished(folder: Path, config: Mapping[str, Any], name: str = saved.CONFIG) -> bool:
    """Refuses a folder with another config's results or weights."""
    has_results = (folder / saved.METRICS).exists()
    if has_results or _has_weights(folder):
        changed = _changes(folder / name, config)
        if changed:
            raise InputError(
                f"{folder} holds the {'results' if has_results else 'weights'} of another config "
                f"({', '.join(changed[:5])}); choose another run_dir"
            )
    if has_results:
        print(f"{folder} is already finished")
    return has_results


def claim(folder: Path, config: Mapping[str, Any], data: str, name: str = saved.CONFIG) -> str:
    """Note what the job is made from, and return its W&B id: that of an earlier attempt, if there was one."""
    origin = json.loads((folder / ORIGIN).read_bytes()) if (folder / ORIGIN).exists() else {}
    if origin.get("data") == data and not _changes(folder / name, config):
        return str(origin["wandb_id"])
    if _has_weights(folder):
        cause = (
            "on audio or labels that have changed since" if origin else "by a version that could not resume"
        )
        raise InputError(f"{folder} holds weights that were trained {cause}; choose another run_dir")
    (folder / ORIGIN).unlink(missing_ok=True)
    saved.write_config(folder, without_secrets(config), name)
    write_json(folder / ORIGIN, {"data": data, "wandb_id": (run_id := secrets.token_hex(6))})
    return run_id


def _has_weights(folder: Path) -> bool:
    return any(folder.glob("checkpoints/[!.]*.ckpt")) or (folder / saved.MODEL).exists()


def _changes(stored: Path, config: Mapping[str, Any]) -> list[str]:
    if not stored.exists():
        return [f"it has no {stored.name}"]
    return saved.differences([without_secrets(read_yaml(stored)), without_secrets(config)])
