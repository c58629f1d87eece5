"""The splits of `data=folder`: those that the user states, and those that are drawn."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from arraysed.corpora.splits import hold_out, read_splits, split_called, split_of_folder
from arraysed.errors import InputError, Problems
from arraysed.events import Recording
from arraysed.labels.collection import label_files
from arraysed.labels.event_list import Listed
from arraysed.labels.layout import is_split_table
from arraysed.names import NameIndex, some_of

DRAWN = "random"


def located(path: str, folder: Path) -> Path:
    """A path is looked for in the data set first."""
    given = Path(str(path)).expanduser()
    return folder / given if (folder / given).exists() else given


def stated_splits(
    listed: Mapping[str, Listed], folder: Path, table: str | None, problems: Problems, notes: list[str]
) -> dict[str, str]:
    """From a table of splits, or else from subfolders and columns. Empty if there are none."""
    known = NameIndex(listed)
    if table:
        saved = {known.find(name): split for name, split in read_splits(located(table, folder)).items()}
        if not (stated := {name: split for name, split in saved.items() if name}):
            raise InputError(f"{table} lists none of the recordings in {folder}")
        if lacking := [name for name in listed if name not in stated]:
            notes.append(f"Left out, since {table} does not list them: {some_of(lacking)}")
        return stated

    said = [(name, split_of_folder(name)) for name in listed]
    for name, own in listed.items():
        if own.split and not split_called(own.split):
            problems.add(f"the split of {name} must be train, val or test, not {own.split!r}")
        said.append((name, split_called(own.split)))
    for path in (path for path in label_files(folder) if path.parent == folder and is_split_table(path)):
        with problems.caught():
            said += [(known.find(name) or "", split) for name, split in read_splits(path).items()]
    stated = {}
    for name, split in said:
        if name and split and (first := stated.setdefault(name, split)) != split:
            problems.add(f"{name} is in both the {first} and the {split} split")
    for name in (name for name in listed if stated and name not in stated):
        problems.add(f"{folder / name} is in no split, but others are; place it, or set splits to {DRAWN}")
    return stated


def drawn_splits(
    recordings: Sequence[Recording],
    stated: Mapping[str, str],
    copies: Sequence[Sequence[Recording]],
    folder: Path,
    seed: int,
    notes: list[str],
) -> dict[str, str]:
    """All three splits if none is stated, or validation if only it is missing. Copies stay together."""
    has_val = "val" in stated.values() or any(
        split_called(p.name) == "val" for p in folder.iterdir() if p.is_dir()
    )
    if stated and (has_val or "train" not in stated.values()):
        return {}
    pool = {r.name: [r] for r in recordings if stated.get(r.name, "train") == "train"}
    for group in copies:
        members = [pool.pop(r.name)[0] for r in group if r.name in pool]
        pool |= {members[0].name: members} if members else {}
    what = "Validation was drawn from training" if stated else "The splits were drawn"
    notes.append(f"{what} by recording, with seed {seed}")
    return hold_out(list(pool.values()), ["val"] if stated else ["test", "val"], seed)
