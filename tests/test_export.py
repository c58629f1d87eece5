"""`arraysed export` and `arraysed evaluate`."""

import json
import os
import shutil
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from builders import error_line, job_folder, mixing_matrix, modulated_noise

import arraysed
from arraysed.cli import main
from arraysed.training.tracking import Tracker


@pytest.fixture
def job(paper_sweep):
    return job_folder(paper_sweep, "iva_dnn_mixed")


def test_any_checkpoint_exports(job, tmp_path):
    for name in ("best", "last"):
        main(
            ["export", str(job / "checkpoints" / f"{name}.ckpt"), "-o", str(tmp_path / f"{name}.safetensors")]
        )
    assert (tmp_path / "best.safetensors").read_bytes() == (job / "model.safetensors").read_bytes()
    last = torch.load(job / "checkpoints" / "last.ckpt", weights_only=True)
    assert arraysed.load(tmp_path / "last.safetensors").thresholds == last["DetectionData"]["thresholds"]


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("made_by_a_pickle",)


def test_bad_checkpoints_get_one_line_and_run_no_code(job, tmp_path):
    path, out = tmp_path / "a.ckpt", tmp_path / "model.safetensors"
    path.write_bytes((job / "checkpoints" / "best.ckpt").read_bytes()[:5000])
    assert "truncated" in error_line("export", path, "-o", out)
    for content in ({"state_dict": {}}, [3], MakesAFolder()):
        torch.save(content, path)
        assert "not the checkpoint of an arraysed detector" in error_line("export", path, "-o", out)
    assert not Path("made_by_a_pickle").exists()
    assert "is an input" in error_line("export", path, "-o", path)
    assert "arraysed export" in error_line("detect", job / "checkpoints" / "best.ckpt", "a.wav")
    assert "tuned for 1 to 4" in error_line(
        "export", job / "model.safetensors", "--onnx", out, "--channels", "5"
    )
    assert not out.exists()


@pytest.mark.parametrize(("regime", "n_channels"), [("iva_dnn_mixed", 2), ("iva_4ch", 3), ("sed_1ch", 1)])
def test_onnx_matches_torch_at_any_length(paper_sweep, tmp_path, regime, n_channels):
    model = job_folder(paper_sweep, regime) / "model.safetensors"
    main(["export", str(model), "--onnx", str(tmp_path / "a.onnx"), "--channels", str(n_channels)])
    import onnxruntime  # after the export, which switches its telemetry off

    session, detector = onnxruntime.InferenceSession(tmp_path / "a.onnx"), arraysed.load(model)
    signals = [
        0.05 * mixing_matrix(n_channels, 4) @ modulated_noise(4, n) for n in (1, 700, 24001, 180000, 500000)
    ]
    signals += [torch.zeros(n_channels, 9000), signals[2] * (torch.arange(n_channels) > 0)[:, None]]
    signals += [0.01 * signals[3] + 0.3 * torch.sin(0.2 * torch.arange(180000))]  # shows the window's leakage
    for audio in signals:
        [scores] = session.run(None, {"audio": audio[None].numpy()})
        np.testing.assert_allclose(scores, detector(audio[None]), atol=3e-4)
    metadata = {
        name: json.loads(session.get_modelmeta().custom_metadata_map[name])
        for name in ("classes", "threshold")
    }
    assert metadata == {"classes": detector.classes, "threshold": detector.thresholds[n_channels]}
    assert b"site-packages" not in (tmp_path / "a.onnx").read_bytes()


@pytest.mark.parametrize(("offline", "n_artifacts"), [(False, 1), (True, 0)])
def test_online_runs_store_the_model(job, offline, n_artifacts):
    run = Mock(offline=offline)
    Tracker(run).log_results({}, [{"class": "a"}], job / "model.safetensors")
    assert [call.args for call in run.log_artifact.call_args_list] == [
        (job / "model.safetensors",)
    ] * n_artifacts


def evaluate(model, corpus, folder, *overrides):
    places = [f"model={model}", f"data.root={corpus}", f"run_dir={folder}"]
    main(["evaluate", "data=folder", *places, "trainer.accelerator=cpu", *overrides])
    return json.loads((folder / "metrics.json").read_text())


@pytest.mark.parametrize(("name", "split"), [("model.safetensors", "test"), ("checkpoints/best.ckpt", "val")])
def test_evaluation_repeats_the_jobs_figures(job, tiny_corpus, tmp_path, name, split):
    reported = json.loads((job / "metrics.json").read_text())
    figures = evaluate(job / name, tiny_corpus, tmp_path, f"split={split}")
    assert f"{split}/f1/4ch/overlap" in figures
    assert figures == pytest.approx({key: reported[key] for key in figures}, abs=1e-3)
    assert "already holds results" in error_line("evaluate", f"model={job / name}", f"run_dir={tmp_path}")


def test_evaluation_keeps_the_models_thresholds_and_matches_classes_by_name(
    job, tiny_corpus, tmp_path, capsys
):
    shutil.copytree(tiny_corpus / "test", tmp_path / "corpus" / "val")  # alone, and with fewer classes
    labels = sorted(tmp_path.rglob("*.tsv"))
    labels[0].write_text(labels[0].read_text() + f"{labels[0].stem}.wav\t0\t1\taardvark\n")
    figures = evaluate(job / "model.safetensors", tmp_path / "corpus", tmp_path / "out", "split=val")
    reported = json.loads((job / "metrics.json").read_text())
    assert figures == pytest.approx(
        {key: reported[key.replace("val/", "test/")] for key in figures}, abs=1e-3
    )
    assert "model lacks these classes: aardvark" in capsys.readouterr().out

    for path in labels:
        path.write_text("filename\tonset\toffset\tevent_label\na.wav\t0\t1\taardvark\n")
    arguments = [
        "evaluate",
        f"model={job / 'model.safetensors'}",
        "data=folder",
        f"data.root={tmp_path / 'corpus'}",
    ]
    assert "are none of the data's" in error_line(*arguments, "split=val")
    assert "the test split is empty" in error_line(*arguments)
