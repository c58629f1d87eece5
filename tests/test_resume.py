"""Jobs and sweeps that are stopped, killed or starved, and then continued."""

import json
import os
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import soundfile
from builders import error_line, job_folder, wandb_records

from arraysed.cli import main
from arraysed.export.checkpoint import read_checkpoint
from arraysed.report import saved
from arraysed.report.groups import group_jobs
from arraysed.training.optimised import Optimised

CHECKOUT = Path(__file__).parents[1]
ARRAYSED = [sys.executable, "-m", "arraysed"]


@pytest.fixture
def stop_at(monkeypatch):
    """Interrupts the next fit that reaches an update, as Ctrl-C would."""

    def arm(update, module_name="DetectorModule"):
        def before_backward(module, loss):
            if type(module).__name__ == module_name and module.global_step + 1 == update:
                monkeypatch.undo()
                raise KeyboardInterrupt

        monkeypatch.setattr(Optimised, "on_before_backward", before_backward)

    yield arm
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Lightning ignores it after an interruption.


def interrupted(arguments):
    with pytest.raises(SystemExit) as stop:
        main(arguments)
    assert stop.value.code == 130


def results(job):
    return [(job / name).read_bytes() for name in ("model.safetensors", "metrics.json")]


@pytest.mark.parametrize(("update", "workers", "said"), [(2, 0, 0), (4, 1, 2), (5, 0, 4)])
def test_a_stopped_job_ends_as_one_left_alone(
    paper_sweep, tiny_job, tmp_path, stop_at, capsys, update, workers, said
):
    arguments = ["train", "regime=iva_mixed", *tiny_job, f"loader.num_workers={workers}"]
    stop_at(update)
    interrupted([*arguments, f"run_dir={tmp_path / 'a b'}"])
    command = shlex.split(capsys.readouterr().err.partition("Continue with: ")[2])
    assert command == ["arraysed", *arguments, f"run_dir={tmp_path / 'a b'}"]

    job = (tmp_path / "a b").rename(tmp_path / "moved")
    time.sleep(1)  # W&B names an attempt's folder by the second.
    main([*arguments, f"run_dir={job}"])
    assert (f"Resuming from its checkpoint at update {said}" in capsys.readouterr().out) == bool(said)
    assert results(job) == results(job_folder(paper_sweep, "iva_mixed"))
    runs = [next(r.run for r in wandb_records(job, attempt) if r.HasField("run")) for attempt in (0, 1)]
    assert runs[0].run_id == runs[1].run_id
    if said:
        assert {path.parent.name for path in job.glob("curves/*/*.csv")} == {
            "detector",
            f"detector_from_{said}",
        }


def test_a_stopped_prior_goes_on_in_another_job(tiny_job, tmp_path, stop_at, capsys):
    prior = "neural_prior.training={max_steps:5,updates_per_epoch:2}"
    arguments = ["train", "regime=iva_dnn_4ch", *tiny_job, prior, "wandb.mode=disabled"]
    main([*arguments, f"cache_dir={tmp_path}/whole", f"run_dir={tmp_path}/a"])
    stop_at(4, "PriorModule")
    interrupted([*arguments, "seed=1", f"cache_dir={tmp_path}/cut", f"run_dir={tmp_path}/b"])
    main([*arguments, f"cache_dir={tmp_path}/cut", f"run_dir={tmp_path}/c"])
    assert "Resuming the neural prior at update 2" in capsys.readouterr().out
    assert results(tmp_path / "a") == results(tmp_path / "c")
    assert not list(tmp_path.glob("cut/**/*.ckpt"))


