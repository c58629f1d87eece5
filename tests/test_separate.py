import fast_bss_eval
import numpy as np
import pytest
import soundfile
import torch
from builders import mixing_matrix, modulated_noise, relative_error

import arraysed
from arraysed.metrics import permutation_invariant_si_sdr

SOURCES = modulated_noise(3, 120000)
MIXTURE = mixing_matrix(3, 3) @ SOURCES


@pytest.mark.parametrize("offset", [0, 3])
def test_recovers_the_sources(offset):
    estimates = arraysed.separate(MIXTURE + offset, 24000, method="iva")
    assert fast_bss_eval.si_sdr(SOURCES.numpy(), estimates.numpy(), zero_mean=True).min() > 15


def test_separates_real_speech_with_delays(shared_data):
    paths = [shared_data / "sisec" / "dry_sources" / f"dev1_{name}3_src_1.wav" for name in ("male", "female")]
    first, second = talkers = np.stack([soundfile.read(path)[0] for path in paths])
    mixture = np.stack([first + 0.8 * second, 0.8 * np.roll(first, 3) + np.roll(second, -4)])
    assert fast_bss_eval.si_sdr(talkers, arraysed.separate(mixture, 16000).double().numpy()).min() > 15


def test_si_sdr_matches_fast_bss_eval():
    estimates = (SOURCES + 0.3 * MIXTURE)[[2, 0, 1]]
    expected = fast_bss_eval.si_sdr(SOURCES.double().numpy(), estimates.double().numpy()).mean()
    assert permutation_invariant_si_sdr(estimates[None], SOURCES[None]).item() == pytest.approx(
        expected, abs=1e-3
    )


def test_images_add_up_to_every_channel():
    images = arraysed.separate(MIXTURE + 0.1, 24000, images=True)
    assert images.shape == (3, 3, 120000)
    assert relative_error(images.sum(0), MIXTURE + 0.1) < 1e-5
    assert relative_error(images[:, 0], arraysed.separate(MIXTURE + 0.1, 24000)) < 1e-5


def test_fewer_sources_keeps_the_loudest():
    mixture = mixing_matrix(4, 2) @ SOURCES[:2] + 1e-3 * modulated_noise(4, 120000, seed=1)
    estimates = arraysed.separate(mixture, 24000, n_sources=2, n_iter=50)
    assert estimates[0].norm() > estimates[1].norm()
    assert fast_bss_eval.si_sdr(SOURCES[:2].numpy(), estimates.numpy()).min() > 10


@pytest.mark.parametrize("n_samples", [511, 512, 1023, 1535, 9000])
def test_mono_comes_back_as_it_was(n_samples):
    mono = SOURCES[0, :n_samples]
    assert relative_error(arraysed.separate(mono.double().numpy(), 24000), mono[None]) < 1e-5


def test_takes_numpy_in_any_layout_and_type():
    whole_numbers = (3000 * MIXTURE).numpy().astype(np.int16)
    expected = arraysed.separate(torch.from_numpy(whole_numbers).float() / 32768, 24000)
    assert torch.equal(arraysed.separate(np.asfortranarray(whole_numbers), 24000), expected)


def test_gradients_reach_the_waveform():
    audio = MIXTURE[:, :12000].clone().requires_grad_()
    arraysed.separate(audio, 24000, n_sources=1).square().sum().backward()
    assert audio.grad.isfinite().all()
    assert audio.grad.norm(dim=1).min() > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"audio": MIXTURE.T}, "looks transposed"),
        ({"audio": torch.zeros(9, 100)}, "at most 8 channels"),
        ({"audio": torch.zeros(2, 0)}, "shape"),
        ({"audio": MIXTURE[None]}, "shape"),
        ({"audio": MIXTURE * float("nan")}, "NaN"),
        ({"sample_rate": 0}, "sample rate"),
        ({"n_sources": 4}, "finds 3 sources"),
        ({"n_sources": 0}, "at least 1"),
        ({"method": "ica"}, "unknown separator 'ica'; choose from directions, fasst, iva, music"),
        ({"iterations": 3}, "iterations"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(arraysed.InputError, match=message):
        arraysed.separate(**({"audio": MIXTURE, "sample_rate": 24000} | arguments))


def test_too_much_audio_is_refused(monkeypatch):
    monkeypatch.setattr("arraysed.separation.waveform.MAX_SAMPLES", MIXTURE.numel() - 1)
    with pytest.raises(arraysed.InputError, match="fit one call"):
        arraysed.separate(MIXTURE, 24000)
