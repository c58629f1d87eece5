"""A room as a bank of impulse responses: sources that stand or move in it, and its diffuse noise.

Nothing here needs coordinates, so measured and simulated rooms are treated alike.
"""

from collections.abc import Sequence
from functools import lru_cache, partial, reduce
from operator import iadd

import numpy as np
from scipy import fft, signal

LEAD_SECONDS = 0.002  # kept before the direct sound
DIRECT_SECONDS = 0.006
LATE_SECONDS = 0.05  # where the field counts as diffuse
DIRECTION_BAND = (300, 4000)  # Hz; low enough that similarity falls smoothly with angle
BLOCK_SECONDS = 1.7  # of a source are convolved at a time: about half of an excerpt
KEPT_SPECTRA = 128  # positions
COHERENCE_FFT = 1024
SENSOR_NOISE_POWER = 1e-3  # of the diffuse noise; independent at each microphone
NOISE_CORNER = 100  # Hz; the noise is flat below


class Room:
    """`responses` holds one (microphone, tap) array for each source position."""

    def __init__(self, responses: Sequence[np.ndarray], sample_rate: int) -> None:
        self.sample_rate = sample_rate
        trimmed = [self._from_direct_sound(response) for response in responses]
        n_taps = max(2 * COHERENCE_FFT, *(response.shape[1] for response in trimmed))
        padded = [np.pad(response, ((0, 0), (0, n_taps - response.shape[1]))) for response in trimmed]
        self.responses = np.stack(padded).astype(np.float32)  # (position, microphone, tap)
        self._n_fft = fft.next_fast_len(n_taps + round(BLOCK_SECONDS * sample_rate), real=True)
        self._spectrum = lru_cache(KEPT_SPECTRA)(partial(_spectrum, self.responses, self._n_fft))
        self._similarity = self._direction_similarity()
        self._noise_mixing = self._diffuse_mixing()

    def walk(self, end: int, n_steps: int, rng: np.random.Generator) -> list[int]:
        """A path from or to `end`. Each position is the nearest in direction that is not on it yet."""
        path = [end]
        for _ in range(min(n_steps, len(self.responses) - 1)):
            nearest = [
                int(p) for p in np.argsort(-self._similarity[path[-1]], kind="stable") if p not in path
            ]
            path.append(nearest[0])
        return path[:: rng.choice([1, -1])]

    def render(self, dry: np.ndarray, path: Sequence[int]) -> np.ndarray:
        """The image (microphone, sample) of a source that fades evenly along `path`, with its tail."""
        _, n_microphones, n_taps = self.responses.shape
        block = self._n_fft - n_taps + 1  # of the source, so that its tail does not wrap round
        image = np.zeros((n_microphones, len(dry) + n_taps - 1), np.float32)
        progress = np.linspace(0, len(path) - 1, len(dry), dtype=np.float32)
        for first in range(0, len(dry), block):
            own = progress[first : first + block]
            steps = np.arange(np.floor(own[0]), np.ceil(own[-1]) + 1, dtype=np.float32)
            shares = dry[first : first + block] * np.maximum(1 - np.abs(own - steps[:, None]), 0)
            spectra = zip(steps, fft.rfft(shares, self._n_fft), strict=True)
            heard = reduce(iadd, (self._spectrum(path[int(step)]) * share for step, share in spectra))
            part = image[:, first : first + self._n_fft]
            part += fft.irfft(heard, self._n_fft)[:, : part.shape[1]]
        return image

    def diffuse_noise(self, n_samples: int, slope: float, rng: np.random.Generator) -> np.ndarray:
        """Noise (microphone, sample) of unit power, whose spectrum falls as frequency ** -slope."""
        n_fft = fft.next_fast_len(n_samples, real=True)
        frequencies = fft.rfftfreq(n_fft, 1 / self.sample_rate)
        n_bands, n_microphones, _ = self._noise_mixing.shape
        band_width = -(-len(frequencies) // n_bands)
        white = rng.standard_normal((n_bands, n_microphones, 2 * band_width), np.float32).view(np.complex64)
        spectrum = np.empty((n_microphones, n_bands, band_width), np.complex64)
        np.matmul(self._noise_mixing, white, out=spectrum.transpose(1, 0, 2))
        coloured = spectrum.reshape(n_microphones, -1)[:, : len(frequencies)]
        coloured *= np.maximum(frequencies, NOISE_CORNER).astype(np.float32) ** np.float32(-slope / 2)
        noise = fft.irfft(coloured, n_fft)[:, :n_samples]
        noise /= np.sqrt(np.mean(noise**2))
        return noise

    def _from_direct_sound(self, response: np.ndarray) -> np.ndarray:
        """Drop the travel time, so that sound and labels line up, and scale to unit energy."""
        envelope = np.abs(response).max(0)
        arrival = int(np.argmax(envelope > 0.2 * envelope.max()))
        lead = round(LEAD_SECONDS * self.sample_rate)
        return np.pad(response, ((0, 0), (lead, 0)))[:, arrival:] / np.linalg.norm(response)

    def _direction_similarity(self) -> np.ndarray:
        """(position, position): how alike the direct sound is across the microphones."""
        n_taps = round(DIRECT_SECONDS * self.sample_rate)
        frequencies = fft.rfftfreq(n_taps, 1 / self.sample_rate)
        in_band = (frequencies > DIRECTION_BAND[0]) & (frequencies < DIRECTION_BAND[1])
        direct = fft.rfft(self.responses[..., :n_taps])[..., in_band]
        direct /= np.linalg.norm(direct, axis=1, keepdims=True) + 1e-20
        return reduce(np.add, (np.abs(band @ band.conj().T) ** 2 for band in direct.transpose(2, 0, 1)))

    def _diffuse_mixing(self) -> np.ndarray:
        """(freq, microphone, microphone): gives white noise the coherence of the late reverberation."""
        # The early part keeps a small weight, so that anechoic responses still give a field from all round.
        is_late = np.arange(self.responses.shape[2]) >= LATE_SECONDS * self.sample_rate
        weight = np.where(is_late, 1, 0.01).astype(np.float32)
        stft = signal.ShortTimeFFT(signal.get_window("hann", COHERENCE_FFT), COHERENCE_FFT // 2, 1)
        spectra = (stft.stft(response * weight).transpose(1, 0, 2) for response in self.responses)
        covariance = reduce(np.add, (spectrum @ spectrum.conj().mT for spectrum in spectra))
        power = np.einsum("fmm->f", covariance).real[:, None, None] / covariance.shape[1]
        coherence = covariance / (power + 1e-30) + SENSOR_NOISE_POWER * np.eye(covariance.shape[1])
        return np.linalg.cholesky(coherence).astype(np.complex64)


def _spectrum(responses: np.ndarray, n_fft: int, position: int) -> np.ndarray:
    return fft.rfft(responses[position], n_fft)
