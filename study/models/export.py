"""Export a model to ONNX: `audio` (batch, samples) to `enhanced`, at any size of either."""

import io
import warnings

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import conv1d, conv_transpose1d, pad

from study.audio.silence import OFFSET_REACH, block_size, triangle
from study.errors import BadInput
from study.models.base import Enhancer
from study.models.inference import forward
from study.models.masking import Masking

TOLERANCE = 1e-3  # of the input's RMS, which is 60 dB down


class WithoutOffset(nn.Module):
    """`silence.without_offset`, as convolutions."""

    def __init__(self, sample_rate: int) -> None:
        super().__init__()
        self.block = torch.ones(1, 1, block_size(sample_rate))
        self.triangle = torch.from_numpy(triangle(sample_rate))[None, None]
        self.window = torch.ones(1, 1, 2 * OFFSET_REACH + 1)

    def forward(self, audio: Tensor) -> Tensor:
        size = self.block.shape[2]

        def sums(terms: Tensor) -> Tensor:
            blocks = conv1d(pad(terms, (size, size - 1))[:, None], self.triangle, stride=size)
            once = conv1d(blocks, self.window, padding=OFFSET_REACH)
            return conv1d(once, self.window, padding=OFFSET_REACH)

        means = conv_transpose1d(sums(audio) / sums(audio * 0 + 1), self.block, stride=size)
        return audio - means[:, 0, : audio.shape[1]]


class RealMasking(nn.Module):
    """The model with its transforms as real convolutions, since ONNX has no complex numbers."""

    def __init__(self, model: Masking) -> None:
        super().__init__()
        self.model, size = model, model.stft.size
        basis = torch.view_as_real(torch.fft.rfft(torch.eye(size, dtype=torch.float64))).flatten(1)
        weights = torch.full((size // 2 + 1,), 2 / size)
        weights[:: size // 2] /= 2  # the first and last bins have no mirror image
        self.analysis = (basis.T.float() * model.stft.window)[:, None]
        self.synthesis = self.analysis * weights.repeat_interleave(2)[:, None, None]

    def forward(self, audio: Tensor) -> Tensor:
        stft, outputs, batch = self.model.stft, self.model.outputs, audio.shape[0]
        frames = conv1d(pad(audio, (stft.size // 2,) * 2)[:, None], self.analysis, stride=stft.hop)
        pairs = frames.transpose(1, 2).reshape(batch, frames.shape[2], -1, 2)
        masks = self.model.mask_pairs(pairs).reshape(batch, outputs, frames.shape[2], -1, 2)
        # Making the outputs add up to the input is linear, so it can be done to the masks.
        mask = masks[:, 0] + (torch.tensor([1.0, 0]) - masks.sum(1)) * (
            1 / outputs if outputs > 1 else 0.0
        )
        (a, b), (c, d) = pairs.unbind(3), mask.unbind(3)
        masked = torch.stack([a * c - b * d, a * d + b * c], dim=3).flatten(2).transpose(1, 2)
        out = conv_transpose1d(masked, self.synthesis, stride=stft.hop)
        cover = conv_transpose1d(
            frames[:1, :1] * 0 + 1, stft.window.square()[None, None], stride=stft.hop
        )
        return (out / cover)[:, 0, stft.size // 2 : stft.size // 2 + audio.shape[1]]


def to_onnx(model: Enhancer) -> tuple[bytes, float]:
    """The file, and its worst error against torch on other shapes than it was traced with."""
    try:
        import onnx
        import onnxruntime
    except ImportError:
        raise BadInput("exporting needs the `onnx` extra: pip install '.[onnx]'") from None
    rate, rng = model.sample_rate, np.random.default_rng(0)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")  # about tracing, which the comparison below vouches for
        torch.onnx.export(
            nn.Sequential(
                WithoutOffset(rate), RealMasking(model) if isinstance(model, Masking) else model
            ).eval(),
            (torch.from_numpy(rng.normal(size=(1, rate)).astype(np.float32)),),
            file := io.BytesIO(),  # type: ignore[arg-type]
            input_names=["audio"],
            output_names=["enhanced"],
            dynamic_axes={name: {0: "batch", 1: "samples"} for name in ("audio", "enhanced")},
            opset_version=17,
            dynamo=False,
        )
    graph = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(graph, {"sample_rate": str(rate)})
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(4)
    session = onnxruntime.InferenceSession(
        data := graph.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    worst = 0.0
    for shape in [(1, 1), (1, 777), (2, rate + 1), (1, 3 * rate - 7)]:
        audio = rng.normal(size=shape).astype(np.float32) * np.float32(0.1)
        (found,), wanted = session.run(None, {"audio": audio}), forward(model, audio)
        error = (
            np.sqrt(np.mean((found - wanted) ** 2) / np.mean(audio**2))
            if found.shape == shape
            else np.inf
        )
        if not error <= TOLERANCE:
            raise BadInput(f"the model does not export: on input {shape}, ONNX differs from torch")
        worst = max(worst, float(error))
    return data, worst
