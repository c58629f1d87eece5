"""Any folder of audio, with labels beside each file or in tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from arraysed.audio import audio_files
from arraysed.corpora import dcase
from arraysed.corpora.copies import copies_across_splits, find_copies
from arraysed.corpora.corpus import SPLITS, Corpus, describe_recording, labels_of
from arraysed.corpora.folder_splits import DRAWN, drawn_splits, located, stated_splits
from arraysed.corpora.splits import split_of_folder
from arraysed.editions import EDITIONS, named_classes
from arraysed.errors import InputError, Problems
from arraysed.files import existing_folder
from arraysed.labels.collection import assign_labels, collect_labels
from arraysed.labels.event_list import Listed
from arraysed.names import NameIndex, some_of


def load(
    root: str | Path,
    labels: str | None = None,
    classes: str | Sequence[str] | None = None,
    unlabelled: str = "refuse",
    splits: str | None = None,
    seed: int = 0,
    allow_copies: bool = False,
    problems: Problems | None = None,
) -> Corpus:
    """`conf/data/folder.yaml` describes the arguments. Test labels add no class."""
    problems = problems or Problems()
    folder = existing_folder(root, "data.root")
    if unlabelled not in ("refuse", "skip", "no_events"):
        raise InputError(f"data.unlabelled must be refuse, skip or no_events, not {unlabelled!r}")
    if not (labels or splits) and (preset := dcase.preset_for(folder)):
        raise InputError(f"{folder} holds {EDITIONS[preset[0]].title} files: use data={preset[0]}")
    paths = {path.relative_to(folder).as_posix(): path for path in audio_files(folder)}
    if not paths:
        raise InputError(f"data.root: {folder} holds no audio files")

    notes: list[str] = []
    place = located(labels, folder) if labels else folder
    listed = _labels(paths, place, named_classes(classes), unlabelled, problems, notes)
    recordings = []
    for name, own in listed.items():
        with problems.caught():
            room = own.room or name.rpartition("/")[0]
            recordings.append(describe_recording(paths[name], folder, room, own.events, problems))

    stated = {} if splits == DRAWN else stated_splits(listed, folder, splits, problems, notes)
    if stated:
        recordings = [recording for recording in recordings if recording.name in stated]
    copies = [] if allow_copies else find_copies(recordings)
    drawn = drawn_splits(recordings, stated, copies, folder, seed, notes)
    split_of = stated | drawn
    parts = {split: [r for r in recordings if split_of[r.name] == split] for split in SPLITS}
    for fault in copies_across_splits(copies, parts):
        problems.add(fault)
    origins = {split: f"the {split} subfolder or rows of {folder}" for split in SPLITS}
    if drawn:
        origins |= {
            s: f"{folder}, since too few share a class to hold one out"
            for s in SPLITS
            if s not in stated.values()
        }
    return Corpus(
        tuple(labels_of(parts["train"] + parts["val"])), parts, origins, notes, bool(drawn or splits)
    )


def _labels(
    paths: Mapping[str, Path],
    place: Path,
    classes: Sequence[str] | None,
    unlabelled: str,
    problems: Problems,
    notes: list[str],
) -> dict[str, Listed]:
    """Of each recording that is to be used, by its name."""
    known = NameIndex(paths)
    found = list(collect_labels(place, classes, known, problems, lenient=True))
    assigned, strays = assign_labels(found, known, problems)
    for stray in strays:
        if stray.listed:
            problems.add(f"{stray.source} has labels for {stray.name}, but there is no such audio")

    lacking = [name for name in paths if name not in assigned]
    if unlabelled == "refuse" and all(stray.listed for stray in strays):  # An unreadable table may hold them.
        unread = f" (not read as labels: {problems.passed_over[0]})" if problems.passed_over else ""
        for name in lacking:
            problems.add(
                f"{paths[name]} has no labels{unread}; give it an empty file or row, "
                "or set unlabelled to skip or no_events"
            )
    elif lacking and unlabelled != "refuse":
        outcome = "left out" if unlabelled == "skip" else "without events"
        notes.append(f"Without labels, so {outcome}: {some_of(lacking)}")
        if unlabelled == "no_events":
            for cause in problems.passed_over:
                problems.add(
                    f"{cause}; if it holds no labels, name the files that do with the labels setting"
                )
    for name, labels in assigned.items():  # Labels in train.tsv or in train/ are those of training.
        if labels.listed and not labels.listed.split and not split_of_folder(name) and place.is_dir():
            source = labels.source.relative_to(place)
            is_table = labels.name.rpartition("/")[2] != source.stem
            labels.listed.split = (
                split_of_folder(f"{source.with_suffix('')}/-" if is_table else str(source)) or ""
            )
    listed = {name: (assigned[name].listed if name in assigned else None) or Listed() for name in paths}
    return {name: own for name, own in listed.items() if name in assigned or unlabelled != "skip"}
