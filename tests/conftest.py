import os
from pathlib import Path

import pytest

SHARED_DATA = Path(os.environ.get("ARRAYSED_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """No test sees the developer's W&B login or cache."""
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("WANDB_")]:
            patch.delenv(name)
        for name in ("NETRC", "WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR", "ARRAYSED_CACHE"):
            patch.setenv(name, str(home / name.lower()))
        patch.chdir(home)
        yield


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the public data sets; set ARRAYSED_TEST_DATA")
    return SHARED_DATA


@pytest.fixture(scope="session")
def tiny_corpus(tmp_path_factory):
    """Written by `arraysed simulate`. Recordings last 10 s, so each ends in a short segment."""
    from arraysed.cli import main

    folder = tmp_path_factory.mktemp("corpus") / "tiny"
    sizes = [
        "data.recordings={train:6,val:4,test:2}",
        "data.rooms={train:1,val:1,test:1}",
        "data.duration=10",
    ]
    main(
        [
            "simulate",
            *sizes,
            "data.clips_per_class=3",
            "data.positions=6",
            "data.images=true",
            f"out={folder}",
        ]
    )
    return folder


@pytest.fixture(scope="session")
def tiny_job(tiny_corpus):
    """Overrides that make a job take a second or two."""
    return [
        *("data=folder", f"data.root={tiny_corpus}", "crnn=cpu", "separator.n_iter=2"),
        *("trainer.max_steps=5", "trainer.accelerator=cpu", "trainer.log_every_n_steps=1"),
        *("loader.updates_per_epoch=2", "loader.batch_size=4", "neural_prior.hidden=4"),
        "neural_prior.training={max_steps:2,val_remixes:4,remix_seconds:1}",
    ]


@pytest.fixture(scope="session")
def paper_sweep(tiny_job, tmp_path_factory):
    """The five regimes, with a cache of their own in `cache` beside the returned folder."""
    from arraysed.cli import main

    root = tmp_path_factory.mktemp("sweep")
    main(["train", "sweep=paper", *tiny_job, f"run_dir={root / 'paper'}", f"cache_dir={root / 'cache'}"])
    return root / "paper"
