"""Each event of a simulated recording on its own, as the microphones heard it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import pad

from arraysed.errors import InputError
from arraysed.tensor_files import read_tensors, write_tensors

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Image:
    label: str
    start: int  # the sample of the recording at which `audio` begins
    n_sounding: int  # the samples until the source stops; the rest is the room's tail
    audio: Tensor  # (microphone, sample)

    def part(self, first: int, n_samples: int) -> Tensor:
        """What it adds to so many samples of the recording, from `first` on."""
        before = min(max(self.start - first, 0), n_samples)
        heard = self.audio[:, max(first - self.start, 0) :][:, : n_samples - before].float()
        return pad(heard, (before, n_samples - before - heard.shape[1]))


def images_path(recording: Path) -> Path:
    return recording.with_suffix(".images.safetensors")


def write_images(recording: Path, images: Sequence[Image]) -> None:
    ordered = sorted(images, key=lambda image: image.start)
    described = [{name: v for name, v in vars(image).items() if name != "audio"} for image in ordered]
    tensors = {str(index): image.audio.to(torch.float16) for index, image in enumerate(ordered)}
    write_tensors(images_path(recording), tensors, {"format_version": FORMAT_VERSION, "images": described})


def read_images(recording: str | Path) -> list[Image]:
    """In order of onset. The recording, less all of them, is its noise."""
    tensors, described = read_tensors(path := images_path(Path(recording)))
    if described.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{path} is not in a format that this arraysed reads")
    return [Image(audio=tensors[str(index)], **own) for index, own in enumerate(described["images"])]
