"""The synthetic corpus's sounds. A speaker or a recording has traits that its takes share."""

import math

import numpy as np
from scipy import signal

from study.arrays import Audio, Floats
from study.corpus.sentences import script
from study.streams import stream

Rng = np.random.Generator
VOWEL_FORMANTS_HZ = [
    (280, 2250, 2900), (400, 1950, 2550), (550, 1800, 2500), (680, 1700, 2450),
    (720, 1100, 2500), (580, 880, 2450), (440, 1050, 2300), (310, 880, 2250),
]  # fmt: skip


def render(recipe: str, rate: int) -> Audio:
    """The samples of a synthetic clip."""
    kind, seed, group, take, seconds = recipe.split("/")
    if kind == "reading":
        return _reading(int(seed), group, int(take), int(seconds), rate).astype(np.float32)
    make = {"voice": _voice, "traffic": _traffic, "machines": _machines, "events": _events}[kind]
    traits, rng = stream(int(seed), group), stream(int(seed), group, int(take))
    return make(traits, rng, int(seconds) * rate, rate).astype(np.float32)


def _resonate(source: Floats, centre_hz: float, width_hz: float, rate: int) -> Floats:
    radius = math.exp(-math.pi * width_hz / rate)
    angle = 2 * math.pi * min(centre_hz / rate, 0.47)
    return _unit(signal.lfilter([1], [1, -2 * radius * math.cos(angle), radius**2], source))


def _unit(samples: Floats) -> Floats:
    return samples / math.sqrt(np.mean(samples**2))


def _wander(rng: Rng, length: int, knots: int) -> Floats:
    """A slow random curve of about unit size."""
    return np.interp(np.linspace(0, knots - 1, length), range(knots), rng.normal(size=knots))


def _coloured(rng: Rng, length: int, rate: int, hz: list[float], db: Floats) -> Floats:
    """Noise whose spectrum passes through the given levels."""
    gain = 10 ** (np.interp(np.fft.rfftfreq(length, 1 / rate), hz, db) / 20)
    return _unit(np.fft.irfft(np.fft.rfft(rng.normal(size=length)) * gain, length))


def _vowel(
    rng: Rng, size: int, rate: int, pitch_hz: float, tract: float, which: int | None = None
) -> Floats:
    cycles = np.cumsum(pitch_hz * 2 ** (0.12 * _wander(rng, size, 3)) / rate)
    vowel: Floats = np.diff(cycles % 1, prepend=0) + 0.01 * rng.normal(size=size)
    vowel = signal.lfilter([1], [1, -0.7], vowel)
    for formant_hz in VOWEL_FORMANTS_HZ[
        rng.integers(len(VOWEL_FORMANTS_HZ)) if which is None else which
    ]:
        centre_hz = formant_hz * tract * rng.uniform(0.93, 1.07)
        vowel = _resonate(vowel, centre_hz, 70 + 0.05 * centre_hz, rate)
    return vowel


def _reading(seed: int, speaker: str, sentence: int, seconds: int, rate: int) -> Floats:
    """A scripted sentence. A name that starts with F has a higher voice and a shorter tract."""
    traits, rng, female = stream(seed, speaker), stream(seed, speaker, sentence), speaker[0] == "F"
    pitch_hz = (205 if female else 115) * 2 ** traits.uniform(-0.2, 0.2)
    tract = (1.15 if female else 0.97) * traits.uniform(0.95, 1.05)
    out = 1e-3 * rng.normal(size=seconds * rate)
    for start, end, phone in script(stream(seed, "sentence", sentence), seconds):
        span = out[round(start * rate) : round(end * rate)]
        if phone[0] == "v":
            sound = _vowel(rng, len(span), rate, pitch_hz, tract, int(phone[1]))
        elif phone[0] == "f":
            sound = 0.3 * _resonate(
                rng.normal(size=len(span)), (3000 + 1300 * int(phone[1])) * tract, 1200, rate
            )
        else:
            continue
        span += rng.uniform(0.4, 1) * sound * np.hanning(len(span)) ** 0.5
    return out


def _voice(traits: Rng, rng: Rng, length: int, rate: int) -> Floats:
    """Syllables of glottal pulses through formant filters, with fricatives and pauses."""
    pitch_hz, tract = 90 * 2 ** traits.uniform(0, 1.4), traits.uniform(0.9, 1.2)
    out, at = np.zeros(length + rate), int(rng.uniform(0.1, 0.3) * rate)
    while at < length - 0.3 * rate:
        if rng.random() < 0.35:
            size = int(rng.uniform(0.05, 0.12) * rate)
            hiss = _resonate(rng.normal(size=size), rng.uniform(3000, 6500), 1200, rate)
            out[at : at + size] += 0.2 * hiss * np.hanning(size)
            at += size * 3 // 4
        size = int(rng.uniform(0.12, 0.32) * rate)
        vowel = _vowel(rng, size, rate, pitch_hz, tract)
        out[at : at + size] += rng.uniform(0.4, 1) * vowel * np.hanning(size) ** 0.5
        at += size + int(rng.uniform(0.15, 0.4) * rate if rng.random() < 0.25 else 0)
    return out[:length] + 1e-3 * rng.normal(size=length)


def _traffic(traits: Rng, rng: Rng, length: int, rate: int) -> Floats:
    """Low rumble, and the roar of things that pass."""
    hz = [0.0, 60, 250, 700, 1200, 3000, 8000]
    rumble, roar = (
        _coloured(rng, length, rate, hz, levels + 3 * traits.normal(size=len(hz)))
        for levels in ([-10, 0, -5, -14, -20, -34, -50], [-20, -8, -4, 0, -2, -18, -36])
    )
    return rumble + 0.7 * roar * np.exp(0.6 * _wander(rng, length, 8))


def _machines(traits: Rng, rng: Rng, length: int, rate: int) -> Floats:
    """A steady whine over pulsing hiss."""
    phase = 2 * np.pi * np.arange(length) / rate
    base_hz = traits.uniform(300, 700)
    whine = sum(traits.random() * np.sin(k * base_hz * phase) for k in range(2, 6))
    hz = [0.0, 500, 1500, 3000, 5000, 8000]
    hiss = _coloured(rng, length, rate, hz, [-22, -16, -4, 0, 0, -6] + 4 * traits.normal(size=6))
    out: Floats = 0.7 * whine + hiss * (1 + 0.4 * np.sin(traits.uniform(2, 12) * phase))
    return out


def _events(traits: Rng, rng: Rng, length: int, rate: int) -> Floats:
    """Knocks and rings with silence between them."""
    centre_hz, width_hz = 300 * 2 ** traits.uniform(0, 3.5), 10 * 2 ** traits.uniform(0, 6)
    decay = np.exp(-np.arange(rate // 2) / (traits.uniform(0.01, 0.08) * rate))
    out = np.zeros(length)
    for at in rng.integers(length - len(decay), size=3 * length // (2 * rate)):
        strike = _resonate(rng.normal(size=len(decay)) * decay, centre_hz, width_hz, rate)
        out[at : at + len(decay)] += rng.uniform(0.3, 1) * strike
    return out