def test_changes_are_never_resumed_into(tiny_corpus, tiny_job, tmp_path, stop_at):
    corpus, job = tmp_path / "corpus", tmp_path / "job"
    arguments = ["train", *tiny_job, f"data.root={corpus}", "wandb.mode=disabled", f"run_dir={job}"]

    def fresh_copy():
        shutil.rmtree(corpus, ignore_errors=True)
        shutil.copytree(tiny_corpus, corpus)

    fresh_copy()
    stop_at(3)
    interrupted(arguments)
    before = {path: path.read_bytes() for path in [*job.glob("checkpoints/*"), job / "config.yaml"]}
    assert "another config (trainer.max_steps)" in error_line(*arguments, "trainer.max_steps=9")
    labels = next(corpus.glob("train/*/*.tsv"))
    labels.write_text(labels.read_text().rsplit("\n", 2)[0] + "\n")
    assert "audio or labels that have changed" in error_line(*arguments)
    fresh_copy()
    audio, rate = soundfile.read(path := next(corpus.glob("val/*/*.wav")))
    soundfile.write(path, audio / 2, rate)
    assert "audio or labels that have changed" in error_line(*arguments)
    assert {path: path.read_bytes() for path in before} == before

    fresh_copy()  # The same data in new files, as on another node's disk.
    (last := job / "checkpoints" / "last.ckpt").write_bytes(before[last][:999])
    assert "last.ckpt is truncated" in error_line(*arguments)
    last.write_bytes(before[last])
    main(arguments)
    assert json.loads((job / "metrics.json").read_text())["updates"] == 5
    assert not (job / "failure.txt").exists()
    soundfile.write(path, audio / 2, rate)
    assert "audio or labels that have changed" in error_line(*arguments)
    main([*arguments, "seed=1", f"run_dir={tmp_path / 'other'}"])
    assert len(group_jobs(saved.find_jobs(tmp_path)[0])) == 2


def test_a_resumed_job_keeps_its_prior_when_the_cache_is_lost(paper_sweep, tiny_job, tmp_path, stop_at):
    arguments = ["train", "regime=iva_dnn_4ch", *tiny_job, "wandb.mode=disabled", f"run_dir={tmp_path}/job"]
    stop_at(3)
    interrupted(arguments)
    main([*arguments, f"cache_dir={tmp_path}/empty"])
    assert not (tmp_path / "empty" / "priors").exists()
    assert results(tmp_path / "job") == results(job_folder(paper_sweep, "iva_dnn_4ch"))


def test_a_full_disk_leaves_the_last_checkpoint(paper_sweep, tiny_job, tmp_path, stop_at):
    arguments = ["train", "regime=sed_1ch", *tiny_job, "wandb.mode=disabled", f"run_dir={tmp_path}"]
    stop_at(3)
    interrupted(arguments)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))  # less than a checkpoint
    try:
        assert ".ckpt" in error_line(*arguments)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {path.name: read_checkpoint(path)["global_step"] for path in tmp_path.glob("checkpoints/*")} == {
        "best.ckpt": 2,
        "last.ckpt": 2,
    }
    main(arguments)
    assert results(tmp_path) == results(job_folder(paper_sweep, "sed_1ch"))


@pytest.mark.parametrize("devices", [1, 2])
def test_sigterm_ends_a_sweep_with_the_command_that_continues_it(tiny_job, tmp_path, devices):
    command = [*ARRAYSED, "train", "-m", *tiny_job, "trainer.max_steps=99999", "wandb.mode=disabled"]
    command += [f"trainer.devices={devices}"]  # The ranks hold the pipe open until they have gone too.
    sweep = subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True)
    while sweep.poll() is None and not any(tmp_path.rglob("last.ckpt")):
        time.sleep(0.05)
    sweep.terminate()
    [folder] = tmp_path.glob("outputs/*")
    assert f" run_dir=outputs/{folder.name}\n" in sweep.communicate(timeout=60)[1]
    assert sweep.returncode == 130


def test_a_sweep_that_is_killed_four_times_gives_the_same_results():
    command = [sys.executable, CHECKOUT / "benchmarks" / "faults.py", "--moments=4", "--kills-per-sweep=4"]
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )
    assert "4 of 4 kills left the same results.csv" in result.stdout, result.stdout + result.stderr
