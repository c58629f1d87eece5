"""Simulating `data=scenes` from given impulse responses, on one core, with reading and writing.

The responses are decaying noise of 34 positions in each of three rooms, and the clips are the demo's.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from inputs import RATE, job_config, simulate
from timing import header, row, seconds, use_one_core

from arraysed.cli.memory import keep_freed_memory
from arraysed.training.loading import load_corpus

CASES = [(4, 1.0, 120), (1, 1.0, 40), (8, 1.0, 40), (4, 3.0, 40)]  # channels, response seconds, recordings


def write_responses(root: Path, n_channels: int, length: float) -> None:
    rng, time = np.random.default_rng(0), np.arange(round(length * RATE))[:, None] / RATE
    for room, position in np.ndindex(3, 34):
        response = 0.05 * rng.standard_normal((len(time), n_channels)) * 10 ** (-3 * time / length)
        response[rng.integers(0, 8, n_channels), range(n_channels)] = 0.9
        (root / str(room)).mkdir(parents=True, exist_ok=True)
        soundfile.write(root / str(room) / f"{position}.wav", response, RATE, "FLOAT")


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    use_one_core()
    keep_freed_memory()  # as the command does
    header("Channels", "Responses (s)", "Minutes made", "Seconds", "Times real time")
    with tempfile.TemporaryDirectory() as scratch:
        simulate(Path(scratch, "unused"), 1, 1, 1)
        [clips] = Path(scratch, "clips", "clips").glob("[!.]*")
        for index, (n_channels, length, n_recordings) in enumerate(CASES):
            write_responses(rirs := Path(scratch, f"rirs{index}"), n_channels, length)
            sizes = f"data.recordings={{train:{n_recordings - 20},val:10,test:10}}"
            data = job_config("data=scenes", f"data.events={clips}", f"data.rirs={rirs}", sizes)["data"]
            time = seconds(partial(load_corpus, data | {"out": f"{scratch}/corpus{index}"}))
            made = n_recordings * data["duration"]
            row(n_channels, length, made / 60, time, made / time)


if __name__ == "__main__":
    main()
