"""Commands that run studies and show their results."""

import os
import sys
from typing import Annotated

import typer

from study.cli.options import DryRun, Out, Overrides, Preset, Seeds, StoreUri, resumable
from study.errors import BadInput
from study.paths import expand_home
from study.tracking import PORT

RUN_HELP = "A run, the name that it was given, or a study for its latest run."
RunName = Annotated[str, typer.Argument(help=RUN_HELP)]


def run(
    study: Annotated[str, typer.Argument(help="A name from `nytt list`, or a study file.")],
    preset: Preset = None,
    data: Annotated[
        str | None,
        typer.Option(metavar="FILE.yaml", help="Your corpus.", show_default="a synthetic one"),
    ] = None,
    out: Out = None,
    store: StoreUri = None,
    seeds: Seeds = None,
    draws: Annotated[
        int | None, typer.Option(metavar="N", help="Repeat over N draws of the splits.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="For this run and its report's folder.", show_default=False)
    ] = None,
    overrides: Overrides = None,
    dry_run: DryRun = False,
) -> None:
    """Run a study. Running it again resumes it."""
    from study.commands.run import run_named

    options = {"preset": preset, "seeds": seeds, "draws": draws, "name": name}
    with resumable():
        finished = run_named(study, options, data, overrides or [], out, store, dry_run)
    raise typer.Exit(1 if finished and not finished.succeeded else 0)


def list_studies() -> None:
    """List the shipped studies."""
    from study import yamlfile
    from study.plan.presets import shipped

    for name, path in shipped().items():
        print(f"{name:<22}{yamlfile.read(path)['description']}")


def report(
    run: Annotated[str | None, typer.Argument(help=RUN_HELP)] = None,
    out: Out = None,
    store: StoreUri = None,
) -> None:
    """List past runs, or rebuild one's report and its MLflow runs."""
    from study.commands.execute import report as rebuild
    from study.plan import record
    from study.report.listings import runs_table
    from study.store.places import open_store, out_folder
    from study.tracking.logger import Logger

    opened = open_store(out, store)
    if run is None:
        runs_table(record.past_runs(opened), opened.uri).print()
        return
    found = record.find_run(opened, run)
    with Logger(opened, out_folder(out)) as logger:
        rebuild(found, opened, out_folder(out), logger)


def compare(first: RunName, second: RunName, out: Out = None, store: StoreUri = None) -> None:
    """Show the settings in which two runs differ, and the paired differences in their scores."""
    from study.plan.record import find_run
    from study.report.comparison import comparison_tables
    from study.report.runs import Run
    from study.store.places import open_store

    opened = open_store(out, store)
    runs = [Run(find_run(opened, name), opened) for name in (first, second)]
    for table in comparison_tables(*runs):
        table.print()


def audio(
    run: RunName,
    folder: Annotated[str, typer.Argument(help="Where the WAV files go.")],
    split: Annotated[
        list[str] | None, typer.Option(help="A test set.", show_default="every one")
    ] = None,
    method: Annotated[
        list[str] | None, typer.Option(help="A method or a system.", show_default="every one")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="As in results.csv.", show_default="the first")
    ] = None,
    out: Out = None,
    store: StoreUri = None,
) -> None:
    """Write a run's test mixtures, references and outputs as audio files."""
    from study.commands.audio import write_audio
    from study.plan.record import find_run
    from study.store.places import open_store

    opened, path = open_store(out, store), expand_home(folder)
    count = write_audio(find_run(opened, run), opened, path, split or [], method or [], seed)
    print(f"Wrote {count:,} files to {path}")


def stage(
    key: Annotated[str, typer.Argument(help="From a failure's message, or from MLflow.")],
    out: Out = None,
    store: StoreUri = None,
) -> None:
    """Rerun one stage in this process, without Ray. A fault shows its traceback."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")  # as in a trial; NumPy reads it on loading
    from study.runner.debug import rerun_stage
    from study.store.places import open_store

    print(f"{key}: {rerun_stage(open_store(out, store), key)}")


def ui(
    study: Annotated[
        str | None,
        typer.Argument(help="A study, or the name given to a run.", show_default="the latest"),
    ] = None,
    out: Out = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = PORT,
) -> None:
    """Serve the MLflow UI, and print the link to a study's runs."""
    from study.console import say
    from study.store.places import out_folder
    from study.tracking import environment, server_address, tracking_uri

    folder = out_folder(out)
    uri = tracking_uri(folder)
    if not os.environ.get("MLFLOW_TRACKING_URI") and not (folder / "mlflow.db").exists():
        raise BadInput(f"{folder} has no MLflow runs yet; run a study first, or give --out")
    os.environ.update(environment())  # before MLflow loads
    from study.tracking.views import page_of

    page = page_of(uri, study)
    if server := server_address(uri):
        say(f"The runs are on the tracking server: {server}/{page}")
        return
    say(f"MLflow is starting; Ctrl-C stops it. Open http://127.0.0.1:{port}/{page}")
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    options += ["--uvicorn-opts", "--log-level warning"]
    options += ["--artifacts-destination", (folder / "mlartifacts").as_uri()]
    # The URI goes by the environment, since a command line would show its password to all.
    settings = {**environment(), "MLFLOW_BACKEND_STORE_URI": uri}
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", *options], settings)
