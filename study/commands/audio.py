"""`nytt audio`: a run's test mixtures, references and outputs as files."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePath

import scipy.io.wavfile

from study.arrays import Audio
from study.console import say
from study.errors import BadInput, suggest
from study.outputs import Origin, OutputFolder
from study.plan.record import Record, Result
from study.report.runs import Cell, Run
from study.runner.debug import make_inputs
from study.runner.provenance import new_run_name
from study.stages.context import Context
from study.stages.kinds import KINDS, config_of
from study.stages.score import Item, Score
from study.store import Store
from study.store.leases import Lease, live_leases

LONGEST_NAME = 100


def write_audio(
    record: Record,
    store: Store,
    folder: Path,
    splits: list[str],
    methods: list[str],
    seed: int | None,
) -> int:
    """To `<split>/<mixture, reference or method>/<utterance>.wav`. Returns how many files."""
    run, output, count = Run(record, store), OutputFolder(folder), 0
    cells = [cell for cell in run.cells if cell.final and cell.has("test")]
    seeds = [str(r.seed) for cell in cells for r in cell.results if r.seed is not None]
    _require("--split", splits, run.splits)
    _require("--method", methods, [cell.method for cell in cells])
    _require("--seed", [] if seed is None else [str(seed)], seeds)
    seed = min(map(int, seeds), default=None) if seed is None else seed
    draw = next(r.draw for cell in cells for r in cell.results if r.seed == seed)
    with Lease(store, new_run_name()) as lease:
        lease.cover(record.jobs)
        for cell in cells:
            result = next(
                (r for r in cell.results if r.seed in (seed, None) and r.draw == draw), None
            )
            if result and cell.method in ("unprocessed", *(methods or [cell.method])):
                for split in filter(cell.has, splits or run.splits):
                    origin = Origin(record.folder_name, process=result.scores[split])
                    for name, samples in _files(run, cell, result, split):
                        path = folder / _safe(split) / name
                        output.check(path, origin)
                        output.write(path, _wav(samples, record.config.corpus.sample_rate), origin)
                        count += 1
    return count


def _require(option: str, wanted: list[str], choices: list[str]) -> None:
    for name in wanted:
        if name not in choices:
            raise BadInput(
                f"{option}: the run has no '{name}'. {suggest(name, dict.fromkeys(choices))}"
            )


def _files(run: Run, cell: Cell, result: Result, split: str) -> Iterator[tuple[str, Audio]]:
    axes = "".join(f"_{key}={value}" for key, value in cell.axes.items())
    if (key := result.scores[split]) in run.record.unmade:
        say(f"{cell.method}{axes} failed in this run, and is left out")
        return
    plain, seen = cell.method == "unprocessed", Counter[str]()
    for item in _items(run, key):
        stem = _safe(str(PurePath(item.labels["name"]).with_suffix("")))[-LONGEST_NAME:]
        seen[stem.lower()] += 1
        name = f"{stem}~{seen[stem.lower()]}.wav".replace("~1.", ".")
        yield f"{_safe(('mixture' if plain else cell.method) + axes)}/{name}", item.estimate
        if plain and item.reference is not None:
            yield f"{_safe('reference' + axes)}/{name}", item.reference


def _items(run: Run, key: str) -> Iterator[Item]:
    """Outputs are not stored, so they are made again here, and dropped afterwards."""
    job, store = run.record.jobs[key], run.store
    make_inputs(run.record, store, job, lambda _: None)
    config, context = config_of(job), Context(job, store)
    assert isinstance(config, Score)
    with context.held:
        yield from config.items(context)
    for parent in job.inputs.values():
        readers = sum(parent in held for held in live_leases(store).values())
        if KINDS[run.record.jobs[parent].kind].transient and readers == 1:
            store.discard(parent)


def _safe(name: str) -> str:
    return re.sub(r"[^\w.,=+-]", "_", name.replace(">", "-then-")).lstrip(".")


def _wav(samples: Audio, rate: int) -> bytes:
    """As floats, so that the files give the run's own scores."""
    scipy.io.wavfile.write(file := io.BytesIO(), rate, samples.astype("float32"))
    return file.getvalue()
