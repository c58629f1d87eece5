"""Separation from waveform to waveform."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from arraysed.audio import as_channels, check_sample_rate
from arraysed.errors import InputError
from arraysed.separation.base import MAX_CHANNELS, SEPARATORS, Separator, reference_microphone
from arraysed.spectral import dc_offset, variance

MAX_SAMPLES = 500_000_000  # over all returned signals; about 16 GB at the peak


def separate(
    audio: Tensor | np.ndarray,
    sample_rate: int,
    method: str | Separator = "iva",
    n_sources: int | None = None,
    images: bool = False,
    n_fft: int | None = None,
    **options: Any,
) -> Tensor:
    """Split `audio` (channel, sample) into sources: loudest first, or in the order that describes them.

    Returns (source, sample) at the first live microphone, or (source, channel, sample) with `images`.
    All the sources add up to the input. IVA finds one a channel, and keeps the `n_sources` loudest; the other
    methods look for so many. `options` go to the method, such as `n_iter=50, prior="laplace"`.
    """
    audio = as_channels(audio, MAX_CHANNELS)
    n_channels, n_samples = audio.shape
    check_sample_rate(sample_rate, "the audio")
    if n_samples > (limit := MAX_SAMPLES // (n_channels**2 if images else n_channels)):
        raise InputError(
            f"at most {limit / sample_rate / 60:.0f} minutes of this audio fit one call; cut it up"
        )
    if n_fft is not None and (n_fft < 4 or n_fft % 2):
        raise InputError(f"n_fft must be even and at least 4, not {n_fft}")
    separator = build_separator(method, n_sources, options)

    offset = dc_offset(audio)
    centred = audio - offset
    reference = int(reference_microphone(variance(centred)))
    with torch.set_grad_enabled(torch.is_grad_enabled() and audio.requires_grad):
        sources = separator.split_audio(centred, sample_rate, n_fft, None if images else reference)
    check_source_count(n_sources, len(sources), n_channels)

    if not separator.source_names:
        loudness = torch.linalg.vector_norm(sources[:, reference] if images else sources, dim=-1)
        sources = sources[loudness.argsort(descending=True, stable=True)]
    # A DC offset would pass for a source. The last takes it back, so that nothing is lost.
    sources[-1] += offset if images else offset[reference]
    return sources[:n_sources]


def build_separator(method: str | Separator, n_sources: int | None, options: dict[str, Any]) -> Separator:
    if n_sources is not None and n_sources < 1:
        raise InputError(f"the number of sources must be at least 1, not {n_sources}")
    if not isinstance(method, Separator):
        if options.get("prior") == "neural":
            raise InputError(
                "the neural prior must be trained: pass a model's front_end.separator as the method"
            )
        return SEPARATORS.build(options | {"name": method}).with_sources(n_sources)
    if options:
        raise InputError(f"{', '.join(options)} cannot change a separator that is already built")
    return method.with_sources(n_sources)


def check_source_count(wanted: int | None, found: int, n_channels: int) -> None:
    if wanted is not None and wanted > found:
        raise InputError(
            f"this method finds {found} sources in {n_channels} channels, not {wanted}; fasst finds more"
        )
