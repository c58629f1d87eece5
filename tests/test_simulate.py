import json
import shutil
from itertools import combinations

import numpy as np
import pytest
import soundfile
import torch
from builders import config, error_line
from scipy import signal

from arraysed.cli import main
from arraysed.corpora import SPLITS, folder
from arraysed.events import count_events
from arraysed.files import file_identity
from arraysed.simulate.clips import ClipLibrary, active_frames
from arraysed.simulate.images import read_images
from arraysed.simulate.room import Room
from arraysed.simulate.settings import SceneSettings
from arraysed.simulate.shoebox import shoebox
from arraysed.training.loading import load_corpus

SMALL = ["data.recordings={train:6,val:4,test:4}", "data.duration=8"]


def settings(*overrides):
    data = config("data=scenes", "data.events=none", *overrides)["data"]
    return SceneSettings.parse(
        {key: value for key, value in data.items() if key not in ("_target_", "cache_dir")}
    )


@pytest.fixture
def scenes(tmp_path):
    """Overrides for padded tone bursts, two takes a source, and five rooms of short responses."""
    rng = np.random.default_rng(0)
    for label, source, take in np.ndindex(2, 5, 2):
        tone = np.sin(2 * np.pi * ((500, 3000)[label] + 10 * source + take) * np.arange(16000) / 16000) / 2
        path = tmp_path / "clips" / ("low", "high")[label] / f"1-{label}{source}-{'AB'[take]}.flac"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(
            path, np.concatenate([np.zeros(8000), tone, np.zeros(8000), tone, np.zeros(32000)]), 16000
        )
    for room, position in np.ndindex(5, 4):
        response = 0.02 * rng.standard_normal((240, 5))
        response[20] = 0.9
        path = tmp_path / "rirs" / f"room{room}" / f"{position}.wav"
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, np.pad(response, ((4000, 0), (0, 0))), 24000)  # a long latency
    return ["data=scenes", f"data.events={tmp_path / 'clips'}", f"data.rirs={tmp_path / 'rirs'}", *SMALL]


def simulate(out, *overrides):
    main(["simulate", *overrides, f"out={out}"])
    return out


def provenance(out, split):
    return [json.loads(path.read_text()) for path in sorted((out / split).rglob("*.json"))]


def contents(out):
    return {path.relative_to(out): path.read_bytes() for path in out.rglob("*.*")}


@pytest.mark.parametrize("moving", [0, 1])
def test_labels_are_where_the_sound_is(scenes, tmp_path, moving):
    corpus = folder.load(simulate(tmp_path / "out", *scenes, "data.snr_db=[60,60]", f"data.moving={moving}"))
    assert corpus.classes == ("high", "low")
    for recording in corpus.splits["train"]:
        frames = soundfile.read(recording.path)[0][:, 0].reshape(80, 2400)
        spectra = np.abs(np.fft.rfft(frames * signal.get_window("hann", 2400))) ** 2
        power = np.stack([spectra[:, 290:315].sum(1), spectra[:, 40:65].sum(1)], 1)
        labelled = count_events(recording.events, corpus.classes, 0, 80) > 0
        assert np.array_equal(power > 1e-3 * power.max(), labelled)


