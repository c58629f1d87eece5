"""`data=folder` and `arraysed check` on users' own layouts, and fine-tuning on them."""

import json
import shutil

import numpy as np
import pytest
import soundfile
import torch
from builders import error_line, job_folder, write_files, write_noise

import arraysed
from arraysed import Event, InputError
from arraysed.cli import main
from arraysed.corpora import folder
from arraysed.corpora.splits import read_splits


def names(corpus):
    return {split: [recording.name for recording in part] for split, part in corpus.splits.items()}


def flat(root, count, first=0, **options):
    for n in range(first, first + count):
        write_noise(root / f"rec {n}.v2.wav", **options)
        write_files(root, {f"rec {n}.v2.txt": f"0.5\t1.5\t{'dog' if n % 2 else 'cat'}\n"})
    return root


LAYOUTS = {
    "beside": {
        "Train/é/a.txt": "0\t1\tdog",
        "valid/a.flac.csv": "0,5;1;cat",
        "test_set/b.Table.1.selections.txt": "",
    },
    "parallel": {
        "labels/Train/é/a.tsv": "0,1,dog",
        "labels/valid/a_labels.txt": "0.5,1,cat",
        "labels/b.csv": "",
    },
    "one table": {
        "meta.csv": "path,start,end,class\nTrain\\e\u0301\\a.wav,0,1,dog\nvalid/a,.5,1,cat\nb.WAV,,,"
    },
    "a table a split": {
        "Train/all.tsv": "é/a.wav\t0\t1\tdog",
        "valid/all.tsv": "a.flac\t0.5\t1\tcat",
        "test_set/all.tsv": "b.wav",
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_corpus(layout, tmp_path):
    for name in ("Train/é/a.wav", "valid/a.flac", "test_set/b.WAV"):
        write_noise(tmp_path / name)
    write_files(
        tmp_path, LAYOUTS[layout] | {"README.txt": "1 2 3", "gear.csv": "mic,gain\nx,3", "empty.txt": ""}
    )
    corpus = folder.load(tmp_path)
    assert names(corpus) == {"train": ["Train/é/a.wav"], "val": ["valid/a.flac"], "test": ["test_set/b.WAV"]}
    assert [r.events for r in corpus.recordings] == [(Event(0, 1, "dog"),), (Event(0.5, 1, "cat"),), ()]
    assert (corpus.classes, corpus.has_made_splits) == (("cat", "dog"), False)


@pytest.mark.parametrize(
    "files",
    [
        {"l.csv": "file,onset,offset,label,Split\na,0,1,1,Training\nb,0,1,0,val\nc,0,1,1,test"},
        {"l.csv": "a,0.0,1,1\nb,0.0,1,0\nc,0.0,1,1", "s.csv": "filename;split\na.wav;train\nb;dev\nc;eval"},
    ],
)
def test_splits_from_a_column_and_classes_from_numbers(files, tmp_path):
    for name in "abc":
        write_noise(tmp_path / f"{name}.wav")
    corpus = folder.load(write_files(tmp_path, files), classes=["cat", "dog"])
    assert names(corpus) == {"train": ["a.wav"], "val": ["b.wav"], "test": ["c.wav"]}
    assert corpus.classes == ("cat", "dog")


@pytest.mark.parametrize(
    ("audio", "labels"),
    [
        (["development/train/0", "development/validation/0", "development/test/0"], None),
        (["dev-train/0", "dev-val/0", "dev-test/train/0"], None),
        (["audio/0", "audio/1", "audio/2"], ["metadata/train.tsv", "metadata/val.tsv", "metadata/test.tsv"]),
        (["train/0", "val/0", "test/0"], ["train.tsv", "val.tsv", "test.tsv"]),
    ],
)
def test_stated_splits_are_kept(audio, labels, tmp_path):
    for place, name in enumerate(audio):
        write_noise(tmp_path / f"{name}.wav")
        write_files(tmp_path, {labels[place] if labels else f"{name}.txt": f"{name[-1]}.wav\t0\t1\tdog"})
    assert list(names(folder.load(tmp_path)).values()) == [[f"{name}.wav"] for name in audio]


def test_labels_never_go_to_the_wrong_recording_or_get_lost(tmp_path):
    flat(tmp_path / "train", 3)
    write_noise(tmp_path / "test" / "x.wav")
    write_files(tmp_path, {"train/x.txt": "0,1,dog"})
    with pytest.raises(InputError, match="has labels for train/x, but there is no such audio"):
        folder.load(tmp_path)
    (tmp_path / "train" / "x.txt").unlink()
    (tmp_path / "more.csv").write_bytes("x.wav,0.0,1,café".encode("cp1252"))
    with pytest.raises(InputError, match=r"more\.csv, line 1: this is not UTF-8"):
        folder.load(tmp_path, unlabelled="no_events")


def test_drawn_splits_are_seeded_keep_copies_together_and_keep_every_class_in_training(tmp_path):
    flat(tmp_path, 19, seconds=2, n_channels=1, rate=8000)
    write_files(tmp_path, {"rec 3.v2.txt": "0\t1\trare\n", "copy.txt": "0\t1\tdog\n"})
    soundfile.write(tmp_path / "copy.flac", *soundfile.read(tmp_path / "rec 7.v2.wav", dtype="int16"))
    drawn = [names(folder.load(tmp_path, seed=seed)) for seed in range(12)]
    assert drawn[0] == names(folder.load(tmp_path)) != drawn[1]
    for splits in drawn:
        assert "rec 3.v2.wav" in splits["train"]
        assert all(("copy.flac" in part) == ("rec 7.v2.wav" in part) for part in splits.values())
        assert [len(set(part) - {"copy.flac"}) for part in splits.values()] == [11, 4, 4]


def test_missing_validation_comes_from_training_alone(tmp_path):
    flat(tmp_path / "train", 5)
    flat(tmp_path / "test", 2, first=5)
    splits = names(folder.load(tmp_path))
    assert [len(part) for part in splits.values()] == [4, 1, 2]
    assert splits["val"][0].startswith("train/")


def test_audio_without_labels_is_never_taken_for_silence_unasked(tmp_path):
    write_noise(flat(tmp_path, 5) / "extra.wav")
    with pytest.raises(InputError, match=r"extra\.wav has no labels"):
        folder.load(tmp_path)
    assert [len(folder.load(tmp_path, unlabelled=way).recordings) for way in ("skip", "no_events")] == [5, 6]


def test_check_describes_a_sound_corpus(tmp_path, capsys):
    for first, split in enumerate(("train", "val", "test")):
        flat(tmp_path / split, 2, 2 * first, seconds=18, rate=8000)
    write_files(tmp_path, {"train/rec 0.v2.txt": "0\t9\tcat\n0\t9\tcat"})
    main(["check", str(tmp_path)])
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["train", "2", "0.010", "2", "25.0", "4", "8000"] in lines
    assert ["cat", "2", "1", "1"] in lines
    assert lines[-1] == ["No", "problems", "found"]


def test_check_lists_every_problem_at_once(tmp_path, capsys):
    for first, split in enumerate(("train", "val", "test")):
        flat(tmp_path / split, 3, 3 * first)
    audio = soundfile.read(tmp_path / "train/rec 0.v2.wav")[0]
    soundfile.write(tmp_path / "test/rec 8.v2.wav", audio, 24000)
    soundfile.write(tmp_path / "train/rec 1.v2.wav", audio * [1, 0, 1, 1] + 0.01, 24000)
    soundfile.write(tmp_path / "train/rec 2.v2.wav", audio[:, [0, 1, 2, 1]] * [1, 1, 1, -0.5], 24000)
    soundfile.write(tmp_path / "val/rec 5.v2.wav", audio * np.nan, 24000, "FLOAT")
    write_noise(tmp_path / "val/unlabelled.wav")
    write_files(
        tmp_path,
        {
            "val/rec 3.v2.txt": "1\t30\tdog",
            "val/rec 4.v2.txt": "1\t2\tdog\n2\tx\tdog",
            "test/rec 6.v2.txt": "0\t1\tDog",
            "test/gone.txt": "0\t1\tdog",
            "test/rec 7.v2.wav": "not audio",
        },
    )
    assert "has 11 problems" in error_line("check", tmp_path)
    listed = capsys.readouterr().out
    for problem in (
        "rec 3.v2.wav lasts 2 s, but its labels run past its end, to 30 s",
        "rec 4.v2.txt, line 2: the offset must be a number",
        "unlabelled.wav has no labels",
        "gone.txt has labels for test/gone, but there is no such audio",
        "rec 1.v2.wav: channel 1 is dead",
        "rec 2.v2.wav: channel 3 duplicates channel 1",
        "rec 5.v2.wav holds NaN",
        "rec 7.v2.wav cannot be read as audio",
        "'Dog' is in test, but absent from training",
        "'Dog' and 'dog' count as different classes",
        "one recording is in both the train and the test split",
    ):
        assert problem in listed


@pytest.fixture(scope="module")
def own_job(paper_sweep, tiny_job, tmp_path_factory):
    """A fine-tuned job on recordings of every rate, length, format and channel count."""
    root = tmp_path_factory.mktemp("own")
    start = job_folder(paper_sweep, "iva_dnn_mixed") / "model.safetensors"
    known = arraysed.load(start).classes[-1]
    kinds = [("wav", 1, 48000, 3), ("flac", 6, 16000, 9), ("mp3", 2, 44100, 9), ("ogg", 4, 24000, 2)]
    for n in range(12):
        suffix, n_channels, rate, seconds = kinds[n % 4]
        write_noise(root / "data" / f"take {n}.{suffix}", seconds, rate, n_channels)
        write_files(root / "data", {f"take {n}.csv": f"start;end;label\n0,2;0,9;a new one\n1;1,9;{known}"})
    overrides = [
        *tiny_job,
        f"data.root={root / 'data'}",
        "crnn=paper",
        "neural_prior.hidden=6",
        "optimizer.lr=1e-9",
    ]
    main(["train", "regime=iva_dnn_mixed", *overrides, f"init_from={start}", f"run_dir={root / 'job'}"])
    return root, arraysed.load(start)


def test_fine_tuning_keeps_the_network_the_prior_and_the_known_classes(own_job):
    root, start = own_job
    model = arraysed.load(root / "job" / "model.safetensors")
    assert model.classes == ["a new one", start.classes[-1]]
    assert (model.settings.crnn, model.settings.front_end) == (start.settings.crnn, start.settings.front_end)
    torch.testing.assert_close(model.front_end.state_dict(), start.front_end.state_dict())
    torch.testing.assert_close(model.crnn.blstm.state_dict(), start.crnn.blstm.state_dict())
    torch.testing.assert_close(model.crnn.classify.weight[1], start.crnn.classify.weight[-1])
    assert not (root / "job" / "curves" / "prior").exists()


def test_evaluation_keeps_to_the_saved_splits_after_the_folder_has_grown(own_job, tmp_path):
    root, _ = own_job
    assert sorted(read_splits(root / "job" / "splits.csv").values()).count("train") == 8
    flat(root / "data", 20)
    model = root / "job" / "model.safetensors"
    places = [f"model={model}", f"data.root={root / 'data'}", f"run_dir={tmp_path}"]
    main(["evaluate", "data=folder", *places, "trainer.accelerator=cpu"])
    again, reported = (json.loads((job / "metrics.json").read_text()) for job in (tmp_path, root / "job"))
    scores = {key: value for key, value in again.items() if key.startswith("test/1ch/")}
    assert len(scores) > 50
    assert scores == pytest.approx({key: reported[key] for key in scores}, abs=1e-3)


def test_a_stereo_corpus_trains_in_the_mixed_regime(tiny_job, tmp_path):
    arguments = [
        "train",
        *tiny_job,
        f"data.root={flat(tmp_path / 'data', 5, n_channels=2)}",
        f"run_dir={tmp_path / 'job'}",
    ]
    assert "the train split has 2, which regime=iva_mixed takes" in error_line(*arguments)
    assert "no such file" in error_line(*arguments, "init_from=nowhere.safetensors")
    main([*arguments, "regime=iva_mixed"])
    assert list(arraysed.load(tmp_path / "job" / "model.safetensors").thresholds) == [1, 2]


def test_a_copy_cannot_be_in_two_splits(tiny_corpus, tmp_path):
    corpus = shutil.copytree(tiny_corpus, tmp_path / "corpus")
    (corpus / "test" / "extra").symlink_to(corpus / "train")
    assert "both the train and the test split" in error_line("train", "data=folder", f"data.root={corpus}")
    assert "did you leave out data=NAME" in error_line("train", f"data.root={corpus}")
