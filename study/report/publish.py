"""Write a run's report to `OUT/<study>/`, and print its main tables."""

import base64
import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from study.console import say
from study.plan.record import Record
from study.report import charts
from study.report.claim_charts import claim_charts
from study.report.claim_tables import answers, claim_tables, question
from study.report.claims import tested_claims
from study.report.corpus import corpus_table
from study.report.costs import cost_tables
from study.report.examples import Example, examples
from study.report.folder import write_report
from study.report.grid import grid_tables
from study.report.grid_charts import grid_charts
from study.report.noise import noise_tables
from study.report.recordings import recordings_report
from study.report.runs import Run
from study.report.sheets import device_of, sheets
from study.report.tables import Table, as_html
from study.store import Store


@dataclass
class Content:
    tables: list[Table]
    heard: list[Example]
    figures: list[charts.Chart] = field(default_factory=list)
    files: dict[str, bytes] = field(default_factory=dict)
    findings: list[tuple[str, list[str]]] = field(default_factory=list)  # questions and answers
    failed: int = 0  # scores


def publish(record: Record, store: Store, out: Path) -> tuple[bool, dict[str, bytes]]:
    """Says whether every score succeeded, and gives the files of the report's folder."""
    with charts.styled():
        content = (
            Content(*recordings_report(record, store)) if record.own else _study(record, store)
        )
    tables, figures, files, failed = content.tables, content.figures, content.files, content.failed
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
    pages.filters["typeset"] = as_html
    page = pages.get_template("page.html").render(
        record=record,
        devices=(devices := _devices(record, store)),
        tables=tables,
        figures=figures,
        examples=content.heard,
        findings=content.findings,
        corpus=corpus_table(record.corpus),
    )
    files["report.html"] = page.encode()
    summary = record.model_dump(mode="json", exclude={"jobs", "results"})
    files["run.json"] = json.dumps(
        {**summary, "devices": devices, "files": list(files)}, indent=1
    ).encode()
    write_report(out, record.folder_name, files)

    for table in tables:
        if table.in_terminal:
            table.print()
    print(f"Report: {out / record.folder_name / 'report.html'}")
    if failed:
        say(f"{failed} scores failed; utterances.csv gives the reasons")
    return not failed, files


def _devices(record: Record, store: Store) -> dict[str, int]:
    """How many trainings ran on each, in this run or in the one that stored them."""
    trainings = (k for k, job in record.jobs.items() if job.kind in ("train", "dictionary"))
    return Counter(filter(None, (device_of(store, key) for key in trainings)))


def _study(record: Record, store: Store) -> Content:
    run = Run(record, store)
    tested = tested_claims(run)
    files = sheets(run, tested)
    if record.search:
        from study.report.search import search_tables, winner_files
        from study.report.search_charts import search_charts

        tables, figures = search_tables(run), search_charts(run)
        files |= winner_files(run)
    else:
        tables = [
            *grid_tables(run),
            *claim_tables(run, tested),
            *cost_tables(run),
            *noise_tables(run),
        ]
        figures = [*claim_charts(tested), *grid_charts(run)]
    scores = {key for result in record.results for key in result.scores.values()}
    failed = sum(mean.failed for key in scores for mean in run.means(key).values())
    for table in tables:
        table.relabel(run.label)
    findings = [(question(each), answers(run, each)) for each in tested if each.contrasts]
    return Content(tables, examples(run), figures, files, findings, failed)
