"""One FASST iteration against one of pyroomacoustics' fastmnmf2, on one core, in one run.

The first row is 10 s of stereo at 16 kHz, a 1024-point STFT, and three full-rank sources with 8 NMF atoms.
"""

import argparse
import statistics

import pyroomacoustics
import torch
from timing import header, row, seconds, use_one_core

from arraysed.separation.fasst import Source
from arraysed.separation.fasst.directions import Directions
from arraysed.separation.fasst.representations import ERB, SineSTFT
from arraysed.separation.fasst.start import start_model

RATE, N_SOURCES, N_ITER = 16000, 3, 20
CASES = {  # channels, whether ERB, and each source
    "2 channels, NMF, full rank": (2, False, {"spectrum": "nmf"}),
    "4 channels": (4, False, {"spectrum": "nmf"}),
    "8 channels": (8, False, {"spectrum": "nmf"}),
    "2 channels, rank 1": (2, False, {"spectrum": "nmf", "rank": 1}),
    "2 channels, ERB (250 bands)": (2, True, {"spectrum": "nmf"}),
    "2 channels, harmonic NMF": (2, False, {"spectrum": "harmonic_nmf"}),
    "2 channels, GMM (16 states)": (2, False, {"spectrum": "gmm"}),
    "2 channels, S-HMM (16 states)": (2, False, {"spectrum": "shmm"}),
}


def compare(n_channels: int, is_erb: bool, source: dict, rounds: int) -> tuple[float, float | None]:
    """Milliseconds an iteration. The peer's set-up is taken out as the time of a run without iterations."""
    torch.manual_seed(0)
    levels = torch.rand(N_SOURCES, 100).repeat_interleave(RATE // 10, 1) ** 2
    audio = torch.rand(n_channels, N_SOURCES) @ (levels * torch.randn(levels.shape))
    audio += 0.01 * torch.randn(audio.shape)
    signal = ERB(audio, RATE, 1024, 250) if is_erb else SineSTFT(audio, RATE, 1024)
    x = signal.snapshots / signal.snapshots.abs().square().mean().sqrt()
    gains = torch.rand(N_SOURCES, n_channels, dtype=torch.float64)
    shares = x.abs().square().sum((1, 3)).expand(N_SOURCES, -1, -1) / N_SOURCES
    model = start_model(
        [Source.parse(source)] * N_SOURCES, Directions(gains, 0 * gains, False), shares, x, signal.grid, 5, 0
    )
    frames_first = x[..., 0].permute(2, 0, 1).contiguous().numpy()

    def peer(n_iter: int) -> float:
        return seconds(lambda: pyroomacoustics.bss.fastmnmf2(frames_first, N_SOURCES, n_iter, n_components=8))

    own, theirs = [], []
    for _ in range(rounds):
        own.append(seconds(lambda: model.anneal(N_ITER, (0.02, 0.02))) / N_ITER)
        if source == {"spectrum": "nmf"} and not is_erb:
            theirs.append((peer(N_ITER // 2) - peer(0)) / (N_ITER // 2))
    return 1000 * statistics.median(own), 1000 * statistics.median(theirs) if theirs else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    use_one_core()
    header("Model", "arraysed (ms)", "fastmnmf2 (ms)", "Ratio")
    for name, case in CASES.items():
        own, theirs = compare(*case, rounds)
        row(name, own, *((theirs, theirs / own) if theirs else ("", "")))


if __name__ == "__main__":
    main()
