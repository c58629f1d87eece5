"""How the configs of jobs differ."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

# Settings that say where or how loudly a job runs, and leave its results as they are.
INCIDENTAL = (
    "run_dir",
    "cache_dir",
    "data.cache_dir",
    "data.images",
    "wandb.",
    "loader.num_workers",
    "trainer.enable_progress_bar",
)


def flattened(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The settings that bear on the results, under dotted keys."""
    for name, value in config.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{name}.")
        elif not f"{prefix}{name}".startswith(INCIDENTAL):
            yield f"{prefix}{name}", value


def differences(configs: Sequence[Mapping[str, Any]]) -> list[str]:
    """The dotted keys on which some of the configs disagree."""
    flat = [dict(flattened(config)) for config in configs]
    keys = dict.fromkeys(key for config in flat for key in config)
    return [key for key in keys if any(config.get(key) != flat[0].get(key) for config in flat)]
