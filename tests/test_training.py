"""Whole jobs and sweeps, through the command line."""

import json
import shutil
from itertools import combinations, product

import pytest
import torch
import yaml
from builders import FRONT_END, config, error_line, job_folder, mixing_matrix, modulated_noise, wandb_records
from torchmetrics.functional.classification import binary_f1_score

import arraysed
from arraysed.cli import main
from arraysed.corpora import folder
from arraysed.metrics import THRESHOLDS
from arraysed.report.kept_scores import read_scores
from arraysed.scoring import ScoreSettings, Tally
from arraysed.tensor_files import read_tensors
from arraysed.training.detector_module import DetectorModule
from arraysed.training.prior_module import PriorModule
from arraysed.training.segments import cut_segments
from arraysed.training.trainer import make_trainer

REGIMES = ["sed_1ch", "iva_4ch", "iva_mixed", "iva_dnn_4ch", "iva_dnn_mixed"]
F1_KEYS = {
    f"{s}/f1/{n}ch/{part}"
    for s, n, part in product(("val", "test"), range(1, 5), ("all", "overlap", "non_overlap"))
}


def metrics(job):
    return json.loads((job / "metrics.json").read_text())


@pytest.mark.parametrize("regime", REGIMES)
def test_each_regime_is_the_papers(paper_sweep, regime):
    job = job_folder(paper_sweep, regime)
    saved = yaml.safe_load((job / "config.yaml").read_text())
    assert (
        saved["regime"]["train_channels"]
        == {"1ch": [1], "4ch": [4], "mixed": [1, 2, 3, 4]}[regime.split("_")[-1]]
    )
    assert saved["separator"]["prior"]["name"] == ("neural" if "dnn" in regime else "gauss")
    assert metrics(job)["updates"] == 5
    assert all(0 <= metrics(job)[key] <= 1 for key in F1_KEYS)


@pytest.mark.parametrize("regime", ["sed_1ch", "iva_dnn_mixed"])
def test_the_exported_model_reproduces_the_reported_scores_from_waveforms(paper_sweep, tiny_corpus, regime):
    job, corpus = job_folder(paper_sweep, regime), folder.load(tiny_corpus)
    model, reported = arraysed.load(job / "model.safetensors"), metrics(job)

    def f1_at(split, n_channels, thresholds):
        scores, counts = [], []
        for segment in cut_segments(corpus.splits[split], 7.5):
            for channels in combinations(range(4), n_channels):
                scores.append(model(segment.audio(24000)[None, list(channels)])[0])
                counts.append(torch.from_numpy(segment.counts(model.classes)))
        scores, counts = torch.cat(scores), torch.cat(counts)
        return [binary_f1_score(scores >= t, counts > 0).item() for t in thresholds]

    for n in (1, 3, 4):
        assert f1_at("test", n, [model.thresholds[n]]) == [
            pytest.approx(reported[f"test/f1/{n}ch/all"], abs=1e-3)
        ]
        assert max(f1_at("val", n, THRESHOLDS)) == pytest.approx(reported[f"val/f1/{n}ch/all"], abs=1e-3)
        assert model.validation_f1[n] == reported[f"val/f1/{n}ch/all"]


def test_the_kept_scores_give_the_reported_figures_again(paper_sweep):
    job = job_folder(paper_sweep, "iva_mixed")
    reported, takes = metrics(job), read_scores(job)
    assert {n: len(own) for n, own in takes.items()} == {1: 8, 2: 12, 3: 8, 4: 2}
    for n, own in takes.items():
        figures = Tally([take.pair for take in own], own[0].scores.classes, ScoreSettings()).figures()
        assert figures == {key: reported[f"test/{n}ch/{key}"] for key in figures}
        assert figures["frame/f1"] == pytest.approx(reported[f"test/f1/{n}ch/all"])
        assert figures["frame/overlap/f1"] == pytest.approx(reported[f"test/f1/{n}ch/overlap"])


def test_a_limit_on_batches_scores_what_was_seen(tiny_job, tmp_path):
    main(
        [
            "train",
            *tiny_job,
            "trainer.limit_val_batches=3",
            "trainer.limit_test_batches=2",
            f"run_dir={tmp_path}",
        ]
    )
    main(["report", str(tmp_path)])
    assert metrics(tmp_path)["test/1ch/frame/f1"] == pytest.approx(metrics(tmp_path)["test/f1/1ch/all"])


