"""Commands that run studies and show their results."""

import os
import sys
from typing import Annotated

import typer

from study.cli.options import DryRun, Out, Overrides, Preset, Seeds, StoreUri, resumable
from study.errors import BadInput
from study.paths import expand_home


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
    overrides: Overrides = None,
    dry_run: DryRun = False,
) -> None:
    """Run a study. Running it again resumes it."""
    from study.commands.run import run_study
    from study.plan.load import load_spec
    from study.store.places import open_store, out_folder

    path = data and str(expand_home(data).absolute())
    name, spec = load_spec(study, {"preset": preset, "data": path, "seeds": seeds}, overrides or [])
    with resumable():
        finished = run_study(name, spec, out_folder(out), open_store(out, store), dry_run)
    raise typer.Exit(1 if finished and not finished.succeeded else 0)


def list_studies() -> None:
    """List the shipped studies."""
    from study import yamlfile
    from study.plan.presets import shipped

    for name, path in shipped().items():
        print(f"{name:<22}{yamlfile.read(path)['description']}")


def report(
    run: Annotated[str | None, typer.Argument(help="A run, or a study for its latest run.")] = None,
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
    out: Out = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 5000,
) -> None:
    """Open the MLflow UI on the runs."""
    from study.console import say
    from study.store.places import out_folder
    from study.tracking import environment, tracking_uri

    folder = out_folder(out)
    uri = tracking_uri(folder)
    if uri.startswith("http"):
        say(f"The runs are on the tracking server: {uri}")
        return
    if not os.environ.get("MLFLOW_TRACKING_URI") and not (folder / "mlflow.db").exists():
        raise BadInput(f"{folder} has no MLflow runs yet; run a study first, or give --out")
    say(f"MLflow is starting at http://127.0.0.1:{port}; Ctrl-C stops it.")
    options = ["--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    options += ["--uvicorn-opts", "--log-level warning"]
    options += ["--artifacts-destination", (folder / "mlartifacts").as_uri()]
    # The URI goes by the environment, since a command line would show its password to all.
    settings = {**environment(), "MLFLOW_BACKEND_STORE_URI": uri}
    os.execve(sys.executable, [sys.executable, "-m", "mlflow", "server", *options], settings)
