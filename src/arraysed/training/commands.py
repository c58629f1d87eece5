"""The Hydra commands: `train`, `evaluate`, `simulate` and `compare`."""

from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from arraysed.errors import InputError
from arraysed.settings import read_yaml
from arraysed.training.hydra_app import resolved, run_hydra
from arraysed.training.sweep import run_jobs


def train(arguments: list[str]) -> None:
    run_jobs("train", _train_job, arguments, _report)


def compare(arguments: list[str]) -> None:
    run_jobs("compare", _compare_job, arguments, _report)


def _report(folder: Path, config: DictConfig) -> None:
    from arraysed.report.publish import publish
    from arraysed.training.dashboard import log_summary

    if groups := publish(folder):
        log_summary(folder, groups, resolved(config.wandb))
    if (
        "optuna" in config.hydra.sweeper._target_
        and (outcome := folder / "optimization_results.yaml").exists()
    ):
        found = read_yaml(outcome)
        overrides = " ".join(f"{key}={value}" for key, value in found["best_params"].items())
        print(f"Best on validation, with F1 {100 * found['best_value']:.1f}: {overrides}")


def evaluate(arguments: list[str]) -> None:
    for argument in arguments:
        if argument.lstrip("+").startswith(
            ("separator", "front_end", "crnn", "regime", "neural_prior", "init_from")
        ):
            raise InputError(f"{argument} would change nothing: a model brings its own front end and network")
    run_hydra("evaluate", _evaluate_job, arguments)


def simulate(arguments: list[str]) -> None:
    run_hydra("simulate", _simulate_job, arguments)


def _train_job(config: DictConfig) -> float | None:
    """Returns validation F1, which is what a Hydra sweeper may optimise."""
    values = resolved(config)
    from arraysed.report import saved, tables
    from arraysed.training.detector_module import SELECTION_KEY
    from arraysed.training.job import run_job
    from arraysed.training.trainer import quieten_lightning

    quieten_lightning()
    folder = Path(HydraConfig.get().runtime.output_dir)
    run_job(values, folder)
    job = saved.read_job(folder)
    print(tables.one_line(job), flush=True)
    return job.metrics[SELECTION_KEY]


def _compare_job(config: DictConfig) -> None:
    values = resolved(config)
    from arraysed.training.separation_job import run_comparison

    run_comparison(values, Path(HydraConfig.get().runtime.output_dir))


def _evaluate_job(config: DictConfig) -> None:
    values = resolved(config)
    from arraysed.report import saved, tables
    from arraysed.training.evaluation import run_evaluation, scored_split
    from arraysed.training.trainer import quieten_lightning

    quieten_lightning()
    folder = Path(HydraConfig.get().runtime.output_dir)
    job = saved.Job(folder, values, run_evaluation(values, folder))
    print(tables.evaluation_table(job, scored_split(values["split"])))
    print(f"\nAll figures, by class too: {folder / saved.METRICS}")


def _simulate_job(config: DictConfig) -> None:
    values = resolved(config)
    if not values["data"]["_target_"].startswith("arraysed.simulate."):
        raise InputError("only data=scenes, data=reference and data=demo are simulated")
    from arraysed.training.loading import load_corpus

    corpus = load_corpus(values["data"] | {"out": str(values["out"])})
    for split, recordings in corpus.splits.items():
        print(
            f"{split}: {len(recordings)} recordings, {sum(r.duration for r in recordings) / 60:.1f} minutes"
        )
    print(f"Train on it with: arraysed train data=folder data.root={values['out']}")
