"""The command line's grammar. It imports nothing heavy, so that help comes at once."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from pathlib import Path
from typing import Any

HYDRA_COMMANDS = {
    "train": "train and score one regime or a sweep: arraysed train sweep=paper",
    "evaluate": "score a model on a data set: arraysed evaluate model=FILE data=...",
    "simulate": "write a simulated corpus: arraysed simulate data=scenes data.events=DIR out=DIR",
    "compare": "score separators on mixtures with images: arraysed compare sweep=table1 mixtures=DIR",
}


def make_parser() -> ArgumentParser:
    parser = ArgumentParser("arraysed", description="Sound event detection with microphone arrays.")
    subcommands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> ArgumentParser:
        return subcommands.add_parser(name, help=summary, description=summary)

    add = command("detect", "find the events in recordings").add_argument
    add("model", type=Path, metavar="MODEL", help="a model.safetensors")
    add("audio", type=Path, nargs="+", metavar="AUDIO", help="files, or folders to search")
    add("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
    add(
        "--format",
        choices=["desed", "audacity", "raven", "json"],
        help="default: desed, or json for -o *.json",
    )
    add(
        "--channels",
        type=_channels,
        metavar="0,1,...",
        help="use exactly these microphones; default: the best route",
    )
    add("--threshold", type=float, metavar="T", help="from 0 to 1; default: the one tuned on validation")
    add(
        "--scores",
        type=Path,
        metavar="DIR",
        help="also write each recording's frame scores, for sed_scores_eval",
    )
    add(
        "--plot",
        type=Path,
        metavar="FILE",
        help="draw the events over the spectrogram; a folder for several files",
    )

    add = command("separate", "write one WAV file for each source in a recording").add_argument
    add("audio", type=Path, metavar="AUDIO")
    add("-o", "--output", type=Path, required=True, metavar="DIR")
    add("--method", default="iva", help="iva (the default), directions, fasst or music")
    add(
        "--sources",
        type=int,
        metavar="N",
        help="default: one a channel for iva, one more for fasst, four and the background for directions",
    )
    add("--channels", type=_channels, metavar="0,1,...", help="the microphones to use; default: all, up to 8")
    add(
        "--images", action=BooleanOptionalAction, help="each source at every channel; default: only for music"
    )
    add("--settings", type=Path, metavar="FILE", help="the method's options, as YAML")
    add("--preset", metavar="NAME", help="for fasst: a system such as harmonic_full")
    for part in ("bass", "drums"):
        add(
            f"--{part}",
            type=Path,
            metavar="FILE",
            help=f"for music: a dictionary learned from your own {part}",
        )

    add = command(
        "learn", "learn a dictionary of spectra from isolated clips, for fasst and music"
    ).add_argument
    add("clips", type=Path, nargs="+", metavar="CLIPS", help="files, or folders to search")
    add(
        "-o", "--output", type=Path, required=True, metavar="FILE", help="the dictionary.safetensors to write"
    )
    add("--size", type=int, default=32, metavar="N", help="how many spectra; default: 32")

    add = command("export", "turn a checkpoint into a model file, or a model into ONNX").add_argument
    add("checkpoint", type=Path, metavar="CHECKPOINT", help="a .ckpt from training, or a model.safetensors")
    add("-o", "--output", type=Path, metavar="FILE", help="the model.safetensors to write")
    add("--onnx", type=Path, metavar="FILE", help="also or instead: waveform to scores, as ONNX")
    add(
        "--channels",
        type=int,
        metavar="N",
        help="how many the ONNX model takes; default: the best on validation",
    )

    for name, summary in HYDRA_COMMANDS.items():
        command(name, summary)

    add = command("report", "write results.csv, figures and report.html for finished jobs").add_argument
    add("folder", type=Path, metavar="DIR")
    add("--baseline", metavar="NAME", help="the regime that others are compared with; default: sed_1ch")

    classes: dict[str, Any] = {
        "type": _classes,
        "metavar": "A,B,...",
        "help": "names for class numbers, or a data set such as dcase2020",
    }
    add = command("score", "score detections against reference labels").add_argument
    add("reference", type=Path, metavar="REFERENCE", help="a label file, or a folder of them")
    add("estimate", type=Path, metavar="ESTIMATE", help="the same; or frame scores, which add PSDS")
    add("--json", action="store_true", help="print every figure, as a flat mapping")
    add("--classes", **classes)
    add("--threshold", type=float, metavar="T", help="for frame scores; default: 0.5")
    add("--collar", type=float, metavar="S", help="seconds that an event's ends may be out; default: 0.2")
    add(
        "--offset-share",
        type=float,
        metavar="X",
        help="or this share of its length, for offsets; default: 0.2",
    )

    add = command("check", "describe a data set, and list everything that is wrong with it").add_argument
    add("folder", type=Path, metavar="DIR")
    add("--labels", metavar="PATH", help="a table or folder of labels; default: all that are in DIR")
    add("--splits", metavar="FILE", help="a table of filename and split")
    add("--classes", **classes)
    add("--unlabelled", choices=["refuse", "skip", "no_events"], help="audio without labels; default: refuse")

    add = command("cache", "show what the cache holds, or clear it").add_argument
    add("folder", type=Path, nargs="?", metavar="DIR", help="default: $ARRAYSED_CACHE, or outputs/cache")
    add("--clear", nargs="*", metavar="KIND", help="delete these kinds of entry, such as features; or all")

    add = command("download", "fetch and unpack a public data set").add_argument
    add("name", choices=["dcase2020"], metavar="NAME", help="dcase2020")
    add("folder", type=Path, metavar="DIR")
    add("--format", choices=["mic", "foa"], default="mic", help="default: mic")
    add("--eval", action="store_true", help="also the evaluation set")
    add("--mirror", metavar="URL", help="where the archives are, in place of Zenodo")
    return parser


def _classes(text: str) -> str | list[str]:
    return [name.strip() for name in text.split(",") if name.strip()] if "," in text else text


def _channels(text: str) -> list[int]:
    try:
        return [int(channel) for channel in text.split(",")]
    except ValueError:
        raise ArgumentTypeError(f"expected channel numbers from 0, such as 0,1,2,3, not {text!r}") from None
