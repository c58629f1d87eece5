"""The commands as whole processes, on files at 24 kHz."""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from inputs import REGIMES, untrained_detector, write_mixture
from timing import ARRAYSED, header, row, whole_process

from arraysed import bundle


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--longest", type=int, default=3600, help="seconds")
    longest = parser.parse_args().longest
    with tempfile.TemporaryDirectory() as scratch:
        audio, detect = Path(scratch, "audio.wav"), {}
        for regime in REGIMES:
            bundle.save(untrained_detector(regime), model := Path(scratch, f"{regime}.safetensors"))
            detect[f"detect, {regime}"] = [*ARRAYSED, "detect", model, audio]
        separate = {
            f"separate, {method}": [*ARRAYSED, "separate", audio, "-o", scratch, "--method", method]
            for method in ("iva", "directions", "fasst", "music")
        }

        write_mixture(audio, 4, 10)
        short = {"import torch": [sys.executable, "-c", "import torch"], "--help": [*ARRAYSED, "--help"]}
        short |= detect | dict(list(separate.items())[:2])
        rounds = [{name: whole_process(*command)[0] for name, command in short.items()} for _ in range(5)]
        times = {name: statistics.median(own[name] for own in rounds) for name in short}
        cold, _ = whole_process(*detect["detect, iva_4ch"], NUMBA_CACHE_DIR=f"{scratch}/kernels")
        header("4 channels, 10 s", "Seconds", "Against import torch")
        for name, time in (times | {"detect, iva_4ch, compiling its kernels": cold}).items():
            row(name, time, time / times["import torch"])

        header("Command", "Channels", "Audio (s)", "Seconds", "Times real time", "Peak memory (MiB)")
        for n_channels, length, names in [
            (4, longest // 6, [*detect, "separate, iva", "separate, directions"]),
            (4, longest, [*detect, "separate, iva"]),
            (1, longest, ["detect, best"]),
            (8, longest // 12, ["detect, best", "detect, iva_4ch", "separate, iva", "separate, directions"]),
            (2, longest // 60, ["separate, fasst", "separate, music"]),
        ]:
            write_mixture(audio, n_channels, length)
            for name in names:
                time, memory = whole_process(*(detect | separate)[name])
                row(name, n_channels, length, time, length / time, round(memory))


if __name__ == "__main__":
    main()
