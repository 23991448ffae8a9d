"""Collect a method's dictionaries or networks as one model, with their mean learning curve."""

import json
import shutil
from pathlib import Path
from statistics import fmean

from study.stages import MODEL_FILE
from study.stages.context import Context


def run(context: Context, folder: Path) -> None:
    curves = []
    for role in context.job["inputs"]:
        part = context.folder(role)
        shutil.copyfile(part / MODEL_FILE, folder / f"{role}.safetensors")
        curves.append(json.loads((part / "history.json").read_bytes())["curve"])
    curve = [
        {name: fmean(point[name] for point in points) for name in points[0]}
        | {"step": points[0]["step"]}
        for points in zip(*curves, strict=False)
    ]
    (folder / "history.json").write_text(json.dumps({"curve": curve}))
    (folder / "separator.json").write_text(json.dumps(context.job["config"]))
