"""Typed settings, checked where they come in from a config or a model file."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from arraysed.errors import InputError

SECRET_KEY = re.compile(r"(^|[_.+])(api_?key|token|secret|password)$", re.IGNORECASE)


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], prefix: str = "") -> Self:
        """Validate, and name the first wrong value as `prefix` plus its key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            key = ".".join(map(str, first["loc"]))
            raise InputError(
                f"{f'{prefix}{key}'.strip()}: {first['msg'].removeprefix('Value error, ')}"
            ) from None


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        values = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path} must hold keys and values")
    return {str(key): value for key, value in values.items()}