def test_half_the_recordings_overlap_and_never_by_more_than_two(scenes, tmp_path):
    corpus = folder.load(simulate(tmp_path / "out", *scenes))
    for recordings in corpus.splits.values():
        most = sorted(count_events(r.events, corpus.classes, 0, 80).sum(1).max() for r in recordings)
        assert most == [1] * (len(most) // 2) + [2] * (len(most) // 2)


def test_noise_lies_at_the_asked_level(scenes, tmp_path):
    fixed = ["data.snr_db=[10,10]", "data.level_db=[-20,-20]", "data.event_level_db=[0,0]", "data.overlap=0"]
    corpus = folder.load(simulate(tmp_path / "out", *scenes, *fixed))
    recording = corpus.splits["val"][0]
    power = (soundfile.read(recording.path)[0] ** 2).reshape(80, -1).mean(1)
    active = count_events(recording.events, corpus.classes, 0, 80).any(1)
    assert 10 * np.log10(power[~active].mean()) == pytest.approx(-30, abs=0.5)
    assert 10 * np.log10(power[active].mean() - power[~active].mean()) == pytest.approx(-20, abs=0.5)


@pytest.mark.parametrize("seed", range(3))
def test_no_source_or_room_is_in_two_splits(scenes, tmp_path, seed):
    out = simulate(tmp_path / "out", *scenes, f"data.seed={seed}")
    used = [
        {scene["room"] for scene in made}
        | {e["clip"]["name"].split("-")[1] for scene in made for e in scene["excerpts"]}
        for made in (provenance(out, split) for split in SPLITS)
    ]
    assert all(used)
    assert not any(first & second for first, second in combinations(used, 2))


@pytest.mark.parametrize("seed", range(8))
def test_copies_and_takes_of_a_clip_stay_with_it(scenes, tmp_path, seed):
    clips = tmp_path / "clips"
    shutil.copy(clips / "low" / "1-00-A.flac", clips / "high" / "renamed.flac")
    for take in (1, 2, 3):
        soundfile.write(clips / "low" / f"hum_take{take}.wav", np.sin(0.1 * take * np.arange(8000)) / 2, 8000)
    library = ClipLibrary(settings(f"data.events={clips}", f"data.seed={seed}"))
    split_of = {clip.name: split for split, members in library.splits.items() for clip in members}
    assert split_of["high/renamed.flac"] == split_of["low/1-00-A.flac"] == split_of["low/1-00-B.flac"]
    assert len({split_of[f"low/hum_take{take}.wav"] for take in (1, 2, 3)}) == 1


def test_the_seed_alone_decides_the_corpus(scenes, tmp_path):
    first = contents(simulate(tmp_path / "a", *scenes))
    n_threads = torch.get_num_threads()
    torch.set_num_threads(n_threads + 1)
    try:
        assert contents(simulate(tmp_path / "b", *scenes)) == first
    finally:
        torch.set_num_threads(n_threads)
    assert not set(contents(simulate(tmp_path / "c", *scenes, "data.seed=1")).values()) & set(first.values())


def test_the_cached_corpus_follows_its_inputs(scenes, tmp_path):
    def first_file(*overrides):
        return load_corpus(config(*scenes, *overrides)["data"]).splits["train"][0].path

    path = first_file()
    written = path.stat().st_mtime_ns
    assert first_file("seed=5").stat().st_mtime_ns == written
    assert first_file("data.snr_db=[0,1]") != path
    shutil.copy(tmp_path / "rirs" / "room0" / "0.wav", tmp_path / "rirs" / "room0" / "1.wav")
    assert first_file() != path


def test_images_add_up_to_the_recording_and_join_a_cached_corpus(scenes, tmp_path):
    overrides = [*scenes, "data.snr_db=[40,40]", "data.level_db=[-25,-25]", f"cache_dir={tmp_path}"]
    recording = load_corpus(config(*overrides)["data"]).splits["val"][0]
    before = file_identity(recording.path)
    assert load_corpus(config(*overrides, "data.images=true")["data"]).splits["val"][0] == recording
    assert file_identity(recording.path) == before
    audio, images = torch.tensor(soundfile.read(recording.path)[0].T), read_images(recording.path)
    noise = audio - sum(image.part(0, audio.shape[1]) for image in images)
    assert 10 * noise.square().mean().log10() == pytest.approx(-65, abs=0.2)
    for event in recording.events:
        time = 24000 * (event.onset + event.offset) / 2
        assert event.label in [image.label for image in images if 0 < time - image.start < image.n_sounding]


def test_foa_rooms_give_each_direction_its_gains():
    room = shoebox(settings("data.array=foa", "data.positions=8", "data.rt60=[0.2,0.2]"), [0])
    direct = room.responses[..., : round(0.003 * 24000)]
    gains = (direct @ direct[:, 0, :, None])[..., 0]
    y, z, x = (gains[:, 1:] / gains[:, :1]).T
    np.testing.assert_allclose(x**2 + y**2 + z**2, 1, atol=0.05)
    np.testing.assert_allclose(np.diff(np.unwrap(np.arctan2(y, x))), np.pi / 4, atol=0.05)


def test_activity_rule():
    decibels = np.array([-99, 0, -24, -26, -26, -10, -30, -30, -30, -5, -40])
    frames = 10 ** (decibels[:, None] / 20) * np.array([1, -1]) + 0.5  # A DC offset is no sound.
    assert active_frames(frames).tolist() == [0, 1, 1, 1, 1, 1, 0, 0, 0, 1, 0]


@pytest.fixture(scope="module")
def pair_room():
    return shoebox(settings("data.array=[[0,0,0],[0.1,0,0]]", "data.rt60=[0.3,0.3]"), [0])


def test_noise_has_the_coherence_of_a_diffuse_field(pair_room):
    first, second = pair_room.diffuse_noise(480000, 1.0, np.random.default_rng(0))
    frequencies, cross = signal.csd(first, second, 24000, nperseg=128)
    coherence = (
        cross.real
        / np.sqrt(signal.welch(first, nperseg=128)[1] * signal.welch(second, nperseg=128)[1])
        * 24000
    )
    assert np.abs(coherence - np.sinc(2 * frequencies * 0.1 / 343))[2:-2].mean() < 0.08


def test_moving_sources_go_to_neighbouring_directions():
    room, rng = shoebox(settings("data.rt60=[0.2,0.2]"), [1]), np.random.default_rng(0)
    for start in range(36):
        steps = (np.diff(room.walk(start, 8, rng)) + 18) % 36 - 18  # round the loop of 36 positions
        assert np.abs(steps).max() <= 2
        assert abs(steps.sum()) >= 7


def test_a_moving_source_fades_from_response_to_response():
    responses = [np.zeros((2, 100)) for _ in range(3)]
    for response, gains in zip(responses, [(1, 0), (0.6, 0.8), (0, 1)], strict=True):
        response[:, 0] = gains
    image = Room(responses, 24000).render(np.ones(1001, np.float32), [0, 1, 2])[:, 48:1049]
    for channel, gains in zip(image, [(1, 0.6, 0), (0, 0.8, 1)], strict=True):
        np.testing.assert_allclose(channel, np.interp(np.arange(1001), [0, 500, 1000], gains), atol=1e-5)


def test_any_array_can_be_simulated(scenes, tmp_path):
    line = "data.array=[[-1.5,0,0],[0,0,0],[0,0,1],[1.5,0,0],[0,1,0],[0,-1,0]]"
    rooms = ["data.rooms={train:1,val:1,test:1}", "data.positions=3", "data.rt60=[0.3,0.3]"]
    out = simulate(tmp_path / "out", *scenes, "data.rirs=null", line, *rooms)
    audio = [soundfile.read(next((out / split).rglob("*.wav")))[0] for split in SPLITS]
    assert all(part.shape == (192000, 6) and np.linalg.matrix_rank(part) == 6 for part in audio)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.events=nowhere", "data.events: no such folder: nowhere"),
        ("data.events={tmp}/clips/low", "no class folders"),
        ("data.rirs={tmp}/rirs/room0", "three are needed"),
        ("data.microphones=[0,5]", "channel 5"),
        ("data.snr_db=[30,6]", "data.snr_db: a range is [lowest, highest]"),
        ("data.recordings.val=0", "data.recordings.val"),
        ("data.source_patterns=['(1)-']", "three different source recordings"),
        ("data.clip_splits={{train:['*A.*'],val:['*B.*'],test:[x]}}", "its source is in train too"),
        ("data.rir_splits={{train:['room*'],val:[room1],test:[room2]}}", "room1 in both train and val"),
        ("data.rir_splits={{train:[room0],val:[room1],test:[x]}}", "the test split is empty"),
    ],
)
def test_bad_settings_get_one_line_and_leave_nothing(scenes, tmp_path, override, message):
    assert message in error_line(
        "simulate", *scenes, override.format(tmp=tmp_path), f"out={tmp_path / 'new' / 'out'}"
    )
    assert not list(tmp_path.glob("new/*"))


def test_an_unreadable_clip_is_named(scenes, tmp_path):
    (tmp_path / "clips" / "low" / "broken.wav").write_text("?")
    assert "broken.wav cannot be read as audio" in error_line("simulate", *scenes, f"out={tmp_path / 'out'}")


def test_nothing_is_overwritten(scenes, tmp_path):
    assert "already exists" in error_line("simulate", *scenes, f"out={tmp_path / 'clips'}")


def test_reference_corpus_follows_its_folds(shared_data, tmp_path):
    sources = [f"data.events={shared_data / 'esc10'}", f"data.rirs={shared_data / 'r3vival'}"]
    out = simulate(tmp_path / "out", "data=reference", *sources, *SMALL)
    expected = {"train": ("123", {"000", "050", "100"}), "val": ("4", {"025"}), "test": ("5", {"075"})}
    for split, (folds, panels) in expected.items():
        excerpts = [excerpt for scene in provenance(out, split) for excerpt in scene["excerpts"]]
        assert {scene["room"][-3:] for scene in provenance(out, split)} == panels
        assert all(e["clip"]["name"].split("/")[1][0] in folds and len(e["path"]) == 1 for e in excerpts)
