"""Finding files, and writing them whole or not at all."""

import errno
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from arraysed.errors import InputError


def existing_folder(path: str | Path, role: str) -> Path:
    folder = Path(str(path)).expanduser()
    if not folder.is_dir():
        raise InputError(f"{role}: no such folder: {folder}")
    return folder


def visible_files(folder: Path) -> list[Path]:
    """Every file under a folder and its linked folders, sorted, without hidden ones."""
    files = []
    for parent, subfolders, names in os.walk(folder, followlinks=True):
        above = {
            path.resolve() for path in (Path(parent), *Path(parent).parents)
        }  # A link to one would loop.
        visible = (name for name in subfolders if not name.startswith(".") and name != "__MACOSX")
        subfolders[:] = [name for name in visible if Path(parent, name).resolve() not in above]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)


@contextmanager
def written_whole(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yield a hidden path to write a file or folder at. It becomes `path` if nothing fails.

    If `durable`, it is on the disk first, so that a power cut cannot leave an empty file in its place.
    """
    if path.is_fifo() or path.is_char_device():  # such as /dev/stdout, which must not be replaced
        yield path
        return
    path = path.resolve()  # through a link, not over it
    path.parent.mkdir(parents=True, exist_ok=True)
    staged = path.with_name(f".{uuid.uuid4().hex[:12]}{path.suffix}")
    try:
        yield staged
        if durable:
            flush(staged)
        staged.replace(path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        remove(staged)


def flush(path: Path) -> None:
    for file in visible_files(path) if path.is_dir() else [path]:
        with file.open("ab") as opened:
            os.fsync(opened)


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def lock_beside(path: Path) -> FileLock:
    return FileLock(path.with_name(f".{path.name}.lock"))


@contextmanager
def held_lock(path: Path, activity: str) -> Iterator[None]:
    """`lock_beside`, with a line if there is a wait."""
    lock = lock_beside(path)
    try:
        held = lock.acquire(timeout=2)
    except Timeout:
        print(f"Waiting for another process, which {activity}", flush=True)
        held = lock.acquire()
    with held:
        yield


def write_text(path: Path, text: str) -> None:
    with written_whole(path) as staged:
        staged.write_text(text, encoding="utf-8", errors="surrogateescape", newline="")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=1, allow_nan=False) + "\n")


def file_identity(path: Path) -> tuple[str, int, int, int]:
    """Changes whenever the file does, even if a copy keeps its size and modification time."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def digest(*content: Any) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:20]
