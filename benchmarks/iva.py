"""IVA against its peers and its floor: 20 iterations with the Gauss prior on 7.5 s, on one core.

Each method goes from a spectrogram in its own layout to sources projected back to the first microphone.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

import numpy as np
import pyroomacoustics
import torch
import torchiva
from inputs import N_ITER, mixture
from ssspy.bss.iva import AuxGaussIVA
from timing import header, median_seconds, row, seconds, use_one_core

from arraysed.separation import IVA
from arraysed.separation.iss import Steering
from arraysed.spectral import STFT

PEERS = ("torchiva", "ssspy", "pyroomacoustics")


def torchiva_gauss(rule: type, n_channels: int) -> torch.nn.Module:
    return rule(n_iter=N_ITER, n_src=n_channels, model=torchiva.models.GaussModel())


def methods(spectrogram: torch.Tensor) -> dict[str, Callable[[], object]]:
    """Both update rules of each peer that has two, since the fastest of them is the one to beat."""
    array, frames_first = spectrogram.numpy(), np.ascontiguousarray(spectrogram.numpy().T)
    return {
        "arraysed": lambda: IVA(N_ITER)(spectrogram[None]),
        "torchiva ISS": lambda: torchiva_gauss(torchiva.T_ISS, len(array))(spectrogram),
        "torchiva IP": lambda: torchiva_gauss(torchiva.AuxIVA_IP, len(array))(spectrogram),
        "ssspy ISS": lambda: AuxGaussIVA("ISS", record_loss=False)(array, n_iter=N_ITER),
        "ssspy IP": lambda: AuxGaussIVA("IP", record_loss=False)(array, n_iter=N_ITER),
        "pyroomacoustics": lambda: pyroomacoustics.bss.auxiva(frames_first, n_iter=N_ITER, model="gauss"),
    }


def torch_definition(**compiling: object) -> Callable[[torch.Tensor], torch.Tensor]:
    """IVA on `iss.Steering`. Any options go to `torch.compile`, which takes one iteration at a time."""

    class Compiled(Steering):
        iterate = torch.compile(Steering.iterate, **compiling)

    return lambda batch: IVA(N_ITER)._iterate(Compiled if compiling else Steering, batch, False)


def floors(spectrogram: torch.Tensor) -> dict[str, float]:
    """The seconds that this core needs only for ISS's arithmetic, and only for its memory traffic.

    At each point, a step takes 5 operations for its own source's variance, and 12 for each other source's
    weight and 8 to subtract it. Rescaling and the new power take 6 a source. Since the prior joins all
    bins, an iteration must also read and write the whole spectrogram once.
    """
    operations = N_ITER * spectrogram.numel() * (11 + 20 * (len(spectrogram) - 1))
    matrix, values = torch.randn(1024, 1024), torch.view_as_real(spectrogram).clone()
    calls = {
        "product": lambda: torch.nn.functional.conv2d(matrix.view(1, 1024, 32, 32), matrix[..., None, None]),
        "passes": lambda: [values.neg_() for _ in range(N_ITER)],
    }
    fastest = {name: min(seconds(call) for _ in range(20)) for name, call in calls.items()}
    return {"arithmetic": operations * fastest["product"] / (2 * 1024**3), "memory": fastest["passes"]}


def main() -> None:
    np.seterr(all="ignore")  # Two of the peers overflow on some mixtures.
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--channels", type=int, nargs="+", default=[2, 3, 4, 8])
    parser.add_argument("--seconds", type=float, default=7.5)
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    use_one_core()

    print(", ".join(f"{name} {version(name)}" for name in ("torch", "numba", *PEERS)))
    for n_channels in arguments.channels:
        spectrogram = STFT()(mixture(n_channels, arguments.seconds)).contiguous()
        times = median_seconds(methods(spectrogram), arguments.rounds)
        ratio = min(value for name, value in times.items() if name != "arraysed") / times["arraysed"]
        times |= {f"Floor: {name}": value for name, value in floors(spectrogram).items()}
        if n_channels == arguments.channels[0]:
            header("Channels", *(f"{name} (ms)" for name in times), "Against the fastest peer")
        row(n_channels, *(1000 * value for value in times.values()), ratio)

    batch = STFT()(mixture(4, arguments.seconds)).contiguous()[None]
    forms = {"Kernels": IVA(N_ITER), "Torch": torch_definition(), "Compiled": torch_definition(dynamic=False)}
    with tempfile.TemporaryDirectory() as os.environ["TORCHINDUCTOR_CACHE_DIR"]:
        print(f"\nCompiling the torch code takes {seconds(partial(forms['Compiled'], batch)):.0f} s")
    header("4 channels", "Milliseconds")
    for name, value in median_seconds(
        {name: partial(form, batch) for name, form in forms.items()}, 5
    ).items():
        row(name, 1000 * value)


if __name__ == "__main__":
    main()
