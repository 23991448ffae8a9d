"""`nytt score`: score files against their references, matched by name."""

from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
from threadpoolctl import threadpool_limits

from study.audio import files
from study.corpus.layouts import list_audio
from study.errors import BadInput, suggest
from study.hardware import usable_cpus
from study.metrics import LABELS, Score
from study.metrics import score as score_signal

SLACK_S = 0.1  # by which lengths may differ, as lossy formats pad their ends
METRICS = [name for name in LABELS if name not in ("sir", "sar")]  # those need both sources
Scores = dict[str, Score]


def score(
    reference: Path | str | None,
    estimate: Path | str,
    metrics: Sequence[str] = ("si_sdr", "pesq", "stoi"),
) -> dict[str, Scores]:
    """By each file's relative name. A file that lacks its partner fails, rather than dropping out.

    Only SRMR can do without references.
    """
    for name in metrics or [""]:
        if name not in METRICS:
            raise BadInput(f"--metrics: there is no '{name}'. {suggest(name, METRICS)}")
    if reference is None and set(metrics) != {"srmr"}:
        raise BadInput("--reference: needed for every metric but srmr")
    roots = [Path(root).expanduser() for root in (reference or estimate, estimate)]
    references, estimates = map(_by_stem, roots)
    if len(references) == len(estimates) == 1 and all(root.is_file() for root in roots):
        references = dict(zip(estimates, references.values(), strict=True))
    elif roots[1].is_file() and len(estimates) == 1:
        references = {stem: found for stem, found in references.items() if stem in estimates}
    if not references.keys() & estimates.keys():
        raise BadInput(f"no file in {roots[1]} has the name of one in {roots[0]}")
    stems = sorted(references.keys() | estimates.keys())
    pairs = [
        [side[stem][1] if stem in side else None for stem in stems]
        for side in (references, estimates)
    ]
    work, workers = partial(_score_pair, metrics=metrics), min(usable_cpus(), len(stems))
    # Processes, since PESQ holds the interpreter's lock.
    with ProcessPoolExecutor(workers, initializer=threadpool_limits, initargs=(1,)) as pool:
        scores = list(pool.map(work, *pairs, chunksize=len(stems) // (16 * workers) + 1))
    return {
        (estimates.get(s) or references[s])[0]: row for s, row in zip(stems, scores, strict=True)
    }


def _by_stem(root: Path) -> dict[str, tuple[str, Path]]:
    """Names and paths, by the name without its extension."""
    found: dict[str, tuple[str, Path]] = {}
    for entry in list_audio(root):
        name, path = found.setdefault(
            str(Path(entry.name).with_suffix("")), (entry.name, entry.path)
        )
        if path != entry.path:
            raise BadInput(f"{root}: {name} and {entry.name} match the same name; keep one")
    return found


def _score_pair(reference: Path | None, estimate: Path | None, metrics: Sequence[str]) -> Scores:
    """At the reference's rate. Like channels are scored one by one, and otherwise mixed down."""
    try:
        if not (reference and estimate):
            raise BadInput(
                f"{reference or estimate}: has no {'estimate' if reference else 'reference'}"
            )
        (wanted, rate), (found, its_rate) = files.read_whole(reference), files.read_whole(estimate)
        found = files.resample(found, its_rate, rate)
        if abs(len(found) - len(wanted)) > SLACK_S * rate:
            lengths = (
                f"{len(found) / rate:.2f} s long, and its reference {len(wanted) / rate:.2f} s"
            )
            raise BadInput(f"{estimate}: is {lengths}")
    except (BadInput, OSError) as error:
        return dict.fromkeys(metrics, Score(None, "failed", str(error)))
    sides = [side[: min(len(wanted), len(found))] for side in (wanted, found)]
    if wanted.shape[1] != found.shape[1]:
        sides = [files.mono(side)[:, None] for side in sides]
    channels = list(zip(*(np.ascontiguousarray(side.T) for side in sides), strict=True))
    return {name: _mean([score_signal(name, a, b, rate) for a, b in channels]) for name in metrics}


def _mean(scores: list[Score]) -> Score:
    values = [each.value for each in scores if each.value is not None]
    failed = next((each for each in scores if each.status == "failed"), None)
    return failed or (Score(fmean(values)) if values else scores[0])
