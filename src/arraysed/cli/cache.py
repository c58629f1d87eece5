"""`arraysed cache`"""

import os
from pathlib import Path

from arraysed import cache
from arraysed.errors import InputError
from arraysed.files import existing_folder
from arraysed.text_tables import aligned


def run(folder: Path | None, clear: list[str] | None) -> None:
    root = existing_folder(folder or os.environ.get("ARRAYSED_CACHE", "outputs/cache"), "cache")
    if clear is not None:
        if unknown := [kind for kind in clear if kind not in cache.KINDS]:
            raise InputError(f"the cache has no {unknown[0]!r}; choose from {', '.join(cache.KINDS)}")
        cache.clear(root, clear or cache.KINDS)
    rows = [[str(root), "entries", "MB"]]
    for kind in cache.KINDS:
        paths = cache.entries(root, kind)
        n_entries = sum(not path.name.startswith(".") for path in paths)
        rows.append([kind, str(n_entries), f"{sum(map(cache.size_of, paths)) / 1e6:.1f}"])
    print(aligned(rows))
