"""Scoring against sed_eval and sed_scores_eval in one run, and indexing a corpus of the paper's size."""

import argparse
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from timing import header, median_seconds, row, seconds

import arraysed
from arraysed import Event
from arraysed.corpora import dcase, folder
from arraysed.editions import EDITIONS
from arraysed.events import count_events
from arraysed.frame_scores import FrameScores
from arraysed.labels import FORMATS, EventList
from arraysed.scoring import Pair, ScoreSettings, Tally

warnings.simplefilter("ignore")
import sed_eval
from sed_scores_eval import intersection_based
from sed_scores_eval.base_modules.scores import create_score_dataframe

CLASSES = list(EDITIONS["dcase2020"].classes)
SECONDS = 60


def recording(rng: np.random.Generator) -> Pair:
    """Two tracks of events, and detections of four in five of them with a little jitter."""
    reference = []
    for classes in (CLASSES[:7], CLASSES[7:]):
        times = np.cumsum(rng.uniform([0.3, 1.5], [4, 5], (SECONDS, 2))).reshape(-1, 2).round(1)
        reference += [
            Event(on, off, str(rng.choice(classes))) for on, off in times.tolist() if off < SECONDS - 1
        ]
    shifts = rng.integers(-3, 4, (len(reference), 2)) / 10
    estimate = [
        Event(round(e.onset + early, 1), round(e.offset + late, 1), e.label)
        for e, (early, late) in zip(reference, shifts.tolist(), strict=True)
        if rng.random() < 0.8
    ]
    return Pair(reference, estimate)


def compare_events(hours: float, place: Path, with_peer: bool) -> None:
    """Both start from the same label files, one for each recording."""
    rng = np.random.default_rng(0)
    for number in range(round(hours * 3600 / SECONDS)):
        pair = recording(rng)
        for side, events in (("reference", pair.reference), ("estimate", pair.estimate)):
            (place / side).mkdir(parents=True, exist_ok=True)
            (place / side / f"{number}.txt").write_text(
                FORMATS["audacity"]([EventList("", SECONDS, 0, events)])
            )
    own = median_seconds({"": lambda: arraysed.score(place / "reference", place / "estimate")}, 3)[""]

    def peer() -> None:
        scorers = [sed_eval.sound_event.SegmentBasedMetrics(CLASSES, resolution) for resolution in (0.1, 1.0)]
        scorers.append(
            sed_eval.sound_event.EventBasedMetrics(CLASSES, t_collar=0.2, percentage_of_length=0.2)
        )
        for path in (place / "reference").iterdir():
            sides = [sed_eval.io.load_event_list(str(p)) for p in (path, place / "estimate" / path.name)]
            for scorer in scorers:
                scorer.evaluate(*sides)

    theirs = seconds(peer) if with_peer else None
    row(hours, own, *((theirs, theirs / own) if theirs else ("", "")))


def compare_psds(hours: float) -> str:
    rng, pairs = np.random.default_rng(0), []
    for _ in range(round(hours * 3600 / SECONDS)):
        pair = recording(rng)
        truth = count_events(pair.reference, CLASSES, 0, 10 * SECONDS)
        noise = np.apply_along_axis(np.convolve, 0, rng.standard_normal(truth.shape), np.hanning(9), "same")
        scores = (1 / (1 + np.exp(4 - 6 * truth - noise))).astype(np.float32)
        pairs.append(replace(pair, scores=FrameScores.on_grid(CLASSES, scores, 0.5, SECONDS)))
    arguments = (
        {
            str(i): create_score_dataframe(p.scores.scores, p.scores.edges, CLASSES)
            for i, p in enumerate(pairs)
        },
        {str(i): [(e.onset, e.offset, e.label) for e in p.reference] for i, p in enumerate(pairs)},
        {str(i): SECONDS for i in range(len(pairs))},
    )
    scenarios = (
        {"dtc_threshold": 0.7, "gtc_threshold": 0.7},
        {"dtc_threshold": 0.1, "gtc_threshold": 0.1, "cttc_threshold": 0.3, "alpha_ct": 0.5},
    )
    own = seconds(lambda: Tally(pairs, CLASSES, ScoreSettings()).figures())
    theirs = seconds(lambda: [intersection_based.psds(*arguments, **s, alpha_st=1) for s in scenarios])
    return f"PSDS on {hours:g} h: {own:.2f} s; sed_scores_eval {theirs:.1f} s, {theirs / own:.0f} times"


def time_indexing(root: Path, n_recordings: int = 600) -> str:
    """Files of the real size, with holes in place of most of their samples so that they take no disk."""
    rng = np.random.default_rng(0)
    (audio := root / "mic_dev").mkdir(parents=True)
    (labels := root / "metadata_dev").mkdir()
    soundfile.write(template := root / ".template.wav", np.zeros((SECONDS * 24000, 4), np.int16), 24000)
    header, size = template.read_bytes()[:44], template.stat().st_size
    for number in range(n_recordings):
        name = f"fold{number % 6 + 1}_room1_mix{number:03}_ov2"
        with (audio / f"{name}.wav").open("wb") as file:
            file.write(header)
            file.seek(size // 2)
            file.write(rng.bytes(8192))
            file.truncate(size)
        rows = [(f, CLASSES.index(e.label)) for e in recording(rng).reference for f in range(*e.frames)]
        (labels / f"{name}.csv").write_text("".join(f"{f},{c},{c // 7},-120,30\n" for f, c in sorted(rows)))
    calls = {
        "dcase2020": lambda: dcase.load(root, "dcase2020", "mic"),
        "folder": lambda: folder.load(root, labels="metadata_dev"),
    }
    times = (f"{time:.2f} s as data={name}" for name, time in median_seconds(calls, 3).items())
    return f"Indexing {n_recordings} files: {', '.join(times)}"


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    header("Hours", "arraysed (s)", "sed_eval (s)", "Ratio")
    with tempfile.TemporaryDirectory() as scratch:
        for hours in (1, 10, 100):
            compare_events(hours, Path(scratch, str(hours)), with_peer=hours <= 10)
        print(f"\n{compare_psds(10)}\n{time_indexing(Path(scratch, 'corpus'))}")


if __name__ == "__main__":
    main()
