"""`regime=best`, its ablation, and the simulator's source images."""

import csv

import numpy as np
import pytest
import torch
from builders import config, detector, error_line, job_folder

import arraysed
from arraysed.audio import read_audio
from arraysed.cli import main
from arraysed.corpora import folder
from arraysed.report import saved
from arraysed.report.configs import differences, flattened
from arraysed.simulate.images import read_images
from arraysed.training.augment import augmented
from arraysed.training.segments import Segment, cut_segments
from arraysed.training.settings import AugmentSettings
from arraysed.training.true_sources import TrueSourceCache


@pytest.fixture(scope="module")
def ablation(tiny_job, tmp_path_factory):
    root = tmp_path_factory.mktemp("ablation")
    main(["train", "sweep=ablation", *tiny_job, f"run_dir={root}"])
    return root


def test_the_ablation_is_reported_by_regime(ablation):
    with (ablation / "differences.csv").open() as file:
        rows = list(csv.DictReader(file))
    parts = ("one_mic", "no_augment", "iva", "true_sources")
    assert {row["group"] for row in rows} == {"sed_1ch", "best", *(f"best_{part}" for part in parts)}
    assert {row["baseline"] for row in rows} == {"sed_1ch"}
    assert len({path.read_bytes() for path in ablation.glob("*/model.safetensors")}) == 6
    assert "Directions, with the detector of best" in (ablation / "report.html").read_text()


def test_the_papers_regimes_take_nothing_from_ours():
    plain = config("regime=iva_mixed")
    changed = set(differences([plain, config("regime=best")]))
    assert changed & dict(flattened(plain)).keys() == {
        *("regime.name", "optimizer.lr"),
        *("separator.name", "separator.n_iter", "separator.prior.name"),
    }


@pytest.mark.parametrize("n_channels", [1, 2, 4])
def test_the_model_gives_the_cached_scores_from_waveforms(ablation, tiny_corpus, tmp_path, n_channels):
    job = job_folder(ablation, "best")
    model, metrics = arraysed.load(job / "model.safetensors"), saved.read_job(job).metrics
    hits = errors = 0
    for segment in cut_segments(folder.load(tiny_corpus).splits["test"], 7.5):
        subsets = torch.tensor(segment.subsets(n_channels))
        found = (model(segment.audio(24000)[subsets]) >= model.thresholds[n_channels]).numpy()
        labelled = segment.counts(model.classes) > 0
        hits, errors = hits + (found & labelled).sum(), errors + (found != labelled).sum()
    assert hits > 0
    assert 2 * hits / (2 * hits + errors) == pytest.approx(metrics[f"test/f1/{n_channels}ch/all"], abs=1e-3)


def test_onnx_matches_torch(ablation, tiny_corpus, tmp_path):
    model = job_folder(ablation, "best") / "model.safetensors"
    main(["export", str(model), "--onnx", str(tmp_path / "a.onnx"), "--channels", "2"])
    import onnxruntime

    session, loaded = onnxruntime.InferenceSession(tmp_path / "a.onnx"), arraysed.load(model)
    audio = read_audio(next(tiny_corpus.rglob("*.wav")), 24000)[None, :2]
    for signal in (audio[..., :1], audio[..., :50001], audio.repeat(1, 1, 3), 0 * audio):
        [scores] = session.run(None, {"audio": signal.numpy()})
        np.testing.assert_allclose(scores, loaded(signal), atol=1e-3)


@pytest.mark.parametrize(
    ("start", "regime", "window"), [("best", "iva_4ch", None), ("sed_1ch", "best", 2048)]
)
def test_in_fine_tuning_the_regime_brings_its_front_end(ablation, tiny_job, tmp_path, start, regime, window):
    source = job_folder(ablation, start) / "model.safetensors"
    main(["train", f"regime={regime}", *tiny_job, f"init_from={source}", f"run_dir={tmp_path}"])
    tuned = arraysed.load(tmp_path / "model.safetensors").settings
    assert (tuned.front_end.separator_n_fft, tuned.crnn) == (window, arraysed.load(source).settings.crnn)


def test_a_longer_separator_window_keeps_the_detectors_frames():
    audio = torch.randn(2, 1, 30001)
    plain, long = (detector(**own).front_end(audio) for own in ({}, {"separator_n_fft": 4096}))
    torch.testing.assert_close(long, plain, atol=5e-3, rtol=0)


def test_each_source_gets_its_share_of_the_mixture():
    sources = torch.stack([torch.randn(24000), torch.zeros(24000)])[None]
    loud, empty = detector(mixture_share=0.01).front_end.of_sources(sources, None)[0]
    torch.testing.assert_close(loud - empty, torch.full_like(loud, np.log10(101)), atol=0.01, rtol=0)


def test_one_subset_of_each_size_varies_between_segments(tiny_corpus):
    [recording, *_] = folder.load(tiny_corpus).recordings
    drawn = [Segment(recording, start, 1, max_subsets=1).subsets(2) for start in range(100)]
    assert {len(subsets) for subsets in drawn} == {1}
    assert len({subsets[0] for subsets in drawn}) == 6


def test_augmentation_shifts_and_colours_each_source_within_its_limits():
    torch.manual_seed(0)
    log_mel = torch.full((50, 4, 3, 64), -4.0)
    log_mel[..., 30] = 0
    shifted = augmented(log_mel, AugmentSettings(gain_db=0, eq_db=0, eq_knots=2, shift_bands=3))
    assert shifted.argmax(3).unique().tolist() == list(range(27, 34))
    assert (shifted.argmax(3)[:, 0] != shifted.argmax(3)[:, 1]).any()
    change = augmented(log_mel, AugmentSettings(gain_db=5, eq_db=6, eq_knots=10, shift_bands=0)) - log_mel
    assert 0.9 < change.abs().max() <= 1.1
    assert change.std(2).max() < 1e-6 < change.std(3).min()


def test_true_sources_are_one_event_each_with_the_noise(tiny_corpus, tmp_path):
    recording = folder.load(tiny_corpus).splits["train"][0]
    audio, images = read_audio(recording.path, 24000), read_images(recording.path)
    parts = torch.stack([image.part(0, audio.shape[1]) for image in images])
    first_stream = audio - parts.sum(0) + parts[::4].sum(0)
    cache, segment = TrueSourceCache(tmp_path, detector().front_end), Segment(recording, 20, 50)
    cache.fill([(segment, [3])])
    expected = cache.front_end.of_sources(first_stream[[0, 0, 0, 1], None, 48000:168000], None)
    np.testing.assert_allclose(np.load(cache.entry(segment, 3))[:, :1], expected, atol=0.01)


def test_true_sources_need_images(tiny_job, tmp_path):
    small = ["data.recordings={train:2,val:2,test:2}", "data.duration=4", "data.clips_per_class=3"]
    main(["simulate", *small, "data.rooms={train:1,val:1,test:1}", "data.positions=2", f"out={tmp_path}/a"])
    arguments = ["train", "regime=best", "+regime.true_sources=true", *tiny_job, f"data.root={tmp_path}/a"]
    assert "data.images=true" in error_line(*arguments)


def test_the_demo_shortens_only_iva():
    assert [config(f"regime={name}")["separator"]["n_iter"] for name in ("iva_4ch", "best")] == [8, 2]
    assert config("data=scenes", "data.events=.")["separator"]["n_iter"] == 20
