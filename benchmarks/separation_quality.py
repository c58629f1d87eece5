"""How well each separator isolates the events of a corpus that was simulated with data.images=true.

    python benchmarks/separation_quality.py CORPUS/val [--neural MODEL] [--channels 4]

An event is scored over the time that it sounds in a segment, by the SI-SDR of the best source.
"""

import argparse
from collections import defaultdict
from functools import partial
from pathlib import Path

import torch
from torchmetrics.functional.audio import scale_invariant_signal_distortion_ratio as si_sdr

import arraysed
from arraysed.audio import audio_files, read_audio
from arraysed.simulate.images import read_images
from arraysed.spectral import STFT
from arraysed.text_tables import aligned

RATE, SEGMENT, SHORTEST = 24000, 180000, 12000


def blind(mixture, events, **options):
    return arraysed.separate(mixture, RATE, **options)


def best_fixed_filters(mixture, events, n_fft):
    """Least squares on the true events. No prior can take IVA past this, as it has only such filters."""
    stft = STFT(n_fft, n_fft // 2)
    x, wanted = (stft(audio).permute(1, 2, 0).to(torch.complex128) for audio in (mixture, events))
    return stft.inverse((x @ torch.linalg.lstsq(x, wanted).solution).permute(2, 0, 1), SEGMENT).float()


def segments(folder, n_channels, n_recordings):
    """Each segment's mixture, its events at the first microphone, and when each sounds."""
    paths = audio_files(folder)
    for path in paths[:: max(1, len(paths) // n_recordings) | 1]:  # odd, as every other one has overlap
        audio, images = read_audio(path, RATE)[:n_channels], read_images(path)
        for first in range(0, audio.shape[1] - SEGMENT + 1, SEGMENT):
            time = torch.arange(first, first + SEGMENT)
            spans = torch.stack([(time >= i.start) & (time < i.start + i.n_sounding) for i in images])
            events = torch.stack([image.part(first, SEGMENT)[0] for image in images])
            yield audio[:, first : first + SEGMENT], events[spans.any(1)], spans[spans.any(1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--neural", help="a model of an iva_dnn regime")
    parser.add_argument("--channels", type=int, default=4)
    parser.add_argument("--recordings", type=int, default=20, help="about how many to score")
    arguments = parser.parse_args()
    methods = {"the microphone": lambda mixture, events: mixture[:1]}
    methods |= {f"IVA, Gauss prior, {n}": partial(blind, n_fft=n) for n in (1024, 4096)}
    if arguments.neural:
        neural = arraysed.load(arguments.neural).front_end.separator
        methods["IVA, neural prior, 1024"] = partial(blind, method=neural)
    methods |= {f"directions, {n}": partial(blind, method="directions", n_fft=n) for n in (1024, 2048)}
    methods |= {f"best fixed filters, {n}": partial(best_fixed_filters, n_fft=n) for n in (1024, 4096)}

    scores = {name: defaultdict(list) for name in methods}
    for mixture, events, spans in segments(arguments.folder, arguments.channels, arguments.recordings):
        for name, method in methods.items():
            sources = method(mixture, events)
            for event, span in zip(events, spans, strict=True):
                overlap = (spans[:, span].sum(0) > 1).float().mean()
                if span.sum() >= SHORTEST and not 0 < overlap < 0.5:
                    best = si_sdr(sources[:, span], event[span].expand(len(sources), -1)).max()
                    scores[name][bool(overlap)].append(best)

    counts = scores["the microphone"]
    rows = [
        ["Mean SI-SDR (dB)", f"{len(counts[False])} events alone", f"{len(counts[True])} mostly overlapped"]
    ]
    for name, own in scores.items():
        rows.append([name, *(f"{torch.tensor(own[overlapped]).mean():.1f}" for overlapped in (False, True))])
    print(aligned(rows))


if __name__ == "__main__":
    main()
