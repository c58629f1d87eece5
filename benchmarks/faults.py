"""Kill a small sweep at seeded moments, continue it, and compare its results.csv with an unharmed one's.

    python benchmarks/faults.py [--moments 20] [--kills-per-sweep 1]

A moment is the first sign, on the disk, that the sweep has come so far in one of four phases. SIGKILL then
goes to the sweep and all its children. Every sweep starts with an empty cache.
"""

import argparse
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from inputs import simulate
from timing import ARRAYSED

SWEEP = [
    *("-m", "regime=iva_dnn_mixed,best", "data=folder", "crnn=cpu", "separator.n_iter=2"),
    *("trainer.accelerator=cpu", "trainer.max_steps=12", "loader.updates_per_epoch=3", "loader.batch_size=4"),
    "neural_prior={hidden:4,training:{max_steps:6,updates_per_epoch:2,val_remixes:4,remix_seconds:1}}",
    "wandb.mode=offline",
]
# For each phase: the files that show it, how many of them to wait for at most, and the longest further wait.
PHASES = {
    "caching": (["cache/features/*/*/*.npy"], 60, 0),
    "training": (["cache/priors/.*/last.ckpt", "run/*/checkpoints/last.ckpt"], 2, 0.3),
    "saving": (["cache/priors/.*/.*.ckpt", "run/*/checkpoints/.*.ckpt", "run/*/.*.safetensors"], 20, 0),
    "reporting": (["run/results.csv"], 1, 1.0),
}


def start(corpus: Path, folder: Path) -> subprocess.Popen:
    places = [f"data.root={corpus}", f"run_dir={folder / 'run'}", f"cache_dir={folder / 'cache'}"]
    with (folder / "log.txt").open("a") as log:
        command = [*ARRAYSED, "train", *SWEEP, *places]
        return subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)


def finish(corpus: Path, folder: Path) -> bytes:
    if start(corpus, folder).wait():
        sys.exit((folder / "log.txt").read_text())
    return (folder / "run" / "results.csv").read_bytes()


def kill_in(phase: str, share: float, corpus: Path, folder: Path) -> bool:
    """`share`, from 0 to 1, says how late in the phase. False if the sweep ended first."""
    patterns, most, wait = PHASES[phase]

    def signs() -> set[Path]:
        return {path for pattern in patterns for path in folder.glob(pattern)}

    earlier, seen, sweep = signs(), set(), start(corpus, folder)
    while len(seen) <= int(share * most):
        if sweep.poll() is not None:
            return False
        time.sleep(0.0005)
        seen |= signs() - earlier
    time.sleep(wait * (share * most % 1))
    os.killpg(sweep.pid, signal.SIGKILL)
    return sweep.wait() == -signal.SIGKILL


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moments", type=int, default=20)
    parser.add_argument("--kills-per-sweep", type=int, default=1, choices=[1, 4])
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, chained = random.Random(arguments.seed), arguments.kills_per_sweep
    # Kills in one sweep come early in their phases, so that each leaves some of the next.
    moments = [([*PHASES][index % 4], rng.random() / chained) for index in range(arguments.moments)]
    n_good = 0
    with tempfile.TemporaryDirectory() as scratch:
        corpus = simulate(Path(scratch, "corpus"), 7.5, 4, 2)
        expected = finish(corpus, Path(tempfile.mkdtemp(dir=scratch)))
        for first in range(0, len(moments), chained):
            own, folder = moments[first : first + chained], Path(tempfile.mkdtemp(dir=scratch))
            killed = [kill_in(phase, share, corpus, folder) for phase, share in own]
            n_cut = sum(not path.name.endswith((".lock", ".seal", "_id")) for path in _staged(folder))
            is_same = finish(corpus, folder) == expected
            n_good += sum(killed) * is_same
            resumed = (folder / "log.txt").read_text().count("Resuming")
            print(
                ", ".join(
                    f"{p} {s:.2f}{'' if k else ' (MISSED)'}" for (p, s), k in zip(own, killed, strict=True)
                ),
                f"| {n_cut} files cut short, {resumed} fits resumed |",
                "same results" if is_same else "OTHER RESULTS",
                flush=True,
            )
    print(f"{n_good} of {len(moments)} kills left the same results.csv")
    sys.exit(n_good < len(moments))


def _staged(folder: Path) -> list[Path]:
    return [path for path in folder.rglob(".*") if path.is_file()]


if __name__ == "__main__":
    main()
