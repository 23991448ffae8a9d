"""What a method asks of the network, given a target x and a more noisy signal y."""

import copy
import inspect
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from study import plugins
from study.models.base import Enhancer
from study.training import losses
from study.training.settings import Training


class Objective(nn.Module):
    """Equation 9: predict x from y."""

    outputs = 1
    keeps_last = False  # true where validation losses do not compare across epochs

    def begin(self, model: Enhancer, settings: Training, target_power: float) -> None:
        name, self._bf16 = settings.loss, settings.precision == "bf16"
        self._measure: Callable[[Tensor, Tensor], Tensor] = (
            plugins.load(name) if plugins.is_plugin(name) else getattr(losses, name)
        )
        # Relative to the targets' power, squared errors keep gradients clear of Adam's epsilon.
        self._scale = 1 / target_power if name in ("mse", "spectrogram") else 1

    def loss(self, model: Enhancer, target: Tensor, more_noisy: Tensor) -> Tensor:
        """The mean over the batch."""
        return self._measure(target, self._run(model, more_noisy)).mean() * self._scale

    def end_epoch(self, model: Enhancer) -> None:
        pass

    def _run(self, network: Callable[[Tensor], Tensor], audio: Tensor) -> Tensor:
        with torch.autocast(audio.device.type, torch.bfloat16, self._bf16):
            return network(audio)


class MixIt(Objective):
    """Equations 6 to 8: the speech and one noise output make x, and the other the added noise."""

    outputs = 3

    def loss(self, model: Enhancer, target: Tensor, more_noisy: Tensor) -> Tensor:
        speech, first, second = self._run(model.sources, more_noisy).unbind(1)
        added = more_noisy - target
        one_way, other_way = (
            losses.snr(target, speech + observed) + losses.snr(added, rest)
            for observed, rest in [(first, second), (second, first)]
        )
        return torch.minimum(one_way, other_way).mean()


class WithTeacher(Objective):
    """Keeps a teacher: a copy of the starting model that slowly follows the student."""

    keeps_last = True
    MOMENTUM = 0.99  # of the teacher, each epoch

    def begin(self, model: Enhancer, settings: Training, target_power: float) -> None:
        super().begin(model, settings, target_power)
        self.teacher = copy.deepcopy(model).requires_grad_(False).eval()

    @torch.no_grad()
    def teach(self, audio: Tensor) -> Tensor:
        return self._run(self.teacher, audio)

    @torch.no_grad()
    def end_epoch(self, model: Enhancer) -> None:
        for slow, fast in zip(self.teacher.parameters(), model.parameters(), strict=True):
            slow.lerp_(fast, 1 - self.MOMENTUM)


class RemixIt(WithTeacher):
    """A teacher splits each x, its noises change places, and the student splits the remixes."""

    def loss(self, model: Enhancer, target: Tensor, more_noisy: Tensor) -> Tensor:
        speech = self.teach(target)
        noise = (target - speech).roll(1, dims=0)  # the batch's order is already random
        estimate = self._run(model, speech + noise)
        return (losses.snr(speech, estimate) + losses.snr(noise, speech + noise - estimate)).mean()


def from_function(function: Callable[..., Tensor], **options: float) -> Objective:
    """Calls `function(model, target, more_noisy)`, and with `teacher` if it has that parameter."""
    taught = "teacher" in inspect.signature(function).parameters

    class Plugin(WithTeacher if taught else Objective):  # type: ignore[misc]
        def loss(self, model: Enhancer, target: Tensor, more_noisy: Tensor) -> Tensor:
            teacher = {"teacher": self.teach} if taught else {}
            network = partial(self._run, model)
            return function(network, target, more_noisy, **teacher, **options).mean()

    return Plugin()


class Discriminative(Objective):
    """Each speaker's squared error in amplitude, less gamma times that against the other."""

    keeps_last = True  # every sentence goes into training, as it goes into a dictionary

    def __init__(self, gamma: float) -> None:
        super().__init__()
        self._gamma = gamma

    def loss(self, model: Enhancer, target: Tensor, more_noisy: Tensor) -> Tensor:
        estimate = self._run(model, more_noisy)
        wanted, found = (
            losses.amplitudes(torch.cat([first, more_noisy - first]), hop=256)
            for first in (target, estimate)
        )
        own, other = (losses.mse(x, found) for x in (wanted, wanted.roll(len(target), dims=0)))
        return (own - self._gamma * other) * self._scale


OBJECTIVES: dict[str, type[Objective]] = {
    "nytt": Objective,
    "noise2noise": Objective,
    "mixit": MixIt,
    "remixit": RemixIt,
    "discriminative": Discriminative,
}
