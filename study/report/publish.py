"""Write a run's report to `OUT/<study>/`, and print its main tables."""

import base64
import json
from contextlib import suppress
from pathlib import Path

import jinja2
from filelock import FileLock

from study.console import say
from study.report import charts
from study.report.claims import claim_tables
from study.report.corpus import corpus_table
from study.report.costs import cost_tables
from study.report.examples import Example, examples
from study.report.grid import grid_tables
from study.report.grid_charts import grid_charts
from study.report.noise import noise_tables
from study.report.own import own_report
from study.report.runs import Run
from study.report.sheets import sheets
from study.report.tables import Table
from study.runner.record import Record
from study.store import Store
from study.store.files import write_atomically

# Tables, figures, audio, further files, and how many scores failed.
Content = tuple[list[Table], list[charts.Chart], list[Example], dict[str, bytes], int]


def publish(record: Record, store: Store, out: Path) -> tuple[bool, list[str]]:
    """Says whether every score succeeded, and names the files in the report's folder."""
    with charts.styled():
        tables, figures, heard, files, failed = (_own if "own" in record else _study)(record, store)
    for table in tables:
        files[f"tables/{table.name}.md"] = table.markdown().encode()
        files[f"tables/{table.name}.tex"] = table.latex().encode()
    for figure in figures:
        files |= {
            f"figures/{figure.name}.png": figure.png,
            f"figures/{figure.name}.pdf": figure.pdf,
        }

    pages = jinja2.Environment(loader=jinja2.PackageLoader("study.report", ""), autoescape=True)
    pages.filters["base64"] = lambda data: base64.b64encode(data).decode()
    page = pages.get_template("page.html").render(
        record=record,
        tables=tables,
        figures=figures,
        examples=heard,
        corpus=corpus_table(record["corpus"]),
    )
    files["report.html"] = page.encode()
    summary = {key: value for key, value in record.items() if key not in ("jobs", "results")}
    files["run.json"] = json.dumps({**summary, "files": list(files)}, indent=1).encode()
    _replace(out / record["study"], files)

    for table in tables:
        if table.in_terminal:
            table.print()
    print(f"Report: {out / record['study'] / 'report.html'}")
    if failed:
        say(f"{failed} scores failed; utterances.csv gives the reasons")
    return not failed, list(files)


def _study(record: Record, store: Store) -> Content:
    run = Run(record, store)
    files = sheets(run)
    if "search" in record:
        from study.report.search import search_tables, winner_files
        from study.report.search_charts import search_charts

        tables, figures = search_tables(run), search_charts(run)
        files |= winner_files(run)
    else:
        tables = [*grid_tables(run), *claim_tables(run), *cost_tables(run), *noise_tables(run)]
        figures = grid_charts(run)
    scores = {key for result in record["results"] for key in result["scores"].values()}
    failed = sum(mean.failed for key in scores for mean in run.means(key).values())
    return tables, figures, examples(run), files, failed


def _own(record: Record, store: Store) -> Content:
    tables, heard = own_report(record, store)
    return tables, [], heard, {}, 0


def _replace(folder: Path, files: dict[str, bytes]) -> None:
    """Remove what is left of the last report, and nothing that a user put beside it."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        with suppress(OSError, ValueError, KeyError):
            for name in set(json.loads((folder / "run.json").read_bytes())["files"]) - set(files):
                if (folder / name).resolve().is_relative_to(folder.resolve()):
                    (folder / name).unlink(missing_ok=True)
        for name, data in files.items():
            write_atomically(folder / name, data)
