"""Files that stand for what users have stored. Never regenerate them."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import arraysed
from arraysed.cli import main
from arraysed.report import saved
from arraysed.separation.fasst.dictionary import Dictionary

FIXTURES = Path(__file__).parent / "fixtures"


def two_chirps():
    time = np.arange(24000) / 24000
    sources = np.stack([np.sin(3000 * time**2) * (time < 0.7), np.sin(9000 * time**3) * (time > 0.3)])
    return np.array([[0.1, 0.06], [0.04, 0.1]]) @ sources + 1e-3 * np.random.RandomState(0).randn(2, 24000)


@pytest.mark.parametrize("version", [1, 2])
def test_models(version):
    model = arraysed.load(FIXTURES / f"model_v{version}.safetensors")
    expected = json.loads((FIXTURES / f"model_v{version}.json").read_text())
    assert (model.classes, model.thresholds) == (["bell", "voice"], {1: 0.4, 2: 0.6})
    for channels, scores in zip(([0], [0, 1]), expected, strict=True):
        found = model.frame_scores(two_chirps(), 24000, channels=channels).scores
        np.testing.assert_allclose(found, scores, atol=2e-3)


def test_a_job_is_reported_and_its_checkpoint_exported(tmp_path):
    job = saved.read_job(shutil.copytree(FIXTURES / "job_v1", tmp_path / "job"))
    main(["report", str(tmp_path)])
    with (tmp_path / "differences.csv").open() as file:
        [row] = csv.DictReader(file)  # from the kept scores
    difference = job.metrics["test/f1/1ch/all"] - job.metrics["test/f1/2ch/all"]
    assert (float(row["difference"]), row["recordings"]) == (pytest.approx(difference, abs=1e-6), "3")
    main(["export", str(job.folder / "best.ckpt"), "-o", str(tmp_path / "model.safetensors")])
    thresholds = arraysed.load(tmp_path / "model.safetensors").thresholds
    assert thresholds == {n: job.metrics[f"threshold/{n}ch"] for n in (1, 2)}


def test_a_finished_job_still_counts_as_finished(tmp_path, capsys):
    job = shutil.copytree(FIXTURES / "job_v1", tmp_path / "job")
    sizes = ["crnn.channels=[2]", "crnn.hidden=2", "front_end.n_mels=8", "loader.batch_size=2"]
    data = ["data=folder", "data.root=corpus"]
    main(["train", "regime=iva_mixed", *data, *sizes, "trainer.max_steps=4", f"run_dir={job}"])
    assert "already finished" in capsys.readouterr().out


def test_a_dictionary():
    dictionary = Dictionary.load(FIXTURES / "dictionary_v1.safetensors")
    assert dictionary.atoms.tolist() == [[1, 2], [3, 4], [5, 6]]
    assert dictionary.frequencies.tolist() == [0, 4000, 8000]
