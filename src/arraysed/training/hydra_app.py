"""Running a function under Hydra with the project's configs, and with errors of one line."""

import os
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial, update_wrapper
from pathlib import Path
from typing import Any, cast
from unittest.mock import patch

import hydra
from hydra.core.config_search_path import ConfigSearchPath
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.search_path_plugin import SearchPathPlugin
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException

import arraysed
from arraysed.errors import InputError, error_line
from arraysed.files import digest
from arraysed.report.configs import INCIDENTAL
from arraysed.settings import SECRET_KEY

PATH_KEYS = (
    "data.root",
    "data.events",
    "data.rirs",
    "data.labels",
    "data.splits",
    "init_from",
    "mixtures",
    "run_dir",
    "cache_dir",
    "out",
    "model",
)

PLUGINS = ("joblib", "submitit", "optuna")

# A wheel carries conf/ and experiments/ inside the package. A checkout has them at its top.
_PACKAGE = Path(arraysed.__file__).parent
CONFIG_ROOT = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parents[1]


class ExperimentsPath(SearchPathPlugin):
    """Unlike `hydra.searchpath`, a plug-in is known early enough for `regime=glob(*)`."""

    def manipulate_search_path(self, search_path: ConfigSearchPath) -> None:
        search_path.append("arraysed", f"file://{CONFIG_ROOT / 'experiments'}")


def variant(overrides: Sequence[str]) -> str:
    """A folder suffix that stands for a job's overrides, apart from its regime, seed and incidental ones."""
    telling = sorted(
        o
        for o in overrides
        if not o.lstrip("+").startswith(("regime=", "system=", "seed=", "sweep=", "launcher=", *INCIDENTAL))
    )
    return f"_{digest(telling)[:6]}" if telling else ""


OmegaConf.register_new_resolver("variant", variant, replace=True)


def run_hydra(command: str, task: Callable[[DictConfig], Any], arguments: list[str]) -> None:
    for key, _, value in (argument.partition("=") for argument in arguments):
        if SECRET_KEY.search(key) and value and "${" not in value:
            raise InputError(f"the command line is saved with the results, so pass {key}='${{oc.env:NAME}}'")
    Plugins.instance().register(ExperimentsPath)
    guarded = update_wrapper(partial(_stop_on_bad_input, task), task)
    main = hydra.main(str(CONFIG_ROOT / "conf"), command, version_base="1.3")(guarded)
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises errors instead of printing them.
    # Hydra's parser rejects -m between two overrides.
    arguments = sorted(
        map(_with_quoted_path, arguments), key=lambda argument: argument not in ("-m", "--multirun")
    )
    try:
        with patch.object(sys, "argv", [f"arraysed {command}", *arguments]):
            main()
    except MissingConfigException as error:
        group, _, name = str(error.missing_cfg_file).rpartition("/")
        if group in ("hydra/launcher", "hydra/sweeper") and name.startswith(PLUGINS):
            raise InputError(f"{name} needs Hydra's plug-ins: pip install 'arraysed[sweeps]'") from None
        raise InputError(f"unknown {group} {name!r}; choose from {', '.join(error.options or [])}") from None
    except (HydraException, OmegaConfBaseException) as error:
        if unknown := re.match(r"Could not override '(data\.\w+)'", str(error)):
            raise InputError(f"this data set has no {unknown[1]}; did you leave out data=NAME?") from None
        lines = [line.strip(". ") for line in str(error).splitlines() if line and not line.startswith(" ")]
        raise InputError(". ".join(lines)) from None


def _stop_on_bad_input(task: Callable[[DictConfig], Any], config: DictConfig) -> Any:
    """Hydra would add a line of its own."""
    try:
        return task(config)
    except (InputError, OSError) as error:
        sys.exit(error_line(error))


def _with_quoted_path(argument: str) -> str:
    """Hydra's grammar rejects accents and brackets in a value that has no quotes of its own."""
    key, _, value = argument.partition("=")
    if key in PATH_KEYS:
        try:
            OverridesParser.create().parse_overrides([argument])
        except HydraException:
            return f"{key}={QuotedString(value, Quote.single).with_quotes()}"
    return argument


def resolved(config: DictConfig) -> dict[str, Any]:
    """Plain values: W&B and checkpoints both mishandle a DictConfig."""
    try:
        return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True, throw_on_missing=True))
    except MissingMandatoryValue as error:
        raise InputError(f"{error.full_key} is not set: pass {error.full_key}=...") from None
    except OmegaConfBaseException as error:
        raise InputError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