def test_checkpoints_hold_the_thresholds_and_load_without_pickles(paper_sweep):
    job = job_folder(paper_sweep, "iva_dnn_4ch")
    best, last = (
        torch.load(job / "checkpoints" / f"{name}.ckpt", weights_only=True) for name in ("best", "last")
    )
    model = arraysed.load(job / "model.safetensors")
    assert best["DetectionData"]["thresholds"] == model.thresholds
    assert last["global_step"] == 5  # in the middle of an epoch
    module = DetectorModule.load_from_checkpoint(
        job / "checkpoints" / "best.ckpt", "cpu", weights_only=True
    ).eval()
    audio = 0.1 * modulated_noise(2, 24000)[None]
    torch.testing.assert_close(module(audio), model(audio), atol=1e-4, rtol=0)


def test_the_prior_is_trained_once_and_stays_frozen(paper_sweep):
    [prior] = (paper_sweep.parent / "cache" / "priors").glob("*.safetensors")
    assert len(list(paper_sweep.glob("*/curves/prior/metrics.csv"))) == 1
    assert len(list((paper_sweep.parent / "cache" / "features").glob("[!.]*"))) == 2
    weights, figures = read_tensors(prior)
    assert set(figures) == {f"prior/val/si_sdr/{name}" for name in ("neural", "gauss", "mixture")}
    for job in (job_folder(paper_sweep, regime) for regime in REGIMES[3:]):
        torch.testing.assert_close(
            dict(arraysed.load(job / "model.safetensors").front_end.state_dict()), weights
        )
        assert figures.items() <= metrics(job).items()


def test_each_job_is_one_wandb_run(paper_sweep):
    ids = set()
    for regime in REGIMES:
        job = job_folder(paper_sweep, regime)
        records = list(wandb_records(job))
        run = next(record.run for record in records if record.HasField("run"))
        ids.add(run.run_id)
        logged = {item.key: json.loads(item.value_json) for item in run.config.update}
        assert (run.run_group, logged["regime"]["name"], logged["front_end"]["n_fft"]) == (
            "paper",
            regime,
            1024,
        )
        history = [item.key or item.nested_key[0] for record in records for item in record.history.item]
        assert {"train/loss", "val/loss", "per_class", *F1_KEYS} <= set(history)
        assert history.count("val/f1/4ch/overlap") == 3  # one point an epoch
        assert ("prior/val/si_sdr/gauss" in history) == (regime == "iva_dnn_4ch")
        summary = {
            i.key or i.nested_key[0]: json.loads(i.value_json)
            for record in records
            for i in record.summary.update
        }
        assert all(summary[key] == metrics(job)[key] for key in F1_KEYS)
    assert len(ids) == 5


def test_the_test_split_decides_nothing(paper_sweep, tiny_corpus, tiny_job, tmp_path, capsys):
    """With other test data, and its own prior and cache, a job ends in the very same model."""
    corpus = shutil.copytree(tiny_corpus, tmp_path / "corpus")
    shutil.rmtree(corpus / "test")
    shutil.copytree(corpus / "train", corpus / "test")
    labels = next(corpus.glob("test/*/*.tsv"))
    labels.write_text(labels.read_text() + f"{labels.stem}.wav\t0\t1\tonly in test\n")
    data = [f"data.root={corpus}", "data.allow_copies=true"]
    main(["train", "regime=iva_dnn_mixed", *tiny_job, *data, f"run_dir={tmp_path / 'job'}"])
    original = job_folder(paper_sweep, "iva_dnn_mixed")
    assert (tmp_path / "job" / "model.safetensors").read_bytes() == (
        original / "model.safetensors"
    ).read_bytes()
    assert metrics(tmp_path / "job")["test/f1/1ch/all"] != metrics(original)["test/f1/1ch/all"]
    assert capsys.readouterr().out.count("No W&B login, so logging offline") == 1


