"""The `nytt` command. Each command imports what it needs when it runs, to keep start-up quick."""

import io
import signal
import sys

import typer

from study.cli import data, recordings, store, studies
from study.errors import BadInput

app = typer.Typer(
    help="Find out when Noisy-target Training works, and clean your recordings with it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("run")(studies.run)
app.command("list")(studies.list_studies)
app.command("report")(studies.report)
app.command("compare")(studies.compare)
app.command("audio")(studies.audio)
app.command("stage")(studies.stage)
app.command("ui")(studies.ui)
for command in ("train", "enhance", "score", "advise", "separate", "export"):
    app.command()(getattr(recordings, command))
app.add_typer(data.app, name="data")
app.add_typer(store.app, name="store")


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names may not fit the locale
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it tidies up, as on Ctrl-C
    try:
        app(arguments, prog_name="nytt")
    except (BadInput, OSError) as error:
        from study.console import say

        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, BadInput) else 1)
