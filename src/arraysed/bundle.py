"""Models as single safetensors files: weights, and versioned JSON that says how to use them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field
from torch import Tensor

from arraysed.detector import Detector, DetectorSettings
from arraysed.errors import InputError
from arraysed.settings import Settings
from arraysed.tensor_files import read_tensors, write_tensors

FORMAT_VERSION = 2  # Version 1 lacks the settings that have defaults.


class Metadata(Settings):
    format_version: int
    detector: DetectorSettings
    thresholds: dict[int, Annotated[float, Field(gt=0, lt=1)]]
    validation_f1: dict[int, float]


def save(detector: Detector, path: Path) -> None:
    metadata = Metadata(
        format_version=FORMAT_VERSION,
        detector=detector.settings,
        thresholds=detector.thresholds,
        validation_f1=detector.validation_f1,
    )
    write_tensors(path, detector.state_dict(), metadata.model_dump(mode="json"))


def load(path: str | Path) -> Detector:
    """Read a `model.safetensors`, ready to score audio on the CPU."""
    if Path(path).suffix == ".ckpt":
        raise InputError(
            f"{path} is a checkpoint; make a model of it: arraysed export {path} -o model.safetensors"
        )
    return assemble(*read_tensors(Path(path)), path)


def assemble(weights: Mapping[str, Tensor], described: Mapping[str, Any], path: str | Path) -> Detector:
    """The detector that weights and metadata describe. `path` is for messages."""
    version = described.get("format_version")
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has model format {version}; upgrade arraysed, which reads up to {FORMAT_VERSION}"
        )
    metadata = Metadata.parse(described, f"{path} is not an arraysed model: ")
    if 1 not in metadata.thresholds or metadata.thresholds.keys() != metadata.validation_f1.keys():
        raise InputError(f"{path} is damaged: it lacks thresholds or validation scores")
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise InputError(f"{path} is damaged: its weights hold NaN or infinity")
    try:
        detector = Detector(metadata.detector)
        detector.load_state_dict(weights)
    except RuntimeError:
        raise InputError(f"{path} is damaged: its weights do not fit its architecture") from None
    detector.thresholds, detector.validation_f1 = metadata.thresholds, metadata.validation_f1
    return detector.eval().requires_grad_(False)
