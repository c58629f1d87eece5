"""Small inputs that several test files use."""

import io
import struct
from contextlib import redirect_stderr

import numpy as np
import pytest
import soundfile
import torch
from hydra import compose, initialize_config_dir
from hydra.core.plugins import Plugins
from wandb.proto.wandb_internal_pb2 import Record

from arraysed.cli import main
from arraysed.detector import Detector, DetectorSettings
from arraysed.training.hydra_app import CONFIG_ROOT, ExperimentsPath, resolved

FRONT_END = {
    "sample_rate": 24000,
    "n_fft": 1024,
    "hop": 512,
    "n_mels": 64,
    "separator": {"name": "iva", "n_iter": 3},
}


def modulated_noise(n_sources, n_samples, seed=0):
    """Independent sources (source, sample) whose levels jump every 2400 samples."""
    generator = torch.Generator().manual_seed(seed)
    levels = torch.rand(n_sources, n_samples // 2400 + 1, generator=generator) ** 2 + 0.02
    return levels.repeat_interleave(2400, 1)[:, :n_samples] * torch.randn(
        n_sources, n_samples, generator=generator
    )


def mixing_matrix(n_channels, n_sources, seed=0):
    generator = torch.Generator().manual_seed(seed)
    return (
        0.4 + 0.4 * torch.rand(n_channels, n_sources, generator=generator) + torch.eye(n_channels, n_sources)
    )


def relative_error(actual, expected):
    return (torch.linalg.vector_norm(actual - expected) / torch.linalg.vector_norm(expected)).item()


def config(*overrides):
    Plugins.instance().register(ExperimentsPath)
    with initialize_config_dir(str(CONFIG_ROOT / "conf"), version_base="1.3"):
        return resolved(compose("train", list(overrides)))


def detector(crnn="cpu", **front_end):
    torch.manual_seed(0)
    values = {
        "classes": ["a", "b", "c"],
        "segment_seconds": 7.5,
        "front_end": FRONT_END | front_end,
        "crnn": config(f"crnn={crnn}")["crnn"],
    }
    return Detector(DetectorSettings.parse(values)).eval()


def error_line(*arguments):
    """The line with which the command fails. It is all that reaches standard error."""
    with pytest.raises(SystemExit) as stop, redirect_stderr(io.StringIO()) as earlier:
        main([str(argument) for argument in arguments])
    assert "error" not in earlier.getvalue().lower()
    assert isinstance(stop.value.code, str)
    assert len(stop.value.code.splitlines()) == 1
    return stop.value.code


def job_folder(sweep, regime, seed=0):
    [folder] = sweep.glob(f"{regime}_seed{seed}*")
    return folder


def write_noise(path, seconds=2, rate=24000, n_channels=4, **options):
    """Each file's is its own."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(list(path.as_posix().encode()[-40:]))
    soundfile.write(path, rng.uniform(-0.1, 0.1, (seconds * rate, n_channels)), rate, **options)


def write_files(root, texts):
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root


def wandb_records(folder, attempt=0):
    """An offline run's log: 32 KiB blocks of record fragments, each behind a 7-byte header."""
    path = sorted(folder.glob("wandb/offline-run-*/*.wandb"))[attempt]
    data, position, pending = path.read_bytes(), 7, b""
    while position + 7 <= len(data):
        if -position % 32768 < 7:
            position += -position % 32768
        _, length, kind = struct.unpack_from("<IHB", data, position)
        pending += data[position + 7 : position + 7 + length]
        position += 7 + length
        if kind in (1, 4):  # whole, or the last fragment
            yield Record.FromString(pending)
            pending = b""
