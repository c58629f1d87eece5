"""The direction-guided mixture model."""

import numpy as np
import pytest
import soundfile
import torch
from builders import error_line, modulated_noise, relative_error
from scipy.ndimage import convolve1d
from test_awkward_audio import AUDIO

import arraysed
from arraysed.cli import main
from arraysed.errors import InputError
from arraysed.metrics import permutation_invariant_si_sdr
from arraysed.separation import DirectionMixture
from arraysed.separation.directions import mixture
from arraysed.separation.directions.candidates import CHANCE, Guides, bin_weights
from arraysed.separation.directions.vectors import LOADING, interleave, outer_products, parts, whitening
from arraysed.separation.hermitian import pack
from arraysed.spectral import STFT


def in_turns(n_sources, seconds=6, rate=24000):
    """Noises that follow each other, each sharing part of its time with the next, in bands of their own."""
    n_samples, bins = seconds * rate, torch.arange(seconds * rate // 2 + 1)
    owner = bins // (150 * seconds) % n_sources == torch.arange(n_sources)[:, None]
    sources = torch.fft.irfft(torch.fft.rfft(modulated_noise(n_sources, n_samples)) * (0.05 + owner))
    progress = torch.linspace(0, n_sources + 0.5, n_samples) - torch.arange(n_sources)[:, None]
    return sources * ((progress > 0) & (progress < 1.5))


def heard(sources, gains=None, delays=None):
    """`gains` and `delays` (in samples) are (source, channel). There is a little sensor noise."""
    gains = torch.ones(len(delays), len(delays[0])) if gains is None else torch.tensor(gains)
    delays = torch.zeros_like(gains) if delays is None else torch.tensor(delays)
    spectra = torch.fft.rfft(sources)[:, None]
    turns = torch.exp(-1j * torch.pi * delays[..., None] * torch.linspace(0, 1, spectra.shape[2]))
    clean = torch.fft.irfft((gains[..., None] * turns * spectra).sum(0))
    return clean + 1e-3 * torch.randn(clean.shape, generator=torch.Generator().manual_seed(1))


def gain_over_the_microphone(estimates, audio, sources):
    scores = (
        permutation_invariant_si_sdr(signals[None, : len(sources)], sources[None])
        for signals in (estimates, audio[:1].expand_as(sources))
    )
    return (next(scores) - next(scores)).item()


ARRAYS = {
    "two microphones": {"delays": [[0, 3.5], [0, -2], [0, 0.5]]},
    "a small array": {"delays": [[0, 3.5, -1, 2], [0, -2, 2.5, 1], [0, 0.5, -3, -4]]},
    "a wide array": {"delays": [[0, 60, 21], [0, -45, 20], [0, -7, -66]]},
    "first-order Ambisonics": {"gains": [[1, 0.8, 0, 0.6], [1, -1, 0, 0], [1, 0, 0.6, -0.8]]},
    "panned stereo": {"gains": [[1, 0.2], [1, 1], [1, 4.0]]},
}


@pytest.mark.parametrize("array", ARRAYS)
def test_three_sources_on_any_array(array):
    audio = heard(sources := in_turns(3), **ARRAYS[array])
    estimates = arraysed.separate(audio, 24000, "directions", n_sources=3)
    assert estimates.shape == (3, audio.shape[1])
    assert gain_over_the_microphone(estimates, audio, sources) > 10


@pytest.mark.parametrize(("rate", "seconds"), [(8000, 6), (48000, 3), (8000, 60)])
def test_other_rates_and_lengths(rate, seconds):
    audio = heard(sources := in_turns(2, seconds, rate), delays=[[0, rate / 500], [0, -rate / 700]])
    assert gain_over_the_microphone(arraysed.separate(audio, rate, "directions", 2), audio, sources) > 10


def random_vectors(n_bins, n_channels, n_points, seed):
    generator = torch.Generator().manual_seed(seed)
    z = torch.randn(n_bins, n_channels, n_points, dtype=torch.complex128, generator=generator)
    return z / z.norm(dim=1, keepdim=True)


@pytest.mark.parametrize("n_channels", [2, 3, 8])
def test_whitening_inverts_the_cholesky_factor(n_channels):
    z = random_vectors(5, n_channels, 30, 0) + 1
    covariance = z @ z.mH / 30 + LOADING / n_channels * torch.eye(n_channels)
    vectors = interleave(z.real, z.imag)
    expected = torch.linalg.solve(torch.linalg.cholesky(covariance), z)
    assert relative_error(torch.complex(*parts(whitening(vectors) @ vectors)), expected) < 1e-7


@pytest.mark.parametrize("n_channels", [2, 3, 4, 7])
def test_em_follows_the_equations(n_channels):
    z, steering = random_vectors(40, n_channels, 25, 1), random_vectors(40, n_channels, 3, 2)
    hertz, activity = torch.linspace(0, 12000, 40).double(), torch.rand(3, 25).double()
    direct = torch.einsum("fmk,fnk->fkmn", steering, steering.conj())
    guides = Guides(pack(direct).flatten(2), activity, torch.ones(3, dtype=torch.bool))
    actual = mixture.fit_posteriors(outer_products(interleave(z.real, z.imag)), guides, hertz, 2)

    def smoothed(rows, reach):
        window = np.bartlett(2 * reach + 3)
        return convolve1d(rows, window / window.sum(), mode="nearest")

    def shared_out(scores):
        return scores / scores.sum(1, keepdims=True)

    z, identity, bands = z.numpy(), np.eye(n_channels), mixture._bands(hertz).numpy()
    r = (1 - mixture.DIRECT_SHARE) * identity + mixture.DIRECT_SHARE * n_channels * direct.numpy()
    r = np.concatenate([r, np.broadcast_to(identity, r[:, :1].shape)], 1)
    weights = np.vstack([smoothed(activity.numpy(), 2) + mixture.MIN_ACTIVITY, np.full(25, CHANCE)])
    for _ in range(3):
        q = np.einsum("fmt,fkmn,fnt->fkt", z.conj(), np.linalg.inv(r), z).real
        likelihood = 1 / (np.linalg.det(r).real[..., None] * q**n_channels)
        in_bands = np.einsum("bf,fkt->bkt", shared_out(bands + 1e-300), shared_out(likelihood * weights))
        in_bands = smoothed(in_bands, mixture.BAND_REACH) ** mixture.BAND_POWER + mixture.MIN_WEIGHT
        posteriors = shared_out(likelihood * np.einsum("bf,bkt->fkt", bands, in_bands))

        in_frames = np.einsum("f,fkt->kt", bin_weights(hertz).numpy(), posteriors)
        weights = smoothed(in_frames, mixture.FRAME_REACH) ** mixture.FRAME_POWER + mixture.MIN_WEIGHT
        scatter = np.einsum("fkt,fmt,fnt->fkmn", posteriors / q, z, z.conj())
        scatter *= n_channels / np.einsum("fkmm->fk", scatter)[..., None, None]
        count = posteriors.sum(2)[..., None, None]
        r = (count * scatter + mixture.PRIOR_FRAMES * identity) / (count + mixture.PRIOR_FRAMES)
    np.testing.assert_allclose(actual, posteriors, atol=1e-4)


@pytest.mark.parametrize("name", AUDIO)
def test_awkward_audio_is_shared_out_whole(name):
    images = arraysed.separate(AUDIO[name], 24000, "directions", images=True)
    assert (images.sum(0) - AUDIO[name]).norm() <= 1e-5 * AUDIO[name].norm()
    assert images.square().sum() <= 1.01 * AUDIO[name].square().sum()


@pytest.mark.parametrize("name", ["mono as stereo", "one live channel", "one source at several gains"])
def test_one_source_is_not_split(name):
    sources = arraysed.separate(AUDIO[name], 24000, "directions")
    assert relative_error(sources[0], sources.sum(0)) < 0.1


def test_level_batch_and_a_dead_microphone_change_nothing():
    audio = heard(sources := in_turns(3, 3), **ARRAYS["a small array"])
    separator, x = DirectionMixture(4), STFT(2048, 1024)(audio)
    together = separator(torch.stack([x.flip(0), 1e-5 * x]))
    assert relative_error(1e5 * together[1], separator(x[None])[0]) < 1e-3
    with_dead = arraysed.separate(torch.cat([0 * audio[:1], audio]), 24000, separator)
    assert gain_over_the_microphone(with_dead, audio, sources) > 10


def test_the_command_keeps_sources_in_their_files_across_blocks(tmp_path):
    sources = in_turns(2, 5, 8000).repeat(1, 10)
    audio = heard(sources, delays=[[0, 3.5], [0, -2]])
    soundfile.write(path := tmp_path / "a.wav", audio.T, 8000, "FLOAT")
    main(["separate", str(path), "-o", str(tmp_path / "out"), "--method", "directions", "--sources", "2"])
    files = [torch.tensor(soundfile.read(file)[0]).float() for file in sorted((tmp_path / "out").iterdir())]
    assert len(files) == 2
    assert gain_over_the_microphone(torch.stack(files), audio, sources) > 10
    assert "2 to 16 sources" in error_line(
        "separate", path, "-o", "x", "--method", "directions", "--sources", 1
    )


def test_bad_input_is_named():
    with pytest.raises(InputError, match="n_iter must be"):
        DirectionMixture(n_iter=-1)
    with pytest.raises(InputError, match="two or more bins"):
        DirectionMixture()(torch.ones(1, 2, 1, 9, dtype=torch.complex64))
