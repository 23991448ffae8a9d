"""How dictionaries are learnt and used. The defaults are those of Chen and Cleary's report."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from study.errors import require

Phones = Sequence[tuple[float, float, str]]  # start and end in seconds, and the label


@dataclass(frozen=True)
class Nmf:
    atoms: int = 560  # of a speaker dictionary
    phoneme_atoms: int = 280  # of all a speaker's phonemes together
    sparsity: float = 0.0  # lambda, for spectra whose frames have a mean square norm of 1
    window_ms: float = 50.0
    overlap: int = 2  # windows that cover each sample
    high_pass_hz: float = 350.0  # of the training speech
    exponent: float = 1.0  # magnitudes are raised to this before they are factorised
    mel_bands: int | None = None
    mask_power: float | Literal["hard"] = 5.0
    iterations: int = 100

    def __post_init__(self) -> None:
        for name in ("atoms", "phoneme_atoms", "iterations"):
            require(1 <= getattr(self, name) <= 10_000, f"{name} must be from 1 to 10,000")
        require(self.sparsity >= 0, "sparsity must be at least 0")
        require(4 <= self.window_ms <= 500, "window_ms must be from 4 to 500")
        require(self.overlap in (2, 4, 8), "overlap must be 2, 4 or 8")
        require(0 <= self.high_pass_hz < 4000, "high_pass_hz must be from 0 to 4000")
        require(0.1 <= self.exponent <= 2, "exponent must be from 0.1 to 2")
        require(self.mel_bands is None or self.mel_bands >= 8, "mel_bands must be at least 8")
        power = self.mask_power
        require(power == "hard" or power > 0, "mask_power must be above 0, or hard")

    def window_and_hop(self, sample_rate: int) -> tuple[int, int]:
        hop = round(self.window_ms * sample_rate / (1000 * self.overlap))
        return hop * self.overlap, hop

    def without(self, *names: str) -> dict[str, object]:
        return {name: value for name, value in asdict(self).items() if name not in names}
