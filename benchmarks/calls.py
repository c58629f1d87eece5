"""The Python calls and the ONNX graph, warm and on every core, in times real time."""

import argparse
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnxruntime
import torch
from inputs import RATE, REGIMES, mixture, untrained_detector
from timing import header, median_seconds, row, seconds

import arraysed
from arraysed.export.onnx import export_onnx

SHAPES = [(1, 1), (1, 60), (2, 1), (2, 60), (4, 1), (4, 60), (8, 1), (8, 60)]  # channels, seconds
BATCHES = [(1, 1), (1, 7.5), (8, 7.5), (64, 7.5)]  # items of 4 channels, seconds


def speed(call: Callable[[], object], audio: torch.Tensor) -> float:
    length = audio[..., 0, :].numel() / RATE
    return length / median_seconds({"": call}, 5 if length < 10 else 1)[""]


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    detectors = {regime: untrained_detector(regime) for regime in REGIMES}
    calls = {f"detect, {regime}": detector.detect for regime, detector in detectors.items()}
    calls |= {f"separate, {m}": partial(arraysed.separate, method=m) for m in ("iva", "directions")}
    header("Call", *(f"{n_channels} ch, {length} s" for n_channels, length in SHAPES))
    recordings = [mixture(*shape) for shape in SHAPES]
    for name, call in calls.items():
        row(name, *(speed(partial(call, audio, RATE), audio) for audio in recordings))

    header("4 channels", *(f"{n_items} of {length} s" for n_items, length in BATCHES), "Export (s)")
    batches = [torch.stack([mixture(4, length, seed) for seed in range(n)]) for n, length in BATCHES]
    for regime, detector in detectors.items():
        row(f"detector(batch), {regime}", *(speed(partial(detector, batch), batch) for batch in batches), "")
    with tempfile.TemporaryDirectory() as scratch:
        for regime in REGIMES[:2]:
            export = seconds(partial(export_onnx, detectors[regime], path := Path(scratch, "model.onnx"), 4))
            run = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"]).run
            speeds = [speed(partial(run, None, {"audio": batch.numpy()}), batch) for batch in batches[:2]]
            row(f"ONNX, {regime}", *speeds, "", "", export)


if __name__ == "__main__":
    main()
