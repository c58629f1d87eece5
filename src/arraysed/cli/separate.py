"""`arraysed separate`"""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, chdir
from itertools import chain
from pathlib import Path
from typing import Any

import soundfile
import torch
from torch import Tensor

from arraysed.audio import AudioInfo, audio_info, check_channels, stream_audio
from arraysed.cli.outputs import check_outputs
from arraysed.errors import InputError
from arraysed.parallel import with_progress
from arraysed.separation.base import MAX_CHANNELS, Separator
from arraysed.separation.long_audio import separate_stream
from arraysed.separation.waveform import build_separator, check_source_count
from arraysed.settings import read_yaml
from arraysed.spectral import variance

MAX_WAV_BYTES = 2**32 - 2**20  # Beyond this the files are RF64, which is WAV with 64-bit sizes.


def run(
    audio: Path,
    output: Path,
    method: str,
    sources: int | None,
    channels: list[int] | None,
    images: bool | None,
    settings: Path | None,
    **options: Any,
) -> None:
    info = audio_info(audio)
    channels = channels or list(range(info.n_channels))
    check_channels(channels, info.n_channels, audio)
    if len(channels) > MAX_CHANNELS:
        raise InputError(
            f"separation takes at most {MAX_CHANNELS} of {len(channels)} channels: pick with --channels"
        )
    separator = _separator(method, sources, settings, options)

    mixture = with_progress(
        stream_audio(audio, info.sample_rate), audio.name, info.duration, info.sample_rate
    )
    images = separator.prefers_images if images is None else images
    blocks = separate_stream((block[channels] for block in mixture), info.sample_rate, separator, images)
    first = next(blocks)
    check_source_count(sources, len(first), len(channels))
    names = separator.source_names or [f"source{number + 1}" for number in range(sources or len(first))]
    targets = [output / f"{audio.stem}_{name}.wav" for name in names]
    check_outputs(targets, [audio])
    # A song's true stems often have just these names.
    if (
        separator.source_names
        and output.resolve() == audio.parent.resolve()
        and any(map(Path.exists, targets))
    ):
        raise InputError(f"{next(filter(Path.exists, targets))} may be your own; name another folder with -o")

    # Which sources are loudest is known only at the end, so all are written and then the loudest kept.
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=output) as staging:
        staged = [Path(staging, f"{index}.wav") for index in range(len(first))]
        energy = _write(chain([first], blocks), staged, info, len(channels) if images else 1)
        order = (
            range(len(staged))
            if separator.source_names
            else energy.argsort(descending=True, stable=True).tolist()
        )
        for index, target in zip(order, targets, strict=False):
            staged[index].replace(target)
    print(*targets, sep="\n")
    if (stale := output / f"{audio.stem}_source{len(targets) + 1}.wav").exists():
        print(f"{stale} and any after it are from an earlier run", file=sys.stderr)


def _separator(
    method: str, n_sources: int | None, settings: Path | None, options: dict[str, Any]
) -> Separator:
    """The command line wins over the settings file, in which paths start from its own folder."""
    given = {name: v.resolve() if isinstance(v, Path) else v for name, v in options.items() if v is not None}
    stored = read_yaml(settings) if settings else {}
    with chdir(settings.parent if settings else "."):
        return build_separator(method, n_sources, stored | given)


def _write(blocks: Iterator[Tensor], paths: list[Path], info: AudioInfo, n_channels: int) -> Tensor:
    """Returns each source's energy. The files are float, since a source can exceed full scale."""
    container = "WAV" if 4 * n_channels * info.n_samples < MAX_WAV_BYTES else "RF64"
    energy = torch.zeros(len(paths), dtype=torch.float64)
    try:
        with ExitStack() as stack:
            layout = info.sample_rate, n_channels, "FLOAT"
            files = [
                stack.enter_context(soundfile.SoundFile(os.fsencode(path), "w", *layout, format=container))
                for path in paths
            ]
            for block in blocks:
                images = block.reshape(len(paths), n_channels, -1)
                energy += variance(images).sum(1) * images.shape[2]
                for file, image in zip(files, images.numpy(), strict=True):
                    file.write(image.T)
    except soundfile.LibsndfileError:
        raise InputError(f"cannot write to {paths[0].parents[1]}; is the disk full?") from None
    return energy
