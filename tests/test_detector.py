import json

import numpy as np
import pytest
import torch
from builders import detector, modulated_noise
from safetensors.torch import save_file

import arraysed
from arraysed import bundle
from arraysed.models.crnn import to_label_grid
from arraysed.spectral import STFT

AUDIO = 0.1 * modulated_noise(3, 48000)[None]


@pytest.mark.parametrize("crnn", ["cpu", "paper"])
@pytest.mark.parametrize(("n_samples", "n_frames"), [(2, 1), (2400, 1), (2401, 2), (180000, 75)])
def test_one_score_for_each_label_frame(crnn, n_samples, n_frames):
    scores = detector(crnn)(modulated_noise(2, n_samples)[None])
    assert scores.shape == (1, n_frames, 3)
    assert ((scores > 0) & (scores < 1)).all()


@pytest.mark.parametrize("step_samples", [512, 1024, 2048, 4000])
def test_label_grid_is_the_mean_over_each_frames_samples(step_samples):
    steps = torch.rand(2, 1440000 // step_samples + 2, 3, dtype=torch.float64)
    samples = steps.repeat_interleave(step_samples, 1)[:, 256 : 256 + 1440000]
    pooled = to_label_grid(steps, -256 / 24000, step_samples / 24000, 600)
    torch.testing.assert_close(pooled, samples.unflatten(1, (600, 2400)).mean(2))


@pytest.mark.parametrize("crnn", ["cpu", "paper"])
def test_a_sound_reaches_the_blstm_centred_on_its_own_frame(crnn):
    model, seen, errors = detector(crnn), [], []
    for layer in model.crnn.modules():
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.constant_(layer.weight, 0.1)  # symmetric in time
    model.crnn.blstm.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0][0].sum(1)))
    for frame in (10, 141, 292, 443, 589):
        centres = torch.arange(1440000 // 512 + 1) * 512 / 2400
        bump = torch.exp(-((centres - frame - 0.5) ** 2))
        with torch.no_grad():
            model.crnn(bump[None, None, :, None].expand(1, 1, -1, 64), 600)
        errors.append((seen[-1] @ torch.arange(600.0) / seen[-1].sum()).item() - frame)
    assert np.abs(errors).max() < 0.05


def test_sources_share_the_network_and_join_by_the_maximum():
    model = detector()
    log_mel = model.front_end(AUDIO)
    alone = torch.stack([model.crnn(log_mel[:, [k]], 20)[:, 0].sigmoid() for k in range(3)])
    assert not torch.allclose(alone[0], alone[1])
    torch.testing.assert_close(model(AUDIO), alone.amax(0))


def test_gradients_flow_from_scores_to_the_prior_and_waveform():
    model = detector(separator={"name": "iva", "n_iter": 2, "prior": {"name": "neural", "hidden": 4}})
    audio = AUDIO.clone().requires_grad_()
    model(audio).sum().backward()
    assert all(tensor.grad.isfinite().all() and tensor.grad.any() for tensor in (audio, *model.parameters()))


@pytest.fixture
def model_file(tmp_path):
    model = detector(separator={"name": "iva", "n_iter": 2, "prior": {"name": "neural", "hidden": 4}})
    model.thresholds, model.validation_f1 = {1: 0.4, 2: 0.55}, {1: 0.7, 2: 0.75}
    bundle.save(model, tmp_path / "model.safetensors")
    return model, tmp_path / "model.safetensors"


def test_a_saved_model_is_the_same_model(model_file):
    model, path = model_file
    loaded = arraysed.load(path)
    assert (loaded.classes, loaded.thresholds, loaded.validation_f1) == (
        ["a", "b", "c"],
        {1: 0.4, 2: 0.55},
        {1: 0.7, 2: 0.75},
    )
    with torch.no_grad():
        torch.testing.assert_close(loaded(AUDIO), model(AUDIO), atol=1e-4, rtol=0)


def test_files_that_are_no_usable_model_are_named(model_file):
    _, path = model_file
    weights, metadata = bundle.read_tensors(path)
    whole = path.read_bytes()
    damages = {
        "truncated": lambda: path.write_bytes(whole[:-10]),
        "not written by arraysed": lambda: save_file(weights, path),
        "upgrade arraysed": lambda: save_file(weights, path, {"arraysed": json.dumps({"format_version": 9})}),
        "weights do not fit": lambda: bundle.write_tensors(path, {}, metadata),
        "no such file": path.unlink,
    }
    weights = {name: tensor.clone() for name, tensor in weights.items()}
    for message, damage in damages.items():
        damage()
        with pytest.raises(arraysed.InputError, match=message):
            arraysed.load(path)


@pytest.mark.parametrize("n_samples", [24000, 130000])
def test_a_batch_in_parts_scores_as_it_does_whole(n_samples):
    model = detector()
    audio = 0.1 * torch.stack([modulated_noise(2, n_samples, seed) for seed in range(12)])
    whole = model.classify(model.front_end(audio), -(-n_samples // 2400))
    assert model(audio[:3]).requires_grad
    with torch.no_grad():
        torch.testing.assert_close(model(audio), whole, atol=1e-4, rtol=0)


@pytest.mark.parametrize(("n_fft", "hop"), [(64, 32), (64, 16), (1024, 512)])
@pytest.mark.parametrize("n_samples", [1, 32, 511, 512, 5000])
def test_the_inverse_stft_is_torchs(n_fft, hop, n_samples):
    torch.manual_seed(0)
    stft = STFT(n_fft, hop)
    spectrogram = stft(torch.randn(2, n_samples))
    spectrogram = spectrogram * torch.rand(spectrogram.shape)  # no longer that of any signal
    expected = torch.istft(spectrogram, n_fft, hop, window=torch.hamming_window(n_fft), length=n_samples)
    torch.testing.assert_close(stft.inverse(spectrogram, n_samples), expected, atol=1e-4, rtol=1e-4)
