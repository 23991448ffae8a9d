"""DNSMOS P.835 (Reddy and others, 2022), by Microsoft's `speechmos`: opinion scores from 1 to 5.

They are of the estimate alone: its speech, its background, and the whole.
"""

from functools import cache, lru_cache
from pathlib import Path

import numpy as np
import onnxruntime
from speechmos import dnsmos as reference_code

from study.arrays import Audio
from study.audio.files import resample


def dnsmos_sig(reference: Audio | None, estimate: Audio, sample_rate: int) -> float:
    return _opinion("sig_mos", estimate, sample_rate)


def dnsmos_bak(reference: Audio | None, estimate: Audio, sample_rate: int) -> float:
    return _opinion("bak_mos", estimate, sample_rate)


def dnsmos_ovrl(reference: Audio | None, estimate: Audio, sample_rate: int) -> float:
    return _opinion("ovrl_mos", estimate, sample_rate)


def _opinion(name: str, estimate: Audio, sample_rate: int) -> float:
    return float(_opinions(estimate.astype(np.float32).tobytes(), sample_rate)[name])


@lru_cache(maxsize=8)  # the three scores are asked for in a row, of each channel of a file
def _opinions(data: bytes, sample_rate: int) -> dict[str, float]:
    samples = resample(np.frombuffer(data, np.float32), sample_rate, reference_code.SR)
    # The package refuses samples past full scale, and clipping them would count as distortion.
    samples = samples / max(1, np.abs(samples).max())
    return dict(_model()(samples, reference_code.SR, is_personalized_MOS=False))


class _OnOneThread(reference_code.DNSMOS):  # type: ignore[misc]
    """The package's own sessions take every core, and a trial has one."""

    def __init__(self) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        folder = Path(reference_code.__file__).with_name("dnsmos_models")
        self.onnx_sess, self.p808_onnx_sess = (
            onnxruntime.InferenceSession(folder / name, options, ["CPUExecutionProvider"])
            for name in ("sig_bak_ovr.onnx", "model_v8.onnx")
        )


_model = cache(_OnOneThread)
