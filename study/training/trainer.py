"""The trainer: Adam on equation 9, keeping the weights that validate best."""

import io
import math
from collections.abc import Callable, Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from study.errors import Diverged
from study.streams import stream
from study.training.batches import Batches, Data
from study.training.cuda import GraphedSteps
from study.training.settings import Training

Model = TypeVar("Model", bound=nn.Module)


class Seeds(NamedTuple):
    seed: int
    iteration: int
    data_seed: int


def parameter_groups(model: nn.Module, settings: Training) -> list[dict[str, Any]]:
    matrices = [weight for weight in model.parameters() if weight.dim() == 2]
    others = [weight for weight in model.parameters() if weight.dim() != 2]
    return [
        {"params": matrices, "weight_decay": settings.weight_decay},
        {"params": others, "weight_decay": 0.0},
    ]


class Trainer(Generic[Model]):
    def __init__(
        self, build: Callable[[], Model], data: Data, settings: Training, seeds: Seeds, device: str
    ) -> None:
        self._settings, self._device = settings, device
        torch.manual_seed(stream(seeds.seed, "weights", seeds.iteration).integers(2**62))
        self.model = build().to(device)
        self._rate = torch.tensor(settings.learning_rate, device=device)
        self._optimiser = torch.optim.AdamW(
            parameter_groups(self.model, settings),
            self._rate,
            betas=(0.9, settings.beta2),
            fused=True,
            capturable=device == "cuda",
        )
        self._power = float(data.targets.powers.mean())
        self._chunk = settings.micro_batch_size or settings.batch_size

        items, length = np.flatnonzero(~data.held_out), round(settings.segment_s * data.sample_rate)
        shape, streams = (settings.batch_size, length), (seeds.seed, "batches", seeds.iteration)
        self._batches = Batches(data, items, shape, streams)
        shape, streams = (settings.validation_pairs, length), (seeds.data_seed, "validation", 0)
        validation = Batches(data, np.flatnonzero(data.held_out), shape, streams)
        validation.fill(0, buffer := validation.buffer())
        self._validation = validation.mix(validation.parts(buffer.to(device)))

        self.total_steps = settings.total_steps(len(items))
        self._validate_every = settings.validate_every or math.ceil(
            len(items) / settings.batch_size
        )
        self.step, self.best_step = 0, 0
        self.curve: list[dict[str, float]] = []
        self._best_weights: dict[str, Tensor] = {}
        self._loss_sum = torch.zeros((), device=device)  # read only when validating

    def run(self) -> Iterator[int]:
        """Train to the end, yielding the number of steps done after each."""
        take_step: Callable[[int], None] = self._step_on_cpu
        if self._device == "cuda":
            take_step = GraphedSteps(self._batches, self._update)
        while self.step < self.total_steps:
            self._rate.fill_(self._settings.rate_at(self.step, self.total_steps))
            take_step(self.step)
            self.step += 1
            if self.step % self._validate_every == 0 or self.step == self.total_steps:
                self._validate()
            yield self.step

    def _loss(self, target: Tensor, more_noisy: Tensor) -> Tensor:
        """Equation 9 with time-domain MSE, summed over the batch.

        It is relative to the targets' mean power, which keeps gradients clear of Adam's epsilon.
        """
        with torch.autocast(self._device, torch.bfloat16, self._settings.precision == "bf16"):
            estimate = self.model(more_noisy)
        return nn.functional.mse_loss(estimate, target) * (len(target) / self._power)

    def _step_on_cpu(self, number: int) -> None:
        self._batches.fill(number, buffer := self._batches.buffer())
        self._update(buffer)

    def _update(self, buffer: Tensor) -> None:
        self._optimiser.zero_grad()
        parts = self._batches.parts(buffer)
        for start in range(0, self._settings.batch_size, self._chunk):
            pair = self._batches.mix([part[start : start + self._chunk] for part in parts])
            loss = self._loss(*pair) / self._settings.batch_size
            torch.autograd.backward(loss)
            self._loss_sum += loss.detach()
        self._optimiser.step()

    @torch.no_grad()
    def _validate(self) -> None:
        self.model.eval()
        pairs = zip(*(torch.split(side, self._chunk) for side in self._validation), strict=True)
        loss = sum(float(self._loss(*pair)) for pair in pairs) / self._settings.validation_pairs
        self.model.train()
        train_loss = float(self._loss_sum) / (
            self.step - (self.curve[-1]["step"] if self.curve else 0)
        )
        self._loss_sum.zero_()
        if not math.isfinite(loss + train_loss):
            raise Diverged(f"the loss is not finite at step {self.step}")
        if all(loss < point["validation"] for point in self.curve):
            self.best_step = self.step
            self._best_weights = {k: w.clone() for k, w in self.model.state_dict().items()}
        self.curve.append({"step": self.step, "train": train_loss, "validation": loss})

    def best_model(self) -> Model:
        self.model.load_state_dict(self._best_weights)
        return self.model.eval()

    def checkpoint(self) -> bytes:
        """All that `restore` needs to go on as if never stopped."""
        state = {
            "model": self.model.state_dict(),
            "moments": self._optimiser.state_dict()["state"],
            "progress": (self.step, self.best_step, self.curve, self._best_weights, self._loss_sum),
        }
        torch.save(state, file := io.BytesIO())
        return file.getvalue()

    def restore(self, checkpoint: bytes) -> None:
        state = torch.load(io.BytesIO(checkpoint), map_location=self._device, weights_only=True)
        self.model.load_state_dict(state["model"])
        # The checkpoint may come from another kind of device, so keep our own optimiser options.
        self._optimiser.load_state_dict({**self._optimiser.state_dict(), "state": state["moments"]})
        for group in self._optimiser.param_groups:
            group["lr"] = self._rate
        self.step, self.best_step, self.curve, self._best_weights, self._loss_sum = state[
            "progress"
        ]
