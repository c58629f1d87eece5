"""IVA with the neural prior, forward and backward, against torchiva's T_ISS with the same network.

One core and 20 iterations. Each measurement has a process of its own, and its memory is what the peak adds
to that of the process once it has warmed up on a sliver of audio.
"""

import argparse
import multiprocessing
import warnings

import torch
import torchiva
from inputs import N_ITER, mixture
from timing import header, median_seconds, peak_memory, row, use_one_core

from arraysed.separation import IVA
from arraysed.separation.priors.neural import NeuralPrior
from arraysed.spectral import STFT, power_of

CASES = {  # batch, channels, seconds
    "4 remixes of 2 channels and 3 s, as in training": (4, 2, 3),
    "One segment of 4 channels and 7.5 s": (1, 4, 7.5),
}


class SourceModel(torch.nn.Module):
    """The prior as torchiva calls it, with the sources themselves."""

    def __init__(self, prior: NeuralPrior) -> None:
        super().__init__()
        self.prior = prior

    def forward(self, sources: torch.Tensor) -> torch.Tensor:
        return self.prior(power_of(sources))


METHODS = {
    "arraysed": lambda prior: IVA(N_ITER, prior),
    "T_ISS": lambda prior: torchiva.T_ISS(N_ITER, model=SourceModel(prior)),
    "T_ISS with checkpoints": lambda prior: torchiva.T_ISS(N_ITER, model=SourceModel(prior), use_dmc=True),
}


def measure(method: str, n_items: int, n_channels: int, seconds: float, rounds: int) -> tuple[float, float]:
    """Seconds, and MiB (on Linux)."""
    use_one_core()
    warnings.filterwarnings("ignore", ".*use_reentrant")
    torch.manual_seed(0)
    separator = METHODS[method](NeuralPrior())
    batch = STFT()(torch.stack([mixture(n_channels, seconds, seed) for seed in range(n_items)])).contiguous()

    def step(spectrogram: torch.Tensor) -> None:
        power_of(separator(spectrogram)).mean().backward()

    step(batch[:1, ..., :8].contiguous())
    before = peak_memory()
    [time] = median_seconds({method: lambda: step(batch)}, rounds).values()
    return time, peak_memory() - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    rounds = parser.parse_args().rounds
    header("Input", "Method", "Seconds", "MiB", "Times our time", "Times our memory")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, case in CASES.items():
            results = {method: pool.apply(measure, (method, *case, rounds)) for method in METHODS}
            own_time, own_memory = results["arraysed"]
            for method, (time, memory) in results.items():
                row(name, method, time, memory, time / own_time, memory / own_memory)


if __name__ == "__main__":
    main()
