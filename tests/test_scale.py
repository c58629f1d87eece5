"""Launchers, DDP and the Optuna search, with real processes."""

import json
import subprocess
import sys

import pytest
import torch
from builders import error_line, job_folder, wandb_records

from arraysed.cli import main
from arraysed.export.checkpoint import read_checkpoint
from arraysed.tensor_files import read_tensors


def run(*arguments):
    return subprocess.run([sys.executable, "-m", "arraysed", *arguments], capture_output=True, text=True)


def metrics(job):
    return json.loads((job / "metrics.json").read_text())


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_parallel_jobs_share_one_prior_and_outlive_a_failure(tiny_job, tmp_path, launcher):
    places = [f"run_dir={tmp_path}/run", f"cache_dir={tmp_path}/cache", "loader.num_workers=1"]
    jobs = ["regime=iva_dnn_4ch", "optimizer.lr=1e30,0.01,0.02", f"launcher={launcher}"]
    result = run("train", *tiny_job, *jobs, *places)
    assert result.returncode == 1
    assert "failed: the loss is not finite" in result.stderr.splitlines()[-1]
    assert len(list(tmp_path.glob("run/*/metrics.json"))) == 2
    assert len(list(tmp_path.glob("run/*/curves/prior"))) == 1
    assert (tmp_path / "run" / "report.html").read_text().count("it failed") == 1


def test_the_slurm_launcher_asks_for_requeueing(capsys):
    main(["train", "launcher=slurm", "--cfg", "hydra", "-p", "hydra.launcher"])
    shown = capsys.readouterr().out
    assert "SlurmLauncher" in shown
    assert "max_num_timeout: 20" in shown


def test_two_ranks_count_as_one_process_does(tiny_corpus, tiny_job, tmp_path):
    # Batches of 6 leave the ranks with unequal shares of the scoring.
    sweep = ["-m", "regime=iva_mixed", "seed=0,1", "loader.batch_size=6", f"run_dir={tmp_path}"]
    result = run("train", "trainer=ddp", *tiny_job, "trainer.devices=2", *sweep)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("Test F1 (%):") == 2
    job = job_folder(tmp_path, "iva_mixed", 1)
    assert "train/loss" in {i.key or i.nested_key[0] for r in wandb_records(job) for i in r.history.item}

    scoring = ["evaluate", f"model={job}/model.safetensors", "data=folder", f"data.root={tiny_corpus}"]
    scoring += ["loader.batch_size=6", "trainer.accelerator=cpu"]
    for name, options in {"test": [], "val": ["split=val"], "both": ["trainer.devices=2"]}.items():
        main([*scoring, *options, f"run_dir={tmp_path / name}"])
        counted = {key: value for key, value in metrics(tmp_path / name).items() if "/f1" in key}
        assert counted == {key: metrics(job)[key] for key in counted}
    alone, shared = (read_tensors(folder / "scores.safetensors")[0] for folder in (tmp_path / "test", job))
    torch.testing.assert_close(shared, alone)
    # These were counted during training, before the checkpoint was read back.
    during = read_checkpoint(job / "checkpoints" / "best.ckpt")["DetectionData"]["validation_f1"]
    assert during == pytest.approx({n: metrics(tmp_path / "val")[f"val/f1/{n}ch/all"] for n in range(1, 5)})


def test_a_rank_that_diverges_gives_the_cause(tiny_job, tmp_path):
    options = ["trainer.devices=2", "optimizer.lr=1e30", "wandb.mode=disabled", f"run_dir={tmp_path}"]
    assert "not finite at update" in error_line("train", *tiny_job, *options)


def test_a_search_follows_validation_and_can_be_continued(tiny_job, tmp_path, capsys):
    search = [
        "train",
        "sweep=search",
        "regime=sed_1ch",
        *tiny_job,
        "wandb.mode=disabled",
        f"run_dir={tmp_path}",
    ]
    for n_trials in (2, 3):
        main([*search, f"hydra.sweeper.n_trials={n_trials}"])
    output = capsys.readouterr().out
    assert output.count("already finished") == 2
    scores = [metrics(path.parent)["val/f1_as_trained"] for path in tmp_path.glob("*/metrics.json")]
    assert len(set(scores)) == 3
    assert f"Best on validation, with F1 {100 * max(scores):.1f}: " in output.splitlines()[-1]


@pytest.mark.parametrize(("rates", "is_reported"), [("1e30,0.01", True), ("1e30,1e31", False)])
def test_a_search_outlives_failed_trials(tiny_job, tmp_path, rates, is_reported):
    search = ["sweep=search", "hydra.sweeper.n_trials=4", f"optimizer.lr=choice({rates})", "regime=sed_1ch"]
    result = run("train", *search, *tiny_job, "wandb.mode=disabled", f"run_dir={tmp_path}")
    assert "not finite" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
    assert (tmp_path / "report.html").exists() == is_reported
