"""First estimates where there is no direction to go by: one microphone, or sources in one place."""

from collections.abc import Sequence

import torch
from scipy.cluster.hierarchy import cut_tree, linkage
from torch import Tensor
from torch.nn.functional import normalize

from arraysed.separation.fasst.atoms import smooth_atoms
from arraysed.separation.fasst.description import Source, Spectrum
from arraysed.separation.fasst.grid import Grid
from arraysed.separation.fasst.power import Power

JOINT_STEPS = 60
ATOMS_OF_SOURCE = 8
N_ENVELOPE_BANDS = 24
TINY = 1e-12


def shares_by_spectra(sources: Sequence[Source], mixture: Tensor, grid: Grid) -> Tensor:
    """Split the power (freq, frame) into (source, freq, frame)."""
    generator = torch.Generator().manual_seed(0)
    if all(source.spectrum == sources[0].spectrum for source in sources):
        parts = _clustered_atoms(mixture.sqrt() + TINY, len(sources), grid, generator).square()
    else:
        parts = compete(
            [Power(source.spectrum, grid, generator, mixture) for source in sources], mixture + TINY
        )
    return mixture * (parts + TINY**2) / (parts + TINY**2).sum(0)


def compete(powers: Sequence[Power], mixture: Tensor) -> Tensor:
    """Fit the sum of unlike models to the mixture, so that each takes what it explains best."""
    for power in powers:
        power.fit(mixture / len(powers), 0)
    for _ in range(JOINT_STEPS):
        ratio = mixture / sum(power.values for power in powers)
        for power in powers:
            power.fit(ratio * power.values, 1)
    return torch.stack([power.values for power in powers])


def _clustered_atoms(magnitude: Tensor, n_sources: int, grid: Grid, generator: torch.Generator) -> Tensor:
    """Models that are alike cannot compete. So the atoms of one NMF are grouped by timbre and timing."""
    described = Spectrum.parse({"model": "nmf", "size": ATOMS_OF_SOURCE * n_sources})
    power = Power([described], grid, generator, magnitude)
    power.fit(magnitude, JOINT_STEPS)
    atoms, activations = (parameter.values for parameter in power.chains[0].parameters.values())
    envelopes = atoms.T @ smooth_atoms(grid, N_ENVELOPE_BANDS).to(atoms)
    features = torch.cat([normalize(envelopes), normalize(activations) / 2], 1)
    groups = torch.from_numpy(cut_tree(linkage(features.cpu(), "ward"), n_sources)[:, 0]).to(atoms.device)
    return torch.stack([atoms[:, groups == j] @ activations[groups == j] for j in range(n_sources)])
