"""The sweep's summary in W&B, and jobs when W&B fails."""

import json
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest
import soundfile
import wandb
from builders import job_folder, wandb_records

from arraysed.cli import main
from arraysed.report import saved


def test_a_sweep_ends_with_a_summary_run(paper_sweep):
    records = list(wandb_records(paper_sweep))
    run = next(record.run for record in records if record.HasField("run"))
    assert (run.run_group, run.job_type) == ("paper", "summary")
    charts = [json.loads(item.value_json) for record in records for item in record.config.update]
    titles = {chart["panel_config"]["stringSettings"]["title"] for chart in charts if "panel_config" in chart}
    assert {title.partition(":")[0] for title in titles} == {
        *("All segments", "Without overlap", "With overlap"),
        *("Validation", "Test"),
    }

    [files] = paper_sweep.glob("wandb/offline-run-*/files")
    [chart] = (json.loads(path.read_text()) for path in files.rglob("With overlap*.table.json"))
    points = {(name, n): f1 for n, name, f1 in chart["data"]}
    figure = saved.read_job(job_folder(paper_sweep, "iva_4ch")).metrics["test/f1/3ch/overlap"]
    assert (len(points), points["iva_4ch", 3]) == (20, pytest.approx(100 * figure))
    [table] = (json.loads(path.read_text()) for path in files.rglob("results*.table.json"))
    header, *rows = (paper_sweep / "results.csv").read_text().splitlines()
    assert (table["columns"], len(table["data"])) == (header.split(","), len(rows))
    clips = [soundfile.read(path)[0] for path in files.rglob("*.wav")]
    assert len(clips) == 10  # a microphone and four sources, for each of two priors
    assert max(abs(clip).max() for clip in clips) == pytest.approx(0.9, abs=0.01)


@pytest.fixture
def broken_server():
    class Unavailable(BaseHTTPRequestHandler):
        def do_POST(self):
            self.server.n_requests += 1
            self.send_error(503)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Unavailable) as server:
        server.n_requests = 0
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_an_unreachable_server_costs_nothing_and_no_key_is_kept(tiny_job, tmp_path, broken_server):
    secrets = {"WANDB_API_KEY": "5ec2e7" * 6 + "abcd", "OTHER": "hunter2hunter2"}
    address = {"WANDB_BASE_URL": f"http://127.0.0.1:{broken_server.server_port}"}
    options = ["wandb.timeout=2", "+hub_token=${oc.env:OTHER}", f"run_dir={tmp_path}"]
    command = [sys.executable, "-m", "arraysed", "train", "-m", *tiny_job, *options]
    inherited = {name: value for name, value in os.environ.items() if name != "WANDB_SERVICE"}
    output = subprocess.check_output(command, env=inherited | secrets | address, text=True, timeout=200)
    assert broken_server.n_requests > 0
    assert "W&B cannot be reached" in output
    history = {
        i.key or i.nested_key[0]
        for r in wandb_records(job_folder(tmp_path, "iva_4ch"))
        for i in r.history.item
    }
    assert "test/f1/4ch/all" in history
    kept = output.encode() + b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    assert not any(secret.encode() in kept for secret in secrets.values())


def test_a_run_that_breaks_midway_costs_nothing(tiny_job, tmp_path, monkeypatch, capsys):
    def broken(*_):
        raise BrokenPipeError

    monkeypatch.setattr(wandb.Run, "log", broken)
    main(["train", *tiny_job, f"run_dir={tmp_path}"])
    assert capsys.readouterr().out.count("W&B failed") == 1
    assert saved.read_job(tmp_path).metrics["updates"] == 5
