"""How the benchmarks measure and print."""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from threadpoolctl import threadpool_limits

ARRAYSED = [sys.executable, "-m", "arraysed"]
# A child's peak memory counts its parent's, so a small process stands between.
WATCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def use_one_core() -> None:
    threadpool_limits(1)
    torch.set_num_threads(1)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start


def median_seconds(calls: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """The calls take turns, so that a busy moment hits them alike. One more round warms them up."""
    times = [{name: seconds(call) for name, call in calls.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(own[name] for own in times[1:]) for name in calls}


def whole_process(*command: object, **variables: str) -> tuple[float, float]:
    """Seconds, and peak resident memory in MiB (on Linux)."""
    watched = [sys.executable, "-c", WATCHER, *map(str, command)]
    printed = subprocess.run(watched, env=os.environ | variables, stdout=subprocess.PIPE, check=True).stdout
    elapsed, kibibytes = map(float, printed.split())
    return elapsed, kibibytes / 1024


def peak_memory(process: int | str = "self") -> float:
    """In MiB, of a process on Linux; zero once it has ended."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def header(*names: object) -> None:
    """Starts a Markdown table."""
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    """Floats get three figures."""
    shown = (f"{float(f'{cell:.3g}'):g}" if isinstance(cell, float) else cell for cell in cells)
    print("|", " | ".join(map(str, shown)), "|", flush=True)
