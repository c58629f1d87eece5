"""Isolated clips of ten families of instruments, for data=scenes: classes that no setting was tuned on.

    python benchmarks/instrument_clips.py SOUNDFONT DIR

FluidSynth must be installed. The takes of one instrument are named so that they stay in one split.
"""

import argparse
import struct
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import soundfile

# General MIDI's families of eight programs: the first program, and the lowest note played.
FAMILIES = {
    "piano": (0, 48),
    "mallets": (8, 60),
    "organ": (16, 48),
    "guitar": (24, 45),
    "bass": (32, 28),
    "ensemble": (48, 48),
    "brass": (56, 46),
    "reed": (64, 52),
    "pipe": (72, 64),
    "percussive": (112, 48),
}
TAKES, TAKE_SECONDS, PAUSE_SECONDS, RATE = 5, 5, 3, 24000
TICKS_PER_SECOND = 20  # So that every wait fits one byte.


def melodies(program: int, lowest: int) -> bytes:
    """A MIDI file of random tunes, each followed by a pause."""
    rng, track = np.random.default_rng(program), bytes([0, 0xC0, program])
    for _ in range(TAKES):
        left = TAKE_SECONDS * TICKS_PER_SECOND
        while left:
            note, length = lowest + rng.integers(24), min(left, rng.integers(3, 16))
            track += bytes([0, 0x90, note, rng.integers(70, 120), length, 0x80, note, 0])
            left -= length
        track += bytes([PAUSE_SECONDS * TICKS_PER_SECOND, 0xB0, 120, 0])  # all sound off
    track += bytes([0, 0xFF, 0x2F, 0])
    header = struct.pack(">4sIHHH4sI", b"MThd", 6, 0, 1, TICKS_PER_SECOND // 2, b"MTrk", len(track))
    return header + track


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("soundfont")
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        midi, rendered = Path(scratch, "tunes.mid"), Path(scratch, "tunes.wav")
        for family, (first, lowest) in FAMILIES.items():
            (folder := arguments.out / family).mkdir(parents=True)
            for program in range(first, first + 8):
                midi.write_bytes(melodies(program, lowest))
                dry = ["-niq", "-R0", "-C0", f"-r{RATE}", "-Ofloat", f"-F{rendered}"]
                subprocess.run(["fluidsynth", *dry, arguments.soundfont, midi], check=True)
                audio = soundfile.read(rendered)[0].mean(1)
                for take in range(TAKES):
                    clip = audio[take * (TAKE_SECONDS + PAUSE_SECONDS) * RATE :][: TAKE_SECONDS * RATE]
                    soundfile.write(folder / f"{program}_take{take}.flac", 0.9 * clip / abs(clip).max(), RATE)


if __name__ == "__main__":
    main()
