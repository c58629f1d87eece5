"""From a `data` config to a corpus whose every file can be read."""

import inspect
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import soundfile
from hydra.utils import get_method

from arraysed.audio import audio_info, stream_audio
from arraysed.cache import built_once
from arraysed.corpora import Corpus
from arraysed.corpora.inspection import look_alikes
from arraysed.errors import InputError
from arraysed.events import Recording
from arraysed.files import digest, file_identity, write_text
from arraysed.parallel import thread_map
from arraysed.text_tables import printable
from arraysed.training.segments import cut_segments
from arraysed.training.settings import JobSettings


def load_corpus(data: Mapping[str, Any]) -> Corpus:
    """Call the function that `_target_` names with the other keys."""
    arguments = dict(data)
    load = get_method(arguments.pop("_target_"))
    try:
        inspect.signature(load).bind(**arguments)
    except TypeError as error:
        raise InputError(f"data: {error}") from None
    corpus: Corpus = load(**arguments)
    for note in (*corpus.notes, *look_alikes(corpus.classes)):
        print(printable(note))
    return corpus


def with_mp3_decoded(corpus: Corpus, cache_dir: str) -> Corpus:
    """MP3 cannot be read in parts exactly, so the cache gets a WAV of each."""

    def decoded(recording: Recording) -> Recording:
        def write(path: Path) -> None:
            with soundfile.SoundFile(
                path, "w", recording.sample_rate, recording.n_channels, "FLOAT", format="RF64"
            ) as file:
                for block in stream_audio(recording.path, recording.sample_rate):
                    file.write(block.T.numpy())

        path = built_once(Path(cache_dir, "decoded", f"{digest(file_identity(recording.path))}.wav"), write)
        return replace(recording, path=path, duration=audio_info(path).duration)

    mp3s = [recording for recording in corpus.recordings if recording.path.suffix.lower() == ".mp3"]
    done = dict(zip((r.path for r in mp3s), thread_map(decoded, mp3s, "Decoding MP3"), strict=True))
    return replace(
        corpus, splits={s: [done.get(r.path, r) for r in part] for s, part in corpus.splits.items()}
    )


def check_audio(corpus: Corpus, job: JobSettings) -> str:
    """Read every segment, since a header does not show NaNs or damage. The cache remembers a pass.

    Returns a checksum of the audio, labels and splits, which a copy of the data set shares.
    """
    recordings = corpus.recordings

    def checksum(recording: Recording) -> int:
        total = 0
        for segment in cut_segments([recording], 10):
            total = zlib.crc32(segment.audio(recording.sample_rate).numpy().tobytes(), total)
        return total

    def read_all(marker: Path) -> None:
        write_text(marker, digest(thread_map(checksum, recordings, "Checking audio")))

    key = digest("checksum", [file_identity(r.path) for r in recordings])
    audio = built_once(Path(job.cache_dir, "checked", key), read_all).read_text()
    labels = {
        split: [[(e.onset, e.offset, e.label) for e in recording.events] for recording in part]
        for split, part in corpus.splits.items()
    }
    return digest(audio, labels, corpus.classes)
