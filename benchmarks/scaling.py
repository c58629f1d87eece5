"""An epoch's time and a job's peak memory, from one hour of 4-channel audio to ten.

An epoch here is one pass over the training split, and its validation. The longer corpus holds links to the
first hour, which the cache takes for files of their own. Each job starts with an empty cache.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from inputs import simulate
from timing import ARRAYSED, header, peak_memory, row

BATCHES_AN_HOUR = 20


def measure(corpus: Path, hours: int, folder: Path) -> tuple[float, float]:
    """The seconds between two checkpoints, and peak resident memory in MiB (on Linux)."""
    n_batches = BATCHES_AN_HOUR * hours
    lengths = [f"loader.updates_per_epoch={n_batches}", f"trainer.max_steps={2 * n_batches}"]
    places = [f"data.root={corpus}", f"run_dir={folder}", f"cache_dir={folder / 'cache'}"]
    quiet = ["wandb.mode=disabled", "trainer.enable_progress_bar=false"]
    command = [*ARRAYSED, "train", "regime=iva_4ch", "data=folder", "crnn=cpu", *lengths, *places, *quiet]
    job, last, saves = subprocess.Popen(command, stdout=sys.stderr), folder / "checkpoints/last.ckpt", set()
    memory = 0.0
    while job.poll() is None:
        saves |= {last.stat().st_mtime} if last.exists() else set()
        memory = max(memory, peak_memory(job.pid))
        time.sleep(0.1)
    if job.returncode:
        sys.exit(f"failed: {command}")
    shutil.rmtree(folder)
    return max(saves) - min(saves), memory


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, nargs="+", default=[1, 10])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        hour = simulate(Path(scratch, "hour"), 60, 40, 10)  # split as the paper's corpus is
        header("Hours", "Epoch (s)", "Peak memory (MiB)")
        for hours in arguments.hours:
            corpus = Path(scratch, f"corpus{hours}")
            for split in ("train", "val", "test"):
                for copy in range(hours):
                    shutil.copytree(hour / split, corpus / split / f"copy{copy}", copy_function=os.link)
            seconds, memory = measure(corpus, hours, Path(scratch, "job"))
            row(hours, seconds, round(memory))


if __name__ == "__main__":
    main()
