"""Collect a method's dictionaries or networks as one model, with their mean learning curve."""

import json
import shutil
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import field_serializer

from study.separation.settings import Nmf
from study.stages.context import Context
from study.stages.stage import MODEL_FILE, Config

Speakers = tuple[str, ...]


class Separator(Config):
    """With no parts it is the ideal mask, and with no `nmf` its parts are networks."""

    version = 2
    precious = True

    method: str
    parts: list[Speakers]  # whom each input is for
    nmf: Nmf | None
    sample_rate: int

    @field_serializer("nmf")
    def _only_what_is_read(self, nmf: Nmf | None) -> Any:
        return nmf and nmf.without("atoms", "phoneme_atoms", "high_pass_hz")

    def run(self, context: Context, folder: Path) -> None:
        curves = []
        for role in context.job.inputs:
            part = context.folder(role)
            shutil.copyfile(part / MODEL_FILE, folder / f"{role}.safetensors")
            curves.append(json.loads((part / "history.json").read_bytes())["curve"])
        curve = [
            {name: fmean(point[name] for point in points) for name in points[0]}
            | {"step": points[0]["step"]}
            for points in zip(*curves, strict=False)
        ]
        (folder / "history.json").write_text(json.dumps({"curve": curve}))
        (folder / "separator.json").write_text(self.model_dump_json())
