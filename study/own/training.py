"""`nytt train`: from noisy recordings to a model file, through the studies' own stages."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from study.console import say
from study.corpus.clips import Corpus
from study.errors import BadInput
from study.own.protocol import FAMILY, Own, OwnCampaign
from study.own.recordings import hold_out, segments_of
from study.plan.fields import snr_json
from study.plan.load import build_spec
from study.plan.spec import Spec
from study.runner.cluster import Cluster
from study.runner.record import Record
from study.runner.run import run_campaign
from study.stages import MODEL_FILE
from study.store import Store
from study.store.files import write_atomically
from study.store.places import open_store, out_folder

METHODS = ("fast_iter_nytt", "iter_nytt", "nytt")
BANDS_AN_OCTAVE = 24  # added to a banded model for each doubling of the rate past 16 kHz
# SNR_y reaches higher than in any study, since a model that never sees clean input harms it.
BASE = {"title": "A model from your own recordings", "fast": {"snr_y": {"low": -5, "high": 15}}}


class TrainingFailed(Exception):
    """A stage failed. The messages on stderr say which, and the rest is kept in the store."""


@dataclass(frozen=True)
class TrainedModel:
    model: Path
    report: Path
    noise: Path | None  # what was taken from the pauses, to listen to


def train(
    noisy: Path | str,
    model: Path | str,
    noise: Path | str | None = None,
    *,
    clean: Path | str | None = None,
    task: str = "denoising",
    iterations: int | None = None,
    max_hours: float = 2,
    preset: str = "quick",
    seeds: int = 1,
    settings: Sequence[str] = (),
    out: Path | str | None = None,
    store: str | None = None,
    dry_run: bool = False,
) -> TrainedModel | None:
    """Train on recordings, with no clean audio. `settings` are `KEY=VALUE`, as for `--set`.

    Each path is a folder, a file or a manifest. Returns None after a dry run.
    """
    model, place = Path(model).expanduser().absolute(), str(out) if out else None
    folder, opened = out_folder(place), open_store(place, store)
    page, heard = (model.with_name(f"{model.stem}.{end}") for end in ("report.html", "noise.flac"))
    paths = [
        model,
        *(model.with_name(f"{model.stem}.seed{s}{model.suffix}") for s in range(1, seeds)),
    ]
    for path in paths:
        _check_destination(path)

    def spec_with(*first: str) -> Spec:
        options = {"preset": preset, "task": task, "seeds": seeds, "iterations": iterations}
        return build_spec(
            BASE | {"task": task},
            options,
            [*first, *settings],
            "train",
        )

    spec = spec_with()
    if spec.task == "separation" or spec.grid or spec.search:
        raise BadInput("train: takes a task that enhances, and no grid or search")
    if noise and not spec.adds_noise:
        raise BadInput(f"--noise: {spec.degradation or spec.task} adds no noise")
    source = (max_hours, spec.data_seed, folder / "cache")
    clips, rate = segments_of(Path(noisy), *source, skip=heard)
    speech = dict(zip(("train", "validation"), hold_out(clips, spec.data_seed), strict=True))
    speech |= {"clean": segments_of(Path(clean), *source)[0]} if clean else {}
    added = segments_of(Path(noise), *source, noise=True)[0] if noise else []
    corpus = Corpus(
        Path(noisy).resolve().name, speech, {FAMILY: {"observed": [], "added": added}}, FAMILY
    )
    spec = spec_with(*_suited(spec, rate, iterations))
    if len(spec.methods) > 1 or spec.methods[0] not in METHODS:
        raise BadInput(f"methods: train takes one of {', '.join(METHODS)}")
    recipe = spec.cell({}, "train", corpus)

    def design(cluster: Cluster) -> tuple[Own, OwnCampaign]:
        return (protocol := Own(spec, corpus, cluster.auto_precision())), OwnCampaign(
            protocol, recipe
        )

    study = "train-" + re.sub(r"[^\w.-]", "_", model.stem)
    succeeded, record = run_campaign(study, spec, corpus, design, folder, opened, dry_run)
    if dry_run:
        return None
    if not succeeded:
        raise TrainingFailed(f"no model was written to {model}")
    for path, result in zip(paths, record["results"], strict=True):
        _write_model(path, result, record, opened)
    write_atomically(page, (folder / study / "report.html").read_bytes())
    if "noise.flac" not in opened.manifest(record["extras"]["check"])["files"]:
        return TrainedModel(model, page, None)
    write_atomically(heard, opened.read(record["extras"]["check"], "noise.flac"))
    say(f"Listen to {heard}: the model learnt to remove sounds like those.")
    return TrainedModel(model, page, heard)


def _suited(spec: Spec, rate: int, iterations: int | None) -> list[str]:
    """Settings that follow from the task and the recordings. The user's own come after them."""
    suited = [f"corpus.sample_rate={max(rate, 8000)}"]
    if (bands := getattr(spec.model, "bands", None)) and rate > 16000:
        suited.append(f"model.bands={bands + round(BANDS_AN_OCTAVE * math.log2(rate / 16000))}")
    if not spec.adds_noise:
        return [*suited, "methods=iter_nytt", f"iterations={iterations or 1}"]
    gentle = json.dumps(snr_json(spec.fast.snr_y))
    suited += [f"methods={METHODS[0]}", f"training.loss={spec.fast.loss}", f"snr_y_later={gentle}"]
    return suited + ([f"fast.rounds={iterations}"] if iterations and iterations > 1 else [])


def _check_destination(path: Path) -> None:
    """Only a model may be replaced, since any other file there is the user's own."""
    if not path.exists():
        if not next(parent for parent in path.parents if parent.exists()).is_dir():
            raise BadInput(f"--model: {path} is not in a folder")
        return
    if path.is_file():
        with path.open("rb") as file:
            if b'"__metadata__":{"nytt"' in file.read(64):
                return
    raise BadInput(f"--model: {path} exists, and is not a model to replace")


def _write_model(path: Path, result: dict[str, Any], record: Record, store: Store) -> None:
    from study.models.file import load_model, model_bytes

    config, plugins = record["config"], record["jobs"][result["model"]]["plugins"]
    notes = {
        "task": config["task"],
        "method": result["method"],
        "preset": record["preset"],
        "audio": record["corpus"]["parts"],
        "stage": result["model"],
        "nytt-study": record["versions"]["nytt-study"],
    }
    with store.open(result["model"]) as folder:
        write_atomically(
            path, model_bytes(load_model(folder / MODEL_FILE, plugins.get("model")), notes)
        )
    print(f"Model: {path}")
