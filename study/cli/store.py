"""Commands that show and free the store's space."""

from typing import Annotated

import typer

from study.cli.options import DryRun, Out, StoreUri

app = typer.Typer(help="Show and free the store's space.", no_args_is_help=True)


@app.command("list")
def list_contents(out: Out = None, store: StoreUri = None) -> None:
    """Show what the store holds, and its runs."""
    from study.plan.record import past_runs
    from study.report.listings import runs_table, space_table
    from study.runner.tidy import inventory
    from study.store.leases import live_leases
    from study.store.places import open_store

    opened = open_store(out, store)
    table = space_table(f"Store: {opened.uri}", inventory(opened))
    table.notes += [f"Running now: {run}" for run in live_leases(opened)]
    table.print()
    runs_table(past_runs(opened), opened.uri).print()


@app.command()
def clean(
    runs: Annotated[
        list[str] | None,
        typer.Argument(help="Runs to remove, with the models and scores that only they use."),
    ] = None,
    unfinished: Annotated[
        bool,
        typer.Option("--unfinished", help="Remove interrupted runs' checkpoints and models too."),
    ] = False,
    out: Out = None,
    store: StoreUri = None,
    dry_run: DryRun = False,
) -> None:
    """Remove audio that can be made again. What a running study needs always stays."""
    from study.report.listings import space_table
    from study.runner import tidy
    from study.store.places import open_store

    removed = tidy.clean(open_store(out, store), runs or [], unfinished, dry_run)
    space_table("Would remove" if dry_run else "Removed", removed).print()
