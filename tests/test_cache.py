"""The cache's entries, and `arraysed cache`."""

import shutil

import pytest
from builders import error_line, job_folder

from arraysed.cache import built_once, in_use
from arraysed.cli import main

KEY = "0123456789abcdef0123"


def build_folder(calls):
    def build(staged):
        calls.append(staged)
        (staged / "part").mkdir(parents=True)
        (staged / "part" / "a.wav").write_text("whole")

    return build


@pytest.mark.parametrize(
    "damage",
    [lambda file: file.write_text("cut"), lambda file: file.write_text("wrong"), lambda file: file.unlink()],
)
def test_a_damaged_entry_is_rebuilt(tmp_path, damage):
    calls = []
    for _ in range(2):
        entry = built_once(tmp_path / KEY, build_folder(calls))
    assert len(calls) == 1
    damage(entry / "part" / "a.wav")
    assert (built_once(entry, build_folder(calls)) / "part" / "a.wav").read_text() == "whole"


def test_what_a_killed_build_left_is_dropped(tmp_path):
    calls = []
    shutil.rmtree(built_once(tmp_path / KEY, build_folder(calls)))
    calls[0].mkdir()
    (calls[0] / "half.wav").touch()
    assert [path.name for path in built_once(tmp_path / KEY, build_folder(calls)).iterdir()] == ["part"]


def test_a_job_mends_a_damaged_cache(paper_sweep, tiny_job, tmp_path):
    cache = shutil.copytree(paper_sweep.parent / "cache", tmp_path / "cache")
    for path in [*cache.glob("priors/*.safetensors"), *cache.glob("checked/[!.]*"), *cache.rglob("*0.npy")]:
        data = path.read_bytes()
        path.write_bytes(data[: len(data) // 2] + bytes(8) + data[len(data) // 2 + 8 :])
    main(["train", "regime=iva_dnn_mixed", *tiny_job, f"cache_dir={cache}", f"run_dir={tmp_path / 'job'}"])
    original = job_folder(paper_sweep, "iva_dnn_mixed")
    assert (tmp_path / "job" / "metrics.json").read_text() == (original / "metrics.json").read_text()


def test_the_command_shows_and_clears_only_its_own(paper_sweep, tmp_path, capsys):
    cache = shutil.copytree(paper_sweep.parent / "cache", tmp_path / "cache")
    (own := cache / "features" / "my notes.txt").write_text("mine")

    def shown(*options):
        main(["cache", str(cache), *options])
        rows = [line.split() for line in capsys.readouterr().out.splitlines()[1:]]
        return {kind: (int(count), float(size)) for kind, count, size in rows}

    size = sum(path.stat().st_size for path in cache.rglob("*.npy")) / 1e6
    assert shown()["features"] == (2, pytest.approx(size, abs=0.1))
    with in_use(cache):
        assert "a running job" in error_line("cache", cache, "--clear")
    assert "choose from features" in error_line("cache", cache, "--clear", "..")
    after = shown("--clear", "features")
    assert (after["features"][0], after["priors"][0]) == (0, 1)
    assert set(shown("--clear").values()) == {(0, 0)}
    assert [path for path in cache.rglob("*") if path.is_file()] == [own]
