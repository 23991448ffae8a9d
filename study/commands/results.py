"""Studies from Python: run one, or load a past run, and get its tables as DataFrames."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from study.paths import expand_home

if TYPE_CHECKING:
    import pandas as pd

    from study.plan.record import Record

SHEETS = ("results", "utterances", "claims", "models")


@dataclass(frozen=True, eq=False, repr=False)
class StudyRun:
    """Each table is what `pandas.read_csv` gives for the report's file of that name."""

    name: str  # for `load`, `nytt report` and `nytt compare`
    folder: Path  # of its report, which a later run of the same study and name replaces
    failures: list[str]  # of stages
    results: "pd.DataFrame"
    utterances: "pd.DataFrame"
    claims: "pd.DataFrame"
    models: "pd.DataFrame"

    def __repr__(self) -> str:
        return f"<StudyRun {self.name}: {len(self.results)} results, {len(self.failures)} failures>"


def run(
    study: Path | str,
    *,
    preset: str | None = None,
    data: Path | str | None = None,
    out: Path | str | None = None,
    seeds: int | None = None,
    settings: Mapping[str, Any] | None = None,
    draws: int | None = None,
    name: str | None = None,
    store: str | None = None,
) -> StudyRun:
    """Run a study, as `nytt run` does. `settings` maps dotted keys to values, as `--set` does.

    >>> from study import api
    >>> settings = {"methods": ["ctt", "nytt"], "training.steps": 20}
    >>> run = api.run("methods", preset="smoke", settings=settings)  # doctest: +ELLIPSIS
    Test scores...
    >>> scores = run.results.query("split == 'test' and metric == 'si_sdr'")
    >>> list(scores.method)
    ['unprocessed', 'ctt', 'nytt']
    >>> api.load(run.name).results.equals(run.results)
    True
    """
    from study.commands.run import run_named
    from study.store.places import out_folder

    options = {"preset": preset, "seeds": seeds, "draws": draws, "name": name}
    changes = [
        f"{key}={json.dumps(value, default=_plain)}" for key, value in (settings or {}).items()
    ]
    finished = run_named(str(study), options, data, changes, out, store)
    assert finished
    folder = out_folder(out) / finished.record.folder_name
    return _study_run(finished.record, folder, finished.files)


def load(
    run: StudyRun | Path | str, *, out: Path | str | None = None, store: str | None = None
) -> StudyRun:
    """A past run: by its name, the name it was given, its study's name, or its report's folder."""
    from study.plan.record import find_run
    from study.report.claims import tested_claims
    from study.report.runs import Run
    from study.report.sheets import sheets
    from study.store.places import open_store, out_folder

    if isinstance(run, StudyRun):
        out, run = out or run.folder.parent, run.name
    elif out is None and (summary := expand_home(run) / "run.json").is_file():
        run, out = json.loads(summary.read_bytes())["run"], summary.absolute().parent.parent
    opened = open_store(out, store)
    record = find_run(opened, str(run))
    joined = Run(record, opened)
    folder = out_folder(out) / record.folder_name
    return _study_run(record, folder, sheets(joined, tested_claims(joined)))


def _plain(value: Any) -> Any:
    """For paths, and NumPy's numbers and arrays."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _study_run(record: "Record", folder: Path, files: Mapping[str, bytes]) -> StudyRun:
    import pandas as pd

    failures = [f"{failure.stage}: {failure.message}" for failure in record.failures.values()]
    tables = [pd.read_csv(io.BytesIO(files[f"{name}.csv"])) for name in SHEETS]
    return StudyRun(record.run, folder, failures, *tables)
