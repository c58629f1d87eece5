"""Memory management that suits our own process. As a library, arraysed leaves its host's alone."""

import atexit
import ctypes
import gc
import os
import platform

# With mallopt's numbers. Tensors up to 32 MiB come from the heap, which shrinks late and grows in big steps.
MALLOC = {"MMAP_THRESHOLD": (-3, 32 << 20), "TRIM_THRESHOLD": (-1, 256 << 20), "TOP_PAD": (-2, 64 << 20)}


def keep_freed_memory() -> None:
    """Otherwise glibc hands each large tensor back to the system, and every page of the next one faults."""
    if platform.libc_ver()[0] == "glibc":
        for name, (number, size) in MALLOC.items():
            if (variable := f"MALLOC_{name}_") not in os.environ:
                ctypes.CDLL(None).mallopt(number, size)
                os.environ[variable] = str(size)  # for the processes of launchers and ranks


def collect_garbage_rarely() -> None:
    """Torch's many objects are never garbage, but would be searched again and again, and at exit."""
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
