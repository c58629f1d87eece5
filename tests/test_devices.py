"""Each call gives on another device what it gives on the CPU.

Without a GPU the other device is pretended: its tensors are marked, and may not meet unmarked ones. That
finds a tensor left behind on the CPU, though nothing that CUDA alone would do.
"""

from contextlib import nullcontext

import pytest
import torch
from builders import config, detector, mixing_matrix, modulated_noise, relative_error
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

import arraysed
from arraysed.cli import main
from arraysed.metrics import OverlapF1
from arraysed.separation.fasst.presets import SPECTRA
from arraysed.training.augment import augmented
from arraysed.training.settings import AugmentSettings
from arraysed.training.trainer import make_trainer

HAS_GPU = torch.cuda.is_available()
OTHER = torch.device("cuda" if HAS_GPU else "cpu:1")


def is_away(value):
    return getattr(value, "away", False)


class PretendedDevice(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        name, kwargs = function.__name__, kwargs or {}
        asked = function.__self__.__name__ if name == "__get__" else name
        if asked in ("device", "is_cpu") and is_away(args[0]):
            return OTHER if asked == "device" else False
        leaves = tree_leaves((args, kwargs))
        tensors = [leaf for leaf in leaves if isinstance(leaf, torch.Tensor)]
        devices = [leaf for leaf in leaves if isinstance(leaf, torch.device)]
        away = any(map(is_away, tensors))
        if name in ("to", "cpu"):
            away = name == "to" and (devices[0] == OTHER if devices else is_away(tensors[-1]))
            result = function(*args, **kwargs)
            result = result if away == is_away(args[0]) else result.to(torch.device("cpu"), copy=True)
        else:
            if name == "numpy" and away and not kwargs.get("force"):
                raise RuntimeError("numpy needs the CPU")
            if name in ("__getitem__", "__setitem__") and is_away(args[0]):  # Indices may stay behind.
                tensors = [args[0], *tree_leaves(args[2:])]
            strays = [t for t in tensors if isinstance(t, torch.Tensor) and t.ndim and not is_away(t)]
            if away and strays and not name.endswith(("copy_", "_as", "new_tensor", "__set__", "_type")):
                raise RuntimeError(f"{name} got tensors on two devices")
            away, result = devices[0] == OTHER if devices else away, function(*args, **kwargs)
        for leaf in tree_leaves(result):
            if away and isinstance(leaf, torch.Tensor):
                leaf.away = True
        return result


def other_device():
    return nullcontext() if HAS_GPU else PretendedDevice()


def moved(module):
    if not HAS_GPU:
        for tensor in (*module.parameters(), *module.buffers()):
            tensor.away = True
    return module.to(OTHER) if HAS_GPU else module


def mixture(n_channels, delay=0):
    sources = modulated_noise(3, 12000)
    gains = mixing_matrix(n_channels, 3)
    late = [
        torch.stack([s.roll(delay * c * (j - 1)) for j, s in enumerate(sources)]) for c in range(n_channels)
    ]
    return 0.05 * torch.stack([row @ own for row, own in zip(gains, late, strict=True)])


def test_a_tensor_left_behind_is_noticed():
    with other_device(), pytest.raises(RuntimeError, match="two devices"):
        torch.ones(2).to(OTHER).square()[:2] + torch.ones(2)


FEW = {"n_iter": 2, "n_loose_iter": 1}


@pytest.mark.parametrize(
    ("n_channels", "delay", "method", "options"),
    [
        (3, 1, "iva", {}),
        (3, 1, "directions", {}),
        (2, 0, "music", FEW),
        *((n_channels, delay, "fasst", FEW) for n_channels, delay in ((1, 0), (2, 0), (2, 3))),
        (2, 3, "fasst", FEW | {"representation": "erb", "n_bands": 32, "inject_noise": True}),
        *((2, 3, "fasst", FEW | {"sources": {"spectrum": name, "rank": 1}}) for name in SPECTRA),
    ],
)
def test_separating(n_channels, delay, method, options):
    audio = mixture(n_channels, delay)
    expected = arraysed.separate(audio, 24000, method, images=True, **options)
    with other_device():
        sources = arraysed.separate(audio.to(OTHER), 24000, method, images=True, **options)
        assert sources.device.type == OTHER.type and not sources.is_cpu
        assert relative_error(sources.cpu(), expected) < 0.02


@pytest.mark.parametrize(
    "front_end",
    [
        {},
        {"separator": {"name": "iva", "n_iter": 2, "prior": "neural"}},
        {"separator": {"name": "directions"}, "separator_n_fft": 2048, "mixture_share": 0.005},
        {"separator": {"name": "fasst", "split_mono": False, **FEW}},
    ],
)
def test_scoring(front_end):
    model, audio = detector(**front_end).requires_grad_(False), mixture(2, 1)[None]
    expected = model(audio, 16000)
    with other_device():
        assert (moved(model)(audio.to(OTHER), 16000).cpu() - expected).abs().max() < 0.01


def test_augmenting_and_counting():
    with other_device():
        log_mel = torch.zeros(1, 2, 8, 64).to(OTHER)
        changed = augmented(log_mel, AugmentSettings(gain_db=5, eq_db=6, eq_knots=10, shift_bands=3))
        assert 0 < changed.abs().max() <= 1.1
        metric, counts = OverlapF1(3).to(OTHER), torch.ones(1, 4, 3, dtype=torch.int8).to(OTHER)
        metric.update(0.9 * counts, counts)
        assert metric.compute()["all"] == 1


@pytest.mark.skipif(not HAS_GPU, reason="needs CUDA")
@pytest.mark.parametrize("regime", ["best", "iva_dnn_mixed"])
def test_a_model_trained_on_the_gpu_detects_on_the_cpu(regime, tiny_job, tmp_path):
    main(["train", f"regime={regime}", *tiny_job, "trainer.accelerator=gpu", f"run_dir={tmp_path}"])
    model = arraysed.load(tmp_path / "model.safetensors")
    on_cpu = model.frame_scores(mixture(4, 1), 24000).scores
    assert model.to(OTHER).frame_scores(mixture(4, 1), 24000).scores == pytest.approx(on_cpu, abs=0.01)


@pytest.mark.parametrize(("has_bfloat16", "expected"), [(True, "bf16-mixed"), (False, "32-true")])
def test_precision_is_mixed_only_where_the_cpu_has_it(has_bfloat16, expected, monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": has_bfloat16})
    assert make_trainer("", config("trainer.accelerator=cpu")["trainer"], [], []).precision == expected
