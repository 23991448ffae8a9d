"""`nytt separate`: learn each speaker from their recordings, and split mixtures of them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import torch

from study.arrays import Audio
from study.commands.rewrite import Outcome, Process, rewrite
from study.corpus.recordings import read_segment, segments_of
from study.digests import digest_json
from study.errors import BadInput
from study.plan.load import build_spec
from study.separation import masks
from study.separation.dictionaries import learn_dictionary
from study.stages.kinds import VERSIONS
from study.store.places import out_folder
from study.training.device import choose_device

MAX_MINUTES = 5  # of each speaker


def separate(
    speakers: Mapping[str, Path | str],
    mixtures: Sequence[Path | str] | Path | str,
    out: Path | str,
    *,
    preset: str = "quick",
    settings: Sequence[str] = (),
) -> Outcome:
    """Write `MIXTURE_SPEAKER` for each. `settings` are `nmf.KEY=VALUE`, as for `--set`."""
    if len(speakers) < 2:
        raise BadInput("--speaker: give at least two, each as NAME=PATH")
    for name in speakers:
        if not name or re.search(r"[/\\\0]", name):
            raise BadInput(f"--speaker: '{name}' cannot be part of a file's name")
    spec = build_spec({"task": "separation"}, {"preset": preset}, list(settings), "separate")
    nmf = spec.value("nmf")
    for key in spec.given.command_line:
        if not key.startswith("nmf.") or key == "nmf.phoneme_atoms":
            raise BadInput(f"{key} plays no part in `nytt separate`")
    cache = out_folder(None) / "cache"
    found = [segments_of(Path(path), MAX_MINUTES / 60, 0, cache) for path in speakers.values()]
    rate, device = min(rate for _, rate in found), choose_device()
    dictionaries: list[torch.Tensor] = [
        learn_dictionary([read_segment(clip, rate) for clip in clips], rate, nmf, 0, device)[0]
        for clips, _ in found
    ]

    def run(channels: Audio) -> Audio:
        return masks.separate([channels], dictionaries, rate, nmf)[0]

    heard = [[clip.identity() for clip in clips] for clips, _ in found]
    versions = [VERSIONS[kind] for kind in ("dictionary", "separate")]
    identity = digest_json([asdict(nmf), heard, versions])
    process = Process(run, rate, identity, [f"_{name}" for name in speakers])
    return rewrite(process, [mixtures] if isinstance(mixtures, Path | str) else mixtures, out)
