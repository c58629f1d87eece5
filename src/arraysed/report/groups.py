"""Jobs that differ only in their seed, and their mean figures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from arraysed.report.configs import differences, flattened
from arraysed.report.saved import Job, read_origin
from arraysed.scoring.tables import FRAME_F1, Measure

PAPER_ORDER = ("sed_1ch", "iva_4ch", "iva_mixed", "iva_dnn_4ch", "iva_dnn_mixed")
RECIPE = (  # the settings that a regime brings with it
    *("regime.", "separator.", "front_end.separator_n_fft", "front_end.mixture_share"),
    *("augment", "optimizer.lr", "crnn.learns_band_scales", "crnn.start_score"),
)


@dataclass(frozen=True)
class Group:
    name: str
    jobs: Sequence[Job]

    @property
    def variant(self) -> str:
        """The settings that its name has beside the regime."""
        return self.name.removeprefix(self.jobs[0].regime)

    @property
    def channel_counts(self) -> list[int]:
        return self.jobs[0].channel_counts

    @property
    def has_neural_prior(self) -> bool:
        return "prior/val/si_sdr/neural" in self.jobs[0].metrics

    def values(self, key: str) -> list[float]:
        return [value for job in self.jobs if (value := job.metrics.get(key)) is not None]

    def mean(self, key: str) -> float:
        """NaN if no job has the figure."""
        return fmean(self.values(key) or [float("nan")])

    def spread(self, key: str) -> float:
        """The sample standard deviation over seeds; zero for one."""
        return stdev(values) if len(values := self.values(key)) > 1 else 0.0

    def text(self, key: str, measure: Measure = FRAME_F1) -> str:
        if not (values := self.values(key)):
            return "-"
        return measure.text(self.mean(key)) + (
            f" ± {measure.text(self.spread(key))}" if len(values) > 1 else ""
        )


def group_jobs(jobs: Sequence[Job]) -> list[Group]:
    """Groups are named by regime and by whatever else varies, so that unlike jobs are never averaged."""
    jobs = sorted(jobs, key=_order)
    settings = [dict(flattened(job.config)) for job in jobs]
    checksums = [read_origin(job.folder).get("data", "")[:6] for job in jobs]
    if len(set(filter(None, checksums))) > 1:  # The same settings can lead to other audio or labels.
        settings = [
            own | {"data.checksum": checksum} for own, checksum in zip(settings, checksums, strict=True)
        ]
    variants = ["" for _ in jobs]
    # The data set comes first, since it brings other settings with it and is the better name for them.
    for key in ["data._target_", *differences([job.config for job in jobs]), "data.checksum"]:
        extended = [f"{known} {key}={job.get(key)}" for known, job in zip(variants, settings, strict=True)]
        # A key is named only if it tells more jobs apart. Regimes have their own recipes anyway.
        context = [job.regime if key.startswith(RECIPE) else "" for job in jobs]
        before, after = (set(zip(context, names, strict=True)) for names in (variants, extended))
        if key != "seed" and len(after) > len(before):
            variants = extended
    members = defaultdict(list)
    for job, variant in zip(jobs, variants, strict=True):
        members[job.regime + variant].append(job)
    return [Group(name, group) for name, group in members.items()]


def _order(job: Job) -> tuple[int, str, int]:
    return (*PAPER_ORDER, job.regime).index(job.regime), job.regime, job.config["seed"]


def channel_counts(groups: Sequence[Group]) -> list[int]:
    return sorted({n for group in groups for n in group.channel_counts})
