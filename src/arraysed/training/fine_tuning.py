"""Starting a job from a trained model: `init_from`."""

import hashlib
from pathlib import Path
from typing import Any

from arraysed.detector import Detector
from arraysed.report.configs import differences

HEAD = ("classify.weight", "classify.bias")
NETWORK_INPUT = {"sample_rate", "n_fft", "hop", "n_mels"}  # The rest of a front end goes with its separator.


def fitted_config(config: dict[str, Any], start: Detector, path: Path) -> dict[str, Any]:
    """With the model's network and STFT, and its trained prior if the regime asks for one of that kind."""
    separator = start.settings.front_end.separator
    front_end = config["front_end"] | start.settings.front_end.model_dump(include=NETWORK_INPUT)
    taken = {"crnn": start.settings.crnn.model_dump(exclude_defaults=True), "front_end": front_end}
    if start.front_end.state_dict() and _prior_name(separator) == _prior_name(config["separator"]):
        taken["separator"] = separator
    elif isinstance(prior := config["separator"].get("prior"), dict):  # A prior is built for one STFT.
        shared = {key: front_end[key] for key in ("n_fft", "sample_rate") if key in prior}
        taken["separator"] = config["separator"] | {"prior": prior | shared}
    elif "sample_rate" in config["separator"]:
        taken["separator"] = config["separator"] | {"sample_rate": front_end["sample_rate"]}
    if changed := differences([{key: config[key] for key in taken}, taken]):
        print(f"Taken from {path}, in place of the config's: {', '.join(changed)}")
    # The checksum keeps a job from passing for finished when another model has taken the path.
    return config | taken | {"init_sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


def start_from(detector: Detector, start: Detector) -> None:
    """Copy the CRNN. In the head, a class keeps its weights if the model had it, and starts anew if not."""
    weights, fresh = dict(start.crnn.state_dict()), detector.crnn.state_dict()
    shared = [label for label in detector.classes if label in start.classes]
    new, old = ([model.classes.index(label) for label in shared] for model in (detector, start))
    for name in HEAD:
        fresh[name][new] = weights[name][old]
        weights[name] = fresh[name]
    detector.crnn.load_state_dict(weights)
    if unseen := [label for label in detector.classes if label not in shared]:
        print(f"A new head, for classes that the model did not have: {', '.join(unseen)}")


def _prior_name(separator: dict[str, Any]) -> str | None:
    prior = separator.get("prior")
    return prior["name"] if isinstance(prior, dict) else prior
