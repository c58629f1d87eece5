"""One process for each device of a job.

Lightning's own launchers do not suit a sweep. One runs the whole command again for each rank, and the other
starts new processes for each of fit, validate and test.
"""

import json
import multiprocessing
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
from lightning import Trainer
from torch import distributed

from arraysed.errors import InputError
from arraysed.files import write_json, write_text
from arraysed.training.trainer import quieten_lightning

PATIENCE = timedelta(hours=2)  # The others wait while the first rank works out the final scores.


def on_every_rank(trainer: Trainer, work: Callable[[], Any]) -> Any:
    """What `work` returns on rank 0, as plain values. It makes a trainer of its own, like this one."""
    if (n_ranks := trainer.world_size) == 1:
        return work()
    backend = "nccl" if trainer.strategy.root_device.type == "cuda" else "gloo"
    threads = max(1, torch.get_num_threads() // n_ranks)
    with tempfile.TemporaryDirectory() as scratch:
        # Pickled here, as torch would make the ranks share one copy of the weights.
        Path(scratch, "work").write_bytes(pickle.dumps(work))
        try:
            _spawn(n_ranks, Path(scratch), n_ranks, backend, threads)
        except (torch.multiprocessing.ProcessRaisedException, torch.multiprocessing.ProcessExitedException):
            if (cause := Path(scratch, "error")).exists():
                raise InputError(cause.read_text(encoding="utf-8")) from None
            raise
        return json.loads(Path(scratch, "result").read_bytes())


def _spawn(n_ranks: int, *arguments: Any) -> None:
    """No rank outlives this, or it would write on in a folder whose lock is free."""
    if multiprocessing.get_start_method(allow_none=True) == "loky":  # joblib's, which the ranks do not know
        multiprocessing.set_start_method("spawn", force=True)
    ranks = torch.multiprocessing.spawn(_run_rank, arguments, n_ranks, join=False)
    try:
        while not ranks.join():
            pass
    finally:
        for process in ranks.processes:
            process.kill()
            process.join()


def _run_rank(rank: int, scratch: Path, n_ranks: int, backend: str, threads: int) -> None:
    os.environ["LOCAL_RANK"] = str(rank)  # Lightning then starts no processes of its own.
    os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    torch.set_num_threads(threads)
    quieten_lightning()
    distributed.init_process_group(
        backend, (scratch / "store").as_uri(), PATIENCE, rank=rank, world_size=n_ranks
    )
    try:
        result = pickle.loads((scratch / "work").read_bytes())()
    except (InputError, OSError) as error:
        write_text(scratch / "error", str(error))
        raise
    if rank == 0:
        write_json(scratch / "result", result)
    distributed.destroy_process_group()
