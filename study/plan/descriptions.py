"""Stages that describe the noise itself, for the noise map and for checking advice."""

from study.plan.enhancement import Enhancement
from study.plan.protocol import Protocol
from study.plan.recipe import Recipe
from study.plan.sources import Source
from study.plan.stage import Stage


def descriptions(protocol: Protocol, cells: list[Recipe]) -> dict[str, Stage]:
    """By names that start with `noise/` for a noise set, and `recordings/` for noisy speech."""
    spec, found = protocol.spec, {}
    if not (isinstance(protocol, Enhancement) and spec.adds_noise):
        return {}

    def describe(source: Source, noisy: bool) -> Stage:
        config = {"sample_rate": protocol.rate, "noisy": noisy, **source.config}
        return Stage("describe", config, source.inputs, source.label, 0.2, 1e5)

    if "noise_map" in spec.figures or spec.advice:
        for family, parts in protocol.corpus.noise.items():
            for part in parts:
                if part != "dev":
                    bank = Source.of(protocol.noise(family, part), 0)
                    found[f"noise/{part}/{family}"] = describe(bank, noisy=False)
    if spec.advice:  # what a user would have: no clean speech, and no noise but the candidates
        found["recordings/use"] = describe(protocol.unprocessed("test"), noisy=True)
        for cell in cells:
            found[f"recordings/observed/{cell.n_obs}"] = describe(
                protocol.noisy_targets(cell), True
            )
    return found
