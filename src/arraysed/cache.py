"""The cache folder: entries that are built once and checked before use, and ways to see and clear them."""

import json
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from arraysed.errors import InputError
from arraysed.files import flush, held_lock, remove, visible_files, write_json

KINDS = ("features", "priors", "scenes", "clips", "decoded", "checked")
ENTRY_NAME = re.compile(r"\.?[0-9a-f]{20}\b|[0-9a-f]{20}_")  # a digest; hidden for locks, seals and stages
USERS = ".users"


def built_once(path: Path, build: Callable[[Path], object]) -> Path:
    """Have `build` write a file or folder, unless it is there and unchanged. Other processes wait for it."""
    seal, staged = path.with_name(f".{path.name}.seal"), path.with_name(f".{path.name}")
    with held_lock(path, f"builds {path.parent.name}/{path.name}"):
        if path.exists() and not seal.exists():  # Seals are written first, so this is whole but older.
            _seal(path, seal)
        if not _matches(path, seal):
            remove(staged)  # what a killed process left
            try:
                build(staged)
                flush(staged)
                _seal(staged, seal)
                remove(path)
                staged.rename(path)
            finally:
                remove(staged)
    return path


def _seal(path: Path, seal: Path) -> None:
    files = visible_files(path) if path.is_dir() else [path]
    write_json(seal, {file.relative_to(path).as_posix(): _stamp(file) for file in files})


def _stamp(file: Path) -> list[int]:
    return [(status := file.stat()).st_size, status.st_mtime_ns]


def _matches(path: Path, seal: Path) -> bool:
    try:
        return all(_stamp(path / name) == stamp for name, stamp in json.loads(seal.read_bytes()).items())
    except (OSError, ValueError):
        return False


@contextmanager
def in_use(root: Path) -> Iterator[None]:
    """Keeps `clear` away. The system ends the claim if the process dies."""
    with FileLock(claim := root / USERS / uuid.uuid4().hex):
        try:
            yield
        finally:
            claim.unlink(missing_ok=True)


def entries(root: Path, kind: str) -> list[Path]:
    """Only what has a name of ours, in case `root` is not a cache at all."""
    return sorted(path for path in (root / kind).glob("*") if ENTRY_NAME.match(path.name))


def size_of(path: Path) -> int:
    return sum(
        file.lstat().st_size for file in (path.rglob("*") if path.is_dir() else [path]) if file.is_file()
    )


def clear(root: Path, kinds: Sequence[str]) -> None:
    for claim in (root / USERS).glob("*"):
        try:
            with FileLock(claim, blocking=False):
                claim.unlink(missing_ok=True)
        except Timeout:
            raise InputError(f"a running job uses {root}, so nothing was cleared") from None
    for path in (path for kind in kinds for path in entries(root, kind)):
        remove(path)
