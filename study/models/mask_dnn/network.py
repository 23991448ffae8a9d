"""The separation network of Huang and others (2014): ReLU layers and a joint soft mask."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from study.models.levels import LocalMean
from study.models.mask_dnn import MaskDnnSettings
from study.models.masking import Masking


class MaskDnn(Masking):
    def __init__(self, settings: MaskDnnSettings, sample_rate: int, outputs: int = 1) -> None:
        super().__init__(settings, sample_rate, outputs)
        bins, hidden = self.stft.size // 2 + 1, settings.hidden
        layers: list[nn.Module] = [nn.Linear(bins * settings.context, hidden), nn.ReLU()]
        for _ in range(settings.layers - 1 - settings.recurrent):
            layers += [nn.Linear(hidden, hidden), nn.ReLU()]
        self.layers = nn.Sequential(*layers)
        if settings.recurrent:
            self.recurrent = nn.RNN(hidden, hidden, nonlinearity="relu", batch_first=True)
        self._sources = max(outputs, 2)  # with one output, the other source is the remainder
        self.head = nn.Linear(hidden, self._sources * bins)

    def mask_pairs(self, pairs: Tensor) -> Tensor:
        power, reach = pairs[..., 0].square() + pairs[..., 1].square(), self.settings.context // 2
        total = power.mean(2, keepdim=True)
        scale = LocalMean(total[..., 0], self.frames_per_s)(total).clamp(min=1e-30)
        features = (power / scale).sqrt().sqrt()
        padded = pad(features, (0, 0, reach, reach))
        shifts = [padded[:, i : i + power.shape[1]] for i in range(self.settings.context)]
        hidden = self.layers(torch.cat(shifts, dim=2))
        if self.settings.recurrent:
            with torch.autocast(hidden.device.type, enabled=False):
                hidden = self.recurrent(hidden.float())[0]
        sizes = torch.stack(self.head(hidden).float().abs().chunk(self._sources, 2), 1) + 1e-6
        masks = (sizes / sizes.sum(1, keepdim=True))[:, : self.outputs].flatten(0, 1)
        return pad(masks[..., None], (0, 1))
