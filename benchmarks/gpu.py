"""IVA, FASST and training on a GPU. `make gpu` runs the tests first.

`--device cpu --segments 2` tries the script where there is none.
"""

import argparse
import sys
import tempfile
from functools import partial
from pathlib import Path

import torch
import torchiva
from inputs import N_ITER, RATE, mixture, simulate
from iva import torch_definition, torchiva_gauss
from timing import header, median_seconds, row, seconds
from training import Training, warm_cache

import arraysed
from arraysed.separation import IVA
from arraysed.spectral import STFT


def time_iva(device: str, n_segments: int) -> None:
    batch = STFT()(torch.stack([mixture(4, 7.5, seed) for seed in range(n_segments)]).to(device)).contiguous()
    own = {"arraysed": IVA(N_ITER), "Compiled": torch_definition(dynamic=False)}
    peers = {rule.__name__: torchiva_gauss(rule, 4) for rule in (torchiva.T_ISS, torchiva.AuxIVA_IP)}
    calls = {name: partial(method, batch) for name, method in (own | peers).items()}
    if device == "cuda":
        calls["Compiled"]()  # A graph cannot record compiling.
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            calls["Compiled"]()
        calls["Compiled, as a CUDA graph"] = graph.replay
    times = median_seconds(calls, 3)
    eager = calls["arraysed"]()
    print(
        f"\nCompiled, the sources differ by {(calls['Compiled']()[:, 0] - eager).norm() / eager.norm():.0e}"
    )
    header(f"IVA on {n_segments} segments", "Milliseconds", "Against the faster peer")
    for name, time in times.items():
        row(name, 1000 * time, min(times[peer] for peer in peers) / time)


def time_fasst(device: str, length: float) -> None:
    header("FASST, one fit", "CPU (s)", f"{device} (s)")
    for n_channels in (2, 4):
        fit = partial(arraysed.separate, sample_rate=RATE, method="fasst", preset="nmf_full")
        fit(mixture(n_channels, 1).to(device), n_iter=1)
        audio = mixture(n_channels, length)
        row(
            f"{n_channels} channels, {length} s",
            *(seconds(partial(fit, audio.to(d))) for d in ("cpu", device)),
        )


def time_training(device: str, corpus: Path) -> None:
    """The gap between the cache and the held batch is the time that the device waits for data."""
    cases = [("paper", "cpu", "auto"), ("paper", device, "32-true"), ("paper", device, "bf16-mixed")]
    warm_cache([Training(corpus, *case) for case in (*cases, ("cpu", device, "auto"))], 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--segments", type=int, default=64, help="for IVA; the other inputs grow with it")
    arguments = parser.parse_args()
    device, n_segments = arguments.device, arguments.segments
    if device == "cuda" and not torch.cuda.is_available():
        sys.exit("torch sees no CUDA device")
    print(torch.cuda.get_device_name() if device == "cuda" else "CPU", f"torch {torch.__version__}", sep=", ")
    time_fasst(device, n_segments / 2)
    with tempfile.TemporaryDirectory() as scratch:
        time_training(device, simulate(Path(scratch, "corpus"), 7.5, max(32, n_segments**2 // 8), 1))
    time_iva(device, n_segments)  # last, since compiling is the likeliest to fail


if __name__ == "__main__":
    main()
