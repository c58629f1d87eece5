"""Reading a detector from a Lightning checkpoint, without Lightning."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import torch

from arraysed import bundle
from arraysed.detector import Detector
from arraysed.errors import InputError

WEIGHT_PREFIX = "detector."


def read_checkpoint(path: Path) -> Any:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    if not zipfile.is_zipfile(path):
        raise InputError(f"{path} is truncated, or is not a checkpoint")
    try:
        # Only tensors and plain values are rebuilt, so a checkpoint cannot run code.
        return torch.load(path, "cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError):
        raise InputError(f"{path} is not the checkpoint of an arraysed detector") from None


def load_detector(path: Path) -> Detector:
    """From a checkpoint or from a model file."""
    if path.is_file() and path.suffix != ".ckpt" and not zipfile.is_zipfile(path):
        return bundle.load(path)
    checkpoint = read_checkpoint(path)
    try:
        weights = {
            name.removeprefix(WEIGHT_PREFIX): tensor for name, tensor in checkpoint["state_dict"].items()
        }
        described = {"detector": checkpoint["hyper_parameters"]["detector"], **checkpoint["DetectionData"]}
    except (KeyError, TypeError, AttributeError, IndexError):
        raise InputError(f"{path} is not the checkpoint of an arraysed detector") from None
    if not described.get("thresholds"):
        raise InputError(f"{path} was saved before any validation, so it has no thresholds")
    return bundle.assemble(weights, described | {"format_version": bundle.FORMAT_VERSION}, path)
