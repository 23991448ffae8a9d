"""Shoebox rooms, simulated by pyroomacoustics and aimed at a bin of measured RT60."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from study.arrays import Audio, Floats
from study.degradations.snr import Uniform
from study.errors import require

LEAD = 40  # samples before the peak: half of pyroomacoustics's fractional-delay filter
SOUND_M_S, SABINE_S_M, WALL_GAP_M = 343.0, 0.161, 0.5
DEPTH_DB = 50  # reflections are followed until the walls have taken this much
BYTES_PER_IMAGE = 130
ATTEMPTS, ROOMS = 5, 20


@dataclass(frozen=True)
class Rooms:
    """The defaults are the paper's."""

    width_m: Uniform = Uniform(4, 8)  # and depth
    height_m: Uniform = Uniform(2, 6)
    distance_m: float = 1.0
    rt60_s: Uniform = Uniform(0.2, 1.1)
    bin_s: float = 0.05
    # RIRs in each bin, for each part.
    observed: int = 80
    added: int = 80
    dev: int = 10
    test: int = 10

    def __post_init__(self) -> None:
        for name in ("width_m", "height_m", "rt60_s"):
            span = getattr(self, name)
            require(0 < span.low <= span.high, f"{name} needs 0 < low <= high")
        counts = (self.observed, self.added, self.dev, self.test)
        require(1 <= min(counts) <= max(counts) <= 10_000, "each part needs 1 to 10,000 RIRs a bin")
        require(self.height_m.low >= 1.5, "height_m must be at least 1.5")
        room = self.width_m.low - 2 * WALL_GAP_M
        require(0 < self.distance_m <= room, f"distance_m must be above 0 and at most {room:g}")
        bins = (self.rt60_s.high - self.rt60_s.low) / self.bin_s if self.bin_s >= 0.02 else 0
        whole = bins > 0.5 and abs(bins - round(bins)) < 1e-6
        require(whole, "bin_s must be at least 0.02, and rt60_s a whole number of bins wide")
        largest = np.array([self.width_m.high, self.width_m.high, self.height_m.high])
        shortest = math.ceil(100 * SABINE_S_M * _volume_over_surface(largest)) / 100
        require(
            shortest <= self.rt60_s.low and self.rt60_s.high <= 5,
            f"rt60_s: rooms of up to {' x '.join(f'{side:g}' for side in largest)} m allow "
            f"{shortest:g} to 5 s, not {self.rt60_s.low:g} to {self.rt60_s.high:g} s",
        )

    def bins(self) -> list[tuple[float, float]]:
        count = round((self.rt60_s.high - self.rt60_s.low) / self.bin_s)
        edges = [round(self.rt60_s.low + self.bin_s * edge, 6) for edge in range(count + 1)]
        return [(edges[i], edges[i + 1]) for i in range(count)]

    def holds(self, span: Uniform) -> bool:
        """Whether a range of RT60 lies inside ours, and has a whole bin in it."""
        inside = self.rt60_s.low <= span.low and span.high <= self.rt60_s.high
        return inside and any(span.low <= low and high <= span.high for low, high in self.bins())

    def images(self, rt60_s: float) -> float:
        """About how many image sources the smallest room needs, which is the most."""
        size = np.array([self.width_m.low] * 2 + [self.height_m.low])
        return 4 / 3 * _order(_reflections_loss(size, rt60_s)) ** 3


def _volume_over_surface(size: Floats) -> float:
    return float(1 / (2 * (1 / size).sum()))


def _reflections_loss(size: Floats, rt60_s: float) -> float:
    """The loss at each wall, in nepers of energy, that should give an RT60.

    Sabine's formula misses by up to half, because sound that runs along a shoebox's long side
    meets few walls. This averages the decay over directions instead.
    """
    up, turn = np.meshgrid((np.arange(24) + 0.5) / 24, (np.arange(24) + 0.5) * np.pi / 48)
    flat = np.sqrt(1 - up**2)
    walls_per_s = SOUND_M_S * (
        flat * np.cos(turn) / size[0] + flat * np.sin(turn) / size[1] + up / size[2]
    )
    times = np.linspace(0, 12 / walls_per_s.min(), 200)
    left = (np.exp(-times[:, None] * walls_per_s.ravel()) / walls_per_s.ravel()).sum(1)
    db = 10 * np.log10(left / left[0])
    fitted = (db < -5) & (db > -35)
    return float(-60 / np.polyfit(times[fitted], db[fitted], 1)[0] / rt60_s)


def _order(loss: float) -> int:
    return math.ceil(DEPTH_DB * math.log(10) / 10 / loss)


def draw_room(rooms: Rooms, rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
    """The room's size, and a source and a microphone clear of its walls."""
    spans = (rooms.width_m, rooms.width_m, rooms.height_m)
    size = np.array([rng.uniform(span.low, span.high) for span in spans])
    while True:
        source, heading = rng.uniform(WALL_GAP_M, size - WALL_GAP_M), rng.normal(size=3)
        microphone = source + rooms.distance_m * heading / np.linalg.norm(heading)
        if ((microphone > WALL_GAP_M) & (microphone < size - WALL_GAP_M)).all():
            return size, source, microphone


def render(place: tuple[Floats, Floats, Floats], absorption: float, order: int, rate: int) -> Any:
    """An RIR, by randomised image sources."""
    import pyroomacoustics as pra

    size, source, microphone = place
    walls = pra.Material(absorption)
    room = pra.ShoeBox(size, rate, materials=walls, max_order=order, use_rand_ism=True)
    room.add_source(source).add_microphone(microphone).compute_rir()
    return room.rir[0][0]


def measure_rt60(rir: Audio, rate: int) -> float:
    """T30: Schroeder's decay curve, fitted from -5 to -35 dB."""
    import pyroomacoustics as pra

    return float(pra.experimental.measure_rt60(rir.astype(float), rate, decay_db=30))


def simulate(
    rooms: Rooms, rt60_bin: tuple[float, float], rate: int, rng: np.random.Generator
) -> tuple[Audio, float]:
    """An RIR of unit peak whose measured RT60 is in the bin, and that RT60."""
    import pyroomacoustics as pra

    pra.constants.set("num_threads", 1)  # its sums depend on how many there are
    pra.random.seed(int(rng.integers(2**62)))
    low, high = rt60_bin
    for _ in range(ROOMS):
        place, aim = draw_room(rooms, rng), (low + high) / 2
        loss = _reflections_loss(place[0], aim)
        for _ in range(ATTEMPTS):
            rir = render(place, 1 - math.exp(-loss), _order(loss), rate)
            rir = np.pad(rir, (LEAD, 0))[(peak := np.abs(rir).argmax()) :] / rir[peak]
            rir = rir[: LEAD + round(high * rate)].astype(np.float32)
            if low <= (measured := measure_rt60(rir, rate)) < high:
                return rir, measured
            loss *= np.clip(measured / aim, 0.7, 1.5)
    raise ValueError(f"none of {ROOMS} rooms reached an RT60 of {low:g} to {high:g} s")
