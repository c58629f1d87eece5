"""FASST and music as users call them."""

import json
from itertools import permutations
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch
import yaml
from builders import error_line, modulated_noise, relative_error
from scipy.signal import fftconvolve

import arraysed
from arraysed import InputError
from arraysed.cli import main
from arraysed.separation import long_audio
from arraysed.separation.fasst import FASST, Dictionary, Source, learn_dictionary, music
from arraysed.separation.fasst.directions import find_directions
from arraysed.separation.fasst.presets import SPECTRA, SYSTEMS
from arraysed.separation.fasst.representations import ERB, SineSTFT
from arraysed.separation.quality import image_sdr

RATE = 8000
QUICK = {"n_iter": 8}


def tune(seed, seconds=4, lowest=48, decay=6, tilt=1.0):
    """Plucked notes from one octave, with rests."""
    rng, notes = np.random.default_rng(seed), []
    while sum(map(len, notes)) < seconds * RATE:
        time = np.arange(rng.integers(RATE // 5, RATE // 2)) / RATE
        hertz, numbers = 440 * 2 ** ((lowest + rng.integers(12) - 69) / 12), np.arange(1, 12)[:, None]
        partials = np.sin(2 * np.pi * hertz * numbers * time) * (hertz * numbers < RATE / 2) / numbers**tilt
        click = 0.3 * rng.standard_normal(len(time)) * np.exp(-200 * time)
        notes.append((partials.sum(0) * np.exp(-decay * time) + click) * (rng.random() > 0.15))
    return torch.from_numpy(0.1 * np.concatenate(notes)[: seconds * RATE]).float()


def strokes(seed, seconds=4):
    time = torch.arange(seconds * RATE) / RATE
    return (
        0.3
        * torch.randn(len(time), generator=torch.Generator().manual_seed(seed))
        * (-30 * (time % 0.37)).exp()
    )


def panned(sources, degrees):
    angles = torch.tensor(degrees).deg2rad()
    return torch.stack([angles.cos(), angles.sin()], 1)[..., None] * torch.stack(list(sources))[:, None]


def in_a_room(sources, delays, gains=None):
    """Delays (source, channel) in samples, then a tail of noise that is 12 dB down."""
    rng, shape = np.random.default_rng(0), np.shape(delays)
    responses = (
        0.018 * rng.standard_normal((*shape, 1200)) * np.exp(-np.arange(1200) / 400) * (np.arange(1200) > 60)
    )
    responses += (
        np.sinc(np.arange(1200) - 30 - np.array(delays)[..., None]) * np.array(gains or 1.0)[..., None]
    )
    dry = torch.stack(list(sources)).numpy()[:, None]
    return torch.from_numpy(fftconvolve(dry, responses, axes=2)[..., : dry.shape[2]]).float()


def trio(seconds=4):
    return [tune(seed, seconds, 45 + 6 * seed) for seed in range(3)]


def fasst(images, **options):
    return arraysed.separate(images.sum(0), RATE, "fasst", len(images), images=True, **options)


def directions_of(images):
    short, long = (SineSTFT(images.sum(0), RATE, n).snapshots[..., 0].transpose(0, 1) for n in (256, 1024))
    return find_directions(short, long, RATE, len(images))


@pytest.mark.parametrize("degrees", [[10.0, 40.0, 70.0], [-30.0, 45.0, 60.0], [0.0, 25.0, 50.0, 85.0]])
def test_pan_angles_are_found(degrees):
    found = directions_of(panned([*trio(), strokes(0)][: len(degrees)], degrees))
    assert found.is_panned
    assert sorted((found.gains[:, 1] / found.gains[:, 0]).atan().rad2deg().tolist()) == pytest.approx(
        degrees, abs=1
    )


@pytest.mark.parametrize(
    "delays", [[[0, -1.5], [0, 0.25], [0, 1.5]], [[0, -20, 3, 1], [0, 2, -9, 0], [0, 15, 7, -4]]]
)
def test_delays_are_found_in_a_room(delays):
    found = directions_of(in_a_room(trio(), delays))
    assert not found.is_panned
    np.testing.assert_allclose(
        sorted((RATE * (found.delays - found.delays[:, :1])).tolist()), delays, atol=0.3
    )


def test_a_coincident_array_is_told_by_its_levels():
    gains = [[0.7, 0.7, 0.0], [0.7, -0.5, 0.5], [0.7, 0.0, -0.7]]
    found = directions_of(in_a_room(trio(), np.zeros((3, 3)), gains))
    assert (torch.tensor(gains).double() @ found.gains.T).abs().amax(1).min() > 0.95


@pytest.mark.parametrize("representation", ["stft", "erb"])
def test_three_sources_from_two_microphones(representation):
    images = panned(trio(), [15.0, 45.0, 70.0])
    estimates = fasst(images, n_iter=30, representation=representation, n_bands=150)
    assert image_sdr(estimates, images).mean() > 12
    assert relative_error(estimates.sum(0), images.sum(0)) < 1e-5


@pytest.mark.parametrize("n_sources", [1, 2, 3])
@pytest.mark.parametrize("n_channels", [4, 8])
def test_fewer_sources_than_channels_add_up_and_stay_bounded(n_channels, n_sources):
    mixture = torch.rand(n_channels, 3, generator=torch.Generator().manual_seed(0)) @ torch.stack(trio(1))
    images = arraysed.separate(mixture, RATE, "fasst", n_sources, images=True, preset="nmf_rank1", n_iter=40)
    assert relative_error(images.sum(0), mixture) < 1e-4
    assert images.norm() < 2 * mixture.norm()


def test_a_source_straight_ahead_does_not_make_spaced_microphones_panned():
    images = torch.stack(
        [torch.stack([s, s.roll(delay)]) for s, delay in zip(trio(), (-4, 0, 4), strict=True)]
    )
    assert not directions_of(images).is_panned


def test_a_harmonic_source_holds_its_own_beside_free_ones():
    images = panned(trio(), [15.0, 45.0, 70.0])
    sources = [{"spectrum": "harmonic_nmf", "gains": [0.707, 0.707]}, {}, {}]
    assert relative_error(fasst(images, sources=sources, n_iter=40)[0], images[1]) < 0.4


def test_music_finds_the_centre_when_a_channel_is_inverted():
    stems = song(4) * torch.tensor([[1.0], [-0.7]])
    assert (
        gains_over_the_mixture(arraysed.separate(stems.sum(0), RATE, "music", images=True), stems)[:3].min()
        > 1
    )


def test_the_model_improves_on_its_start_in_a_room():
    images = in_a_room(trio(), [[0, -2], [0, 0], [0, 2]])
    start, model = (
        image_sdr(fasst(images, preset=preset, n_iter=40), images).mean()
        for preset in ("baseline", "default")
    )
    assert 2 < start < model - 1


@pytest.mark.parametrize("preset", ["nmf_rank1", "nmf_full"])
@pytest.mark.parametrize("is_panned", [True, False])
def test_a_whole_run_in_float32_agrees_with_float64(preset, is_panned):
    images = (
        panned(trio(2), [15.0, 45.0, 70.0]) if is_panned else in_a_room(trio(2), [[0, -2], [0, 0], [0, 2]])
    )
    x = SineSTFT(images.sum(0), RATE, 512).snapshots[None, ..., 0].transpose(1, 2)
    separator = FASST(preset=preset, sample_rate=RATE)
    assert relative_error(separator(x), separator(x.to(torch.complex128))) < (0.02 if is_panned else 0.1)


@pytest.mark.parametrize(
    "options",
    [*({"preset": name} for name in SYSTEMS), *({"sources": {"spectrum": name}} for name in SPECTRA)],
)
def test_every_preset_and_spectral_model_separates(options):
    images = panned(trio(2), [15.0, 45.0, 70.0])
    estimates = fasst(images, **QUICK, **options)
    assert image_sdr(estimates, images).mean() > 4  # A third of the mixture each would give 1.8.
    assert relative_error(estimates.sum(0), images.sum(0)) < 1e-5


def test_described_sources_come_back_in_their_order():
    images = panned([strokes(0), *trio()[:2]], [70.0, 10.0, 40.0])
    sources = [
        Source(name="drum", spectrum={"excitation": {"W": {"kind": "smooth", "size": 4}}}),
        Source(name="left", gains=[0.985, 0.174], adaptive=False),
        Source(name="tune", spectrum="harmonic_nmf"),
    ]
    estimates = fasst(images, sources=sources, inject_noise=True, **QUICK)
    assert all(relative_error(*pair) < 0.4 for pair in zip(estimates, images, strict=True))


def test_one_microphone_with_and_without_dictionaries(tmp_path):
    makers = [lambda seed: tune(seed, 6, 36, tilt=2), strokes, lambda seed: tune(seed, 6, 72, 1, 2)]
    sources = []
    for number, make in enumerate(makers):
        soundfile.write(tmp_path / "clip.wav", make(9).repeat_interleave(2), 2 * RATE)  # at another rate
        main(
            [
                "learn",
                str(tmp_path / "clip.wav"),
                "-o",
                str(path := tmp_path / f"{number}.safetensors"),
                "--size",
                "12",
            ]
        )
        sources.append({"spectrum": {"model": "nmf", "file": str(path)}})
    truth = torch.stack([make(0)[: 4 * RATE] for make in makers])
    estimates = arraysed.separate(truth.sum(0), RATE, "fasst", sources=sources, n_iter=30)
    assert all(relative_error(*pair) < 0.5 for pair in zip(estimates, truth, strict=True))
    assert image_sdr(arraysed.separate(truth[:2].sum(0), RATE, "fasst", n_iter=30), truth[:2]).min() > 3


def awkward_inputs():
    mixture = panned(trio(1), [15.0, 45.0, 70.0]).sum(0)
    return {
        "silence": 0 * mixture,
        "mono as stereo": mixture[:1].repeat(2, 1),
        "dead first channel": mixture * torch.tensor([[0.0], [1.0]]),
        "dead third channel": torch.cat(
            [in_a_room(trio(1), [[0, -2], [0, 0], [0, 2]]).sum(0), 0 * mixture[:1]]
        ),
        "mostly silence": torch.nn.functional.pad(mixture[:, :500], (6000, 0)),
        "a constant": torch.ones(2, 3000),
        "one sample": mixture[:, 5:6],
        "a pure tone": torch.arange(4000).sin() * torch.tensor([[1.0], [-0.5]]),
        "very quiet": 1e-12 * mixture,
        "very loud": 1e9 * mixture,
        "one microphone": mixture[:1],
        "eight microphones": modulated_noise(8, 2)[:, :2] @ mixture[:, :3000],
    }


@pytest.mark.parametrize(
    "options",
    [
        {"method": "fasst", "window_seconds": 0.03},
        {
            "method": "fasst",
            "representation": "erb",
            "n_bands": 32,
            "sources": {"spectrum": "shmm", "rank": 1, "mixing": "convolutive"},
        },
        {"method": "music", "n_bands": 48},
    ],
)
@pytest.mark.parametrize("name", awkward_inputs())
def test_awkward_input_gives_finite_images_that_add_up(name, options):
    audio = awkward_inputs()[name]
    images = arraysed.separate(audio, RATE, images=True, n_iter=4, **options).double()
    assert images.isfinite().all()
    assert (images.sum(0) - audio).norm() <= 1e-3 * audio.double().norm()
    assert images.norm() <= 5 * audio.double().norm()
    assert not images[:, ~audio.any(1)].any()


@pytest.mark.parametrize("n_samples", [1, 1000, 8191])
def test_erb_bands_add_up_and_hold_a_tone_where_it_belongs(n_samples):
    tone = (2 * torch.pi * 1000 / RATE * torch.arange(1, n_samples + 1)).sin()[None]
    erb = ERB(tone, RATE, 256, 100)
    assert relative_error(erb.synthesise(lambda _, x: x[None])[0], tone) < 1e-5
    if n_samples > 1:
        assert (
            erb.snapshots.abs().square().sum((1, 2, 3)).argmax()
            == (erb.grid.frequencies - 1000).abs().argmin()
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_sources": 0}, "at least 1"),
        ({"n_sources": 17}, "n_sources: .* 16"),
        ({"preset": "nfm"}, "unknown preset 'nfm'"),
        ({"iterations": 3}, "iterations"),
        ({"sources": [{}, {}], "n_sources": 3}, "2 sources are described, not 3"),
        ({"sources": [{"name": "a"}, {"name": "A"}]}, "two sources have one name"),
        ({"sources": [{"name": "../a"}, {}]}, "sources.0.name"),
        ({"sources": {"rank": 3}}, "rank 3 needs that many channels"),
        ({"sources": {"gains": [1, 2, 3]}}, "3 gains, but there are 2 channels"),
        ({"sources": {"spectrum": "nnf"}}, "unknown model 'nnf'"),
        ({"sources": {"spectrum": {"model": "nmf", "rank": 3}}}, "unexpected keyword argument 'rank'"),
        ({"sources": {"spectrum": {"excitation": {"W": {}}}}}, "W needs a size"),
        (
            {"sources": {"spectrum": {"excitation": {"W": {"values": [[1], [2]]}}}}},
            "W 2 by 1, G 1 by 9 do not multiply to 513",
        ),
        ({"sources": {"spectrum": {"excitation": {"W": {"values": [[-1]]}}}}}, "greater than or equal to 0"),
        ({"sources": {"spectrum": {"excitation": {"states": "hmm"}}}}, "states need a W"),
        ({"sources": {"spectrum": {"model": "nmf", "file": "nowhere"}}}, "nowhere: no such file"),
        ({"method": "music", "n_sources": 3}, "music has four sources"),
    ],
)
def test_impossible_settings_get_a_clear_error(options, message):
    with pytest.raises(InputError, match=message):
        arraysed.separate(modulated_noise(2, 4000), RATE, **{"method": "fasst", **options})


def test_a_long_file_keeps_each_source_in_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr(long_audio, "BLOCK_SECONDS", 5)
    images = panned(trio(13), [15.0, 45.0, 70.0])
    soundfile.write(tmp_path / "mix.wav", images.sum(0).T, RATE, "FLOAT")
    (tmp_path / "quick.yaml").write_text(yaml.safe_dump(QUICK))
    options = [
        "--method",
        "fasst",
        "--preset",
        "nmf_rank1",
        "--images",
        "--settings",
        str(tmp_path / "quick.yaml"),
    ]
    main(["separate", str(tmp_path / "mix.wav"), "-o", str(tmp_path / "out"), *options])
    estimates = np.stack([soundfile.read(path)[0].T for path in (tmp_path / "out").iterdir()])
    assert image_sdr(torch.from_numpy(estimates), images).min() > 8


def song(seconds):
    chords = panned([tune(seed, seconds, 55, 0.5) for seed in (5, 6)], [10.0, 80.0]).sum(0) / 2
    centre = [tune(1, seconds, 33, 1, 2), strokes(0, seconds), tune(2, seconds, 64, 1)]
    return torch.cat([panned(centre, [45.0] * 3), chords[None]])


def gains_over_the_mixture(estimates, stems):
    mixture = stems.sum(0)
    scaled = (stems * mixture).sum((1, 2), keepdim=True) / mixture.square().sum() * mixture
    return 10 * ((stems - scaled).square().sum((1, 2)) / (stems - estimates).square().sum((1, 2))).log10()


def test_music_writes_four_named_stereo_parts_of_a_long_song(tmp_path, monkeypatch):
    monkeypatch.setattr(long_audio, "BLOCK_SECONDS", 5)
    monkeypatch.setattr(music, "BLOCK_SECONDS", 5)
    stems = song(9)
    soundfile.write(tmp_path / "song.wav", stems.sum(0).T, RATE, "FLOAT")
    arguments = ["separate", str(tmp_path / "song.wav"), "-o", str(tmp_path), "--method", "music"]
    main(arguments)
    parts = [
        soundfile.read(tmp_path / f"song_{name}.wav")[0].T for name in ("bass", "drums", "melody", "rest")
    ]
    assert gains_over_the_mixture(torch.from_numpy(np.stack(parts)), stems).min() > 1
    assert (
        gains_over_the_mixture(arraysed.separate(stems.sum(0), RATE, "music", images=True), stems).min() > 1
    )
    assert "may be your own" in error_line(*arguments)


def test_music_takes_the_users_dictionaries():
    stems = song(4)
    own = {
        "bass": learn_dictionary(tune(7, 8, 33, 1, 2), 16, RATE),
        "drums": learn_dictionary(strokes(7), 2, RATE),
    }
    learned, swapped = (
        gains_over_the_mixture(arraysed.separate(stems.sum(0), RATE, "music", images=True, **given), stems)[
            :2
        ]
        for given in (own, {"bass": own["drums"], "drums": own["bass"]})
    )
    assert (learned > swapped.clamp_min(0) + 1).all()


def test_learning_refuses_silence_and_spares_other_files(tmp_path):
    soundfile.write(clip := tmp_path / "a.wav", np.zeros(RATE), RATE)
    soundfile.write(other := tmp_path / "b.wav", np.zeros(RATE), RATE)
    assert "frames of sound" in error_line("learn", clip, "-o", tmp_path / "d.safetensors")
    assert "would be overwritten" in error_line("learn", "-o", other, clip)


def test_a_regime_can_use_fasst_and_its_model_needs_no_other_file(tiny_job, tmp_path):
    Dictionary(torch.rand(9, 2), torch.linspace(0, 12000, 9)).save(atoms := tmp_path / "atoms.safetensors")
    sources = f"+separator.sources={{spectrum:{{model:nmf,file:{atoms}}}}}"
    options = [
        "separator=fasst",
        "separator.preset=default",
        "separator.n_iter=1",
        "separator.n_sources=2",
        sources,
    ]
    small = [
        "front_end={sample_rate:8000,n_fft:256,hop:128,n_mels:16}",
        "data.splits=" + str(tmp_path / "few.csv"),
    ]
    root = next(option for option in tiny_job if option.startswith("data.root=")).partition("=")[2]
    names = {split: next(Path(root, split).rglob("*.wav")).name for split in ("train", "val", "test")}
    (tmp_path / "few.csv").write_text(
        "filename,split\n" + "".join(f"{name},{split}\n" for split, name in names.items())
    )
    main(["train", "regime=iva_mixed", *tiny_job, *options, *small, f"run_dir={tmp_path / 'job'}"])
    main(["report", str(tmp_path / "job")])
    atoms.unlink()
    model = arraysed.load(tmp_path / "job" / "model.safetensors")
    assert [model.front_end(0.1 * modulated_noise(n, 8000)[None]).shape[1] for n in (1, 3)] == [1, 2]
    assert "covers models with the separators iva and directions" in error_line(
        "export", tmp_path / "job" / "model.safetensors", "--onnx", tmp_path / "a.onnx"
    )


def test_the_sweep_makes_table_1(tmp_path, capsys):
    mixtures = {
        "dev_female3_inst": panned(trio(1), [15.0, 45.0, 70.0]),
        "<b>/room": in_a_room(trio(1)[:2], [[0, -2], [0, 2]]),
    }
    for name, images in mixtures.items():
        (tmp_path / "data" / name).parent.mkdir(exist_ok=True)
        for number, image in enumerate(images, 1):
            soundfile.write(tmp_path / "data" / f"{name}_sim_{number}.wav", image.T, RATE, "FLOAT")
    arguments = [
        "compare",
        f"mixtures={tmp_path / 'data'}",
        "+separator.n_iter=2",
        f"run_dir={tmp_path / 'out'}",
    ]
    main([*arguments, "sweep=table1"])
    table = capsys.readouterr().out.partition("Image SDR (dB)")[2].split("\n\n")[0].splitlines()
    assert table[0].split() == ["instantaneous", "speech", "<b>"]
    assert [row.split()[0] for row in table[1:]] == [*list(SYSTEMS)[1:], "default"]
    assert len(list(tmp_path.glob("out/*/wandb/offline-run-*"))) == 6
    assert "<b>" not in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")

    images = mixtures["dev_female3_inst"]
    estimates = fasst(images, preset="nmf_full", n_iter=2)
    [metrics] = tmp_path.glob("out/nmf_full*/metrics.json")
    expected = max(
        np.mean([-20 * np.log10(relative_error(*pair)) for pair in zip(order, images, strict=True)])
        for order in permutations(estimates)
    )
    assert json.loads(metrics.read_text())["sdr/kind/instantaneous speech"] == pytest.approx(
        expected, abs=0.01
    )

    (tmp_path / "data" / "dev_female3_inst_sim_2.wav").unlink()
    assert "lacks an image" in error_line(*arguments)


def test_a_real_panned_mixture_and_a_real_song(shared_data):
    def read(paths):
        return torch.from_numpy(np.stack([soundfile.read(path, dtype="float32")[0].T for path in paths]))

    images = read(shared_data.glob("sisec/with_images/dev2_nodrums_inst_sim_*.wav"))
    assert image_sdr(arraysed.separate(images.sum(0), 16000, "fasst", images=True), images).mean() > 16
    stems = read(
        shared_data / "music" / "80s_rock" / f"{name}.wav" for name in ("bass", "drums", "vocals", "other")
    )
    gains = gains_over_the_mixture(arraysed.separate(stems.sum(0), 44100, "music", images=True), stems)
    assert gains[:3].min() > 0
