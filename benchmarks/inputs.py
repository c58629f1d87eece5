"""Seeded audio and untrained models, so that the timing benchmarks need no files."""

import subprocess
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import soundfile
import torch
from hydra import compose, initialize_config_dir
from hydra.core.plugins import Plugins
from timing import ARRAYSED

from arraysed.detector import Detector, DetectorSettings
from arraysed.training.hydra_app import CONFIG_ROOT, ExperimentsPath, resolved

RATE = 24000
N_ITER = 20
REGIMES = ("best", "iva_4ch", "iva_dnn_4ch")  # one for each separator


def mixture(n_channels: int, seconds: float, seed: int = 0) -> torch.Tensor:
    """(channel, sample): as many noises as channels, whose levels jump every 0.1 s, mixed."""
    generator, n_samples = torch.Generator().manual_seed(seed + n_channels), round(seconds * RATE)
    envelopes = torch.rand(n_channels, n_samples // 2400 + 1, generator=generator).repeat_interleave(2400, 1)
    sources = envelopes[:, :n_samples] ** 2 * torch.randn(n_channels, n_samples, generator=generator)
    return 0.03 * torch.randn(n_channels, n_channels, generator=generator) @ sources


def write_mixture(path: Path, n_channels: int, seconds: int) -> Path:
    with soundfile.SoundFile(path, "w", RATE, n_channels) as file:
        for start in range(0, seconds, 60):
            file.write(np.ascontiguousarray(mixture(n_channels, min(60, seconds - start), start).T))
    return path


def simulate(out: Path, seconds: float, n_train: int, n_held_out: int) -> Path:
    """A corpus of the demo's sounds, in recordings of `seconds`."""
    sizes = f"data.recordings={{train:{n_train},val:{n_held_out},test:{n_held_out}}}"
    small = ["data.rooms={train:1,val:1,test:1}", "data.positions=4", "data.clips_per_class=3"]
    places = [f"out={out}", f"cache_dir={out.parent / 'clips'}"]
    command = [*ARRAYSED, "simulate", sizes, f"data.duration={seconds}", *small, *places]
    subprocess.run(command, check=True, capture_output=True)
    return out


def job_config(*overrides: str) -> dict:
    """What `arraysed train` resolves the overrides to."""
    Plugins.instance().register(ExperimentsPath)
    with initialize_config_dir(str(CONFIG_ROOT / "conf"), version_base="1.3"):
        return resolved(compose("train", list(overrides)))


def detector_settings(config: dict, classes: Iterable[str]) -> dict:
    return {
        "classes": list(classes),
        "front_end": config["front_end"] | {"separator": config["separator"]},
        "crnn": config["crnn"],
        "segment_seconds": config["loader"]["segment_seconds"],
    }


def untrained_detector(regime: str) -> Detector:
    """As `data=scenes` builds it, and separating as many channels as it can. Weights do not alter speed."""
    torch.manual_seed(0)
    config = job_config(f"regime={regime}", "data=scenes", "data.events=.")
    detector = Detector(DetectorSettings.parse(detector_settings(config, "abcdefghij")))
    detector.thresholds = dict.fromkeys(range(1, 5), 0.5)
    detector.validation_f1 = {n: n / 10 for n in detector.thresholds}
    return detector.eval().requires_grad_(False)