def test_multirun_over_seeds_shares_the_cache(paper_sweep, tiny_job, tmp_path):
    cache = paper_sweep.parent / "cache"
    before = {path: path.stat().st_mtime_ns for path in cache.rglob("[!.]*.*")}
    main(
        [
            "train",
            *tiny_job,
            "-m",
            "regime=glob(*dnn_4*)",
            "seed=0,1",
            f"run_dir={tmp_path}",
            f"cache_dir={cache}",
        ]
    )
    assert {path: path.stat().st_mtime_ns for path in cache.rglob("[!.]*.*")} == before
    first, second = (metrics(job_folder(tmp_path, "iva_dnn_4ch", seed)) for seed in (0, 1))
    assert first == metrics(job_folder(paper_sweep, "iva_dnn_4ch")) != second
    assert "±" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_results_are_never_overwritten(paper_sweep, tiny_job, tmp_path, capsys):
    job = shutil.copytree(job_folder(paper_sweep, "sed_1ch"), tmp_path / "job", symlinks=True)
    written = (job / "model.safetensors").stat().st_mtime_ns
    arguments = ["train", "regime=sed_1ch", *tiny_job, f"run_dir={job}"]
    main(arguments)
    assert "already finished" in capsys.readouterr().out
    assert "results of another config" in error_line(*arguments, "seed=1")
    (job / "metrics.json").unlink()
    assert "weights of another config (optimizer.lr)" in error_line(*arguments, "optimizer.lr=0.1")
    assert (job / "model.safetensors").stat().st_mtime_ns == written


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("regime=iva_4c", "unknown regime 'iva_4c'; choose from best, iva_4ch, iva_dnn_4ch"),
        ("-m regime=sed_1ch,iva4", "unknown regime 'iva4'"),
        ("sweep=papr", "unknown sweep 'papr'; choose from ablation, paper"),
        ("sweep=paper data.root=nowhere", "data.root: no such folder: nowhere"),
        ("data.root=???", "data.root is not set"),
        ("trainer.max_step=3", "trainer.max_step"),
        ("+trainer.speed=3", "speed"),
        ("trainer.devices=3", "multiple of the 3 devices"),
        ("+trainer.num_nodes=2", "one machine"),
        ("loader.batch_size=0", "loader.batch_size"),
        ("seed=1,2", "--multirun"),
        ("wandb.mode=online", "needs a login"),
        ("+hydra.job.env_set.WANDB_API_KEY=abc", "oc.env"),
        ("regime=iva_dnn_4ch neural_prior.training.remix_seconds=11", "single-event stretches"),
    ],
)
def test_bad_settings_get_one_line_before_training(overrides, message, tiny_job, tmp_path):
    assert message in error_line("train", *tiny_job, *overrides.split(), f"run_dir={tmp_path}")
    assert not list(tmp_path.rglob("config.yaml"))


def test_a_diverging_job_stops_and_its_sweep_goes_on(tiny_job, tmp_path, capsys):
    with pytest.raises(SystemExit, match="not finite"):
        main(["train", "-m", *tiny_job, "optimizer.lr=1e30,0.01", f"run_dir={tmp_path}"])
    assert "Traceback" not in capsys.readouterr().err
    assert len(list(tmp_path.glob("*/config.yaml"))) == 2
    assert len(list(tmp_path.glob("*/model.safetensors"))) == 1
    assert "it failed: the loss is not finite at update" in (tmp_path / "report.html").read_text()


def test_a_sweep_can_grow_by_a_seed(tiny_job, tmp_path, capsys):
    folder = tmp_path / "données (1)"  # Hydra would want quotes round it.
    for seeds in ("0", "1,0"):
        main(
            [
                "train",
                "-m",
                *tiny_job,
                "separator.prior=laplace",
                f"seed={seeds}",
                "wandb.mode=disabled",
                f"run_dir={folder}",
            ]
        )
    assert capsys.readouterr().out.count("already finished") == 1
    assert len(list(folder.glob("*/metrics.json"))) == 2


def test_the_detector_learns(tiny_corpus, tiny_job, tmp_path):
    corpus = shutil.copytree(tiny_corpus / "train", tmp_path / "corpus" / "train").parent
    for split in ("val", "test"):
        shutil.copytree(corpus / "train", corpus / split)
    longer = [
        "trainer.max_steps=400",
        "loader.updates_per_epoch=400",
        "optimizer.lr=0.01",
        "data.allow_copies=true",
        "wandb.mode=disabled",
    ]
    main(
        [
            "train",
            "regime=iva_mixed",
            *tiny_job,
            *longer,
            f"data.root={corpus}",
            f"run_dir={tmp_path / 'job'}",
        ]
    )
    assert min(metrics(tmp_path / "job")[f"test/f1/{n}ch/all"] for n in range(1, 5)) > 0.8


def test_the_prior_learns_through_the_iterations():
    torch.manual_seed(0)
    small = {"n_fft": 128, "hop": 64, "n_mels": 8}
    separator = {
        "name": "iva",
        "n_iter": 8,
        "prior": {"name": "neural", "n_fft": 128, "n_mels": 8, "hidden": 8},
    }
    module = PriorModule(
        FRONT_END | small | {"separator": separator}, config("optimizer.lr=0.01")["optimizer"]
    )
    images = [
        mixing_matrix(2, 2, seed).T[..., None] * modulated_noise(2, 12000, seed)[:, None]
        for seed in range(68)
    ]
    train, val = (torch.utils.data.DataLoader(part, 4) for part in (images[8:], images[:8]))
    trainer = make_trainer("prior", {"max_steps": 60, "accelerator": "cpu"}, [], [])
    [before] = trainer.validate(module, val, verbose=False)
    trainer.fit(module, train, val)
    [after] = trainer.validate(module, val, verbose=False)
    assert after["prior/val/si_sdr/neural"] > before["prior/val/si_sdr/neural"] + 3
    assert after["prior/val/si_sdr/gauss"] == before["prior/val/si_sdr/gauss"]
