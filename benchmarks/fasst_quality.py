"""Image SDR of FASST's systems and of pyroomacoustics' fastmnmf2 on SiSEC data, and of `music` on a song."""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pyroomacoustics
import soundfile
import torch
from timing import header, row

import arraysed
from arraysed.corpora.mixtures import find_mixtures
from arraysed.separation.fasst.presets import SYSTEMS
from arraysed.separation.quality import image_sdr
from arraysed.spectral import STFT

PAN_DEGREES = (15, 45, 75)
STEMS = ("bass", "drums", "vocals", "other")


def pan_talkers(dry: Path, out: Path) -> None:
    for group in ("female3", "male3"):
        for number, angle in enumerate(np.radians(PAN_DEGREES), 1):
            source, rate = soundfile.read(dry / f"dev1_{group}_src_{number}.wav")
            image = np.outer(source, [np.cos(angle), np.sin(angle)])
            soundfile.write(out / f"{group}_panned_sim_{number}.wav", image, rate, "FLOAT")


def fastmnmf2(audio: torch.Tensor, n_sources: int, seed: int) -> torch.Tensor:
    """With as many iterations as FASST, and the shorter window that suits it better."""
    np.random.seed(seed)  # noqa: NPY002 (it draws from the global generator)
    stft = STFT(1024, 512)
    x = stft(audio.double()).permute(2, 1, 0).numpy()
    images = pyroomacoustics.bss.fastmnmf2(x, n_sources, 150, n_components=8, mic_index="all")
    return stft.inverse(torch.from_numpy(images).permute(3, 0, 2, 1), audio.shape[1])


def speech_and_instruments(folder: Path, seeds: range) -> None:
    mixtures = {mixture.name: mixture.read() for mixture in find_mixtures(folder)}
    header("System", *mixtures)
    for system in [*SYSTEMS, "fastmnmf2"]:
        cells = []
        for audio, images, rate in mixtures.values():
            runs = (
                arraysed.separate(audio, rate, "fasst", len(images), True, preset=system, seed=seed)
                if system in SYSTEMS
                else fastmnmf2(audio, len(images), seed)
                for seed in seeds
            )
            cells.append(np.mean([image_sdr(estimates, images).mean() for estimates in runs]))
        row(f"`{system}`", *(f"{sdr:.1f}" for sdr in cells))


def song(folder: Path) -> None:
    stems = torch.from_numpy(
        np.stack([soundfile.read(folder / f"{name}.wav", dtype="float32")[0].T for name in STEMS])
    )
    mixture, rate = stems.sum(0), soundfile.info(folder / "bass.wav").samplerate
    scaled = (stems * mixture).sum((1, 2), keepdim=True) / mixture.square().sum() * mixture
    header("Estimate", *STEMS)
    for name, parts in {
        "Best-scaled mixture": scaled,
        "`music`": arraysed.separate(mixture, rate, "music", images=True),
    }.items():
        sdrs = [image_sdr(part[None], stem[None]).item() for part, stem in zip(parts, stems, strict=True)]
        row(name, *(f"{sdr:.1f}" for sdr in sdrs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sisec", type=Path, help="holds with_images/ and dry_sources/")
    parser.add_argument("song", type=Path, help=f"holds {', '.join(STEMS)} as WAV files")
    parser.add_argument("--seeds", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(arguments.sisec / "with_images", Path(scratch, "mixtures"))
        folder.chmod(0o700)
        pan_talkers(arguments.sisec / "dry_sources", folder)
        speech_and_instruments(folder, range(arguments.seeds))
    song(arguments.song)


if __name__ == "__main__":
    main()
