"""Waveform to scores as an ONNX graph, for any length and one channel count."""

import copy
import json
import logging
import os
import sys
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from arraysed.detector import Detector
from arraysed.errors import InputError
from arraysed.files import written_whole
from arraysed.separation import IVA, DirectionMixture

CHECKS = ((3.33, 1), (9.0, 1), (2.0, 0))  # seconds, none as traced, and the first channel's gain
TOLERANCE = 0.01


def export_onnx(detector: Detector, path: Path, n_channels: int | None) -> str:
    """Write the graph if onnxruntime agrees with torch on it, and say how closely."""
    if missing := [name for name in ("onnx", "onnxscript", "onnxruntime") if not find_spec(name)]:
        raise InputError(f"ONNX export needs more packages: pip install {' '.join(missing)}")
    if n_channels is None:
        n_channels = max(sorted(detector.validation_f1), key=detector.validation_f1.__getitem__)
    if n_channels not in detector.thresholds:
        raise InputError(
            f"this model is tuned for 1 to {max(detector.thresholds)} channels, not {n_channels}"
        )

    if not isinstance(detector.front_end.separator, IVA | DirectionMixture):
        raise InputError("ONNX export covers models with the separators iva and directions, and no others")

    if n_channels > 1:
        print("Tracing every step of the separator for ONNX; this can take a minute or two", file=sys.stderr)
    program = _trace(detector, n_channels)
    described = {
        "classes": detector.classes,
        "sample_rate": detector.sample_rate,
        "threshold": detector.thresholds[n_channels],
    }
    program.model.metadata_props.update({name: json.dumps(value) for name, value in described.items()})
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, which hold the exporting machine's paths
    with written_whole(path) as staged:
        program.save(staged, external_data=False)
        difference = _largest_difference(detector, staged, n_channels)
        if not difference <= TOLERANCE:
            raise InputError(
                f"the ONNX graph's scores differ from torch's by {difference:.3f}, so it was not kept"
            )
    return f"{n_channels} channels; in onnxruntime its scores are within {difference:.1e} of torch's"


class _OnnxBlstm(nn.Module):
    """A batch-first bidirectional LSTM as ONNX's own operator. Torch's exporter would fix its length."""

    def __init__(self, lstm: nn.LSTM) -> None:
        super().__init__()
        self.hidden = lstm.hidden_size

        def both_ways(name: str) -> Tensor:
            # From torch's gates (input, forget, cell, output) to ONNX's (input, output, forget, cell).
            pair = torch.stack([getattr(lstm, name), getattr(lstm, f"{name}_reverse")])
            return pair.unflatten(1, (4, -1))[:, [0, 3, 1, 2]].flatten(1, 2)

        self.layers = nn.ModuleList()
        for n in range(lstm.num_layers):
            bias = torch.cat([both_ways(f"bias_ih_l{n}"), both_ways(f"bias_hh_l{n}")], 1)
            self.layers.append(
                nn.ParameterList([both_ways(f"weight_ih_l{n}"), both_ways(f"weight_hh_l{n}"), bias])
            )

    def forward(self, x: Tensor) -> tuple[Tensor, None]:
        x = x.transpose(0, 1)  # (frame, batch, feature)
        attributes: dict[str, Any] = {"hidden_size": self.hidden, "direction": "bidirectional"}
        for layer in self.layers:
            shape = (x.shape[0], 2, x.shape[1], self.hidden)
            states = torch.onnx.ops.symbolic(
                "LSTM", (x, *layer.parameters()), attributes, dtype=x.dtype, shape=shape
            )
            x = torch.cat(states.unbind(1), 2)
        return x.transpose(0, 1), None


def _trace(detector: Detector, n_channels: int) -> torch.onnx.ONNXProgram:
    from onnxscript import optimizer

    traced = copy.deepcopy(detector)
    for name, module in list(traced.named_modules()):
        if isinstance(module, nn.LSTM):
            traced.set_submodule(name, _OnnxBlstm(module))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            traced.eval().requires_grad_(False),
            (_test_signal(n_channels, 5 * detector.sample_rate),),
            input_names=["audio"],
            output_names=["scores"],
            dynamic_shapes=({2: "sample"},),
            verbose=False,
            optimize=False,  # Its rewrites take 1e-8 for zero, and so drop the floor under the logarithm.
        )
    assert program is not None
    optimizer.fold_constants(program.model)
    optimizer.remove_unused_nodes(program.model)
    return program


def _largest_difference(detector: Detector, path: Path, n_channels: int) -> float:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    differences = []
    for seconds, gain in CHECKS:
        audio = _test_signal(n_channels, round(seconds * detector.sample_rate))
        audio[:, 0] *= gain
        [scores] = session.run(None, {"audio": audio.numpy()})
        differences.append((torch.from_numpy(scores) - detector(audio)).abs().max())
    return torch.stack(differences).max().item()


def _test_signal(n_channels: int, n_samples: int) -> Tensor:
    """(1, channel, sample): a mixture of tones and noises that swell and fade, each at its own pace."""
    generator = torch.Generator().manual_seed(0)
    swell = 1.1 + torch.sin(torch.arange(1, n_channels + 1)[:, None] * torch.arange(n_samples) / 5000)
    sources = swell * torch.randn(n_channels, n_samples, generator=generator)
    sources += 30 * torch.sin(torch.linspace(0.1, 0.3, n_channels)[:, None] * torch.arange(n_samples)) * swell
    return (0.003 * (0.5 + torch.eye(n_channels)) @ sources)[None]
