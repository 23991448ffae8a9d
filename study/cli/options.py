"""Options that several commands share."""

from typing import Annotated

import typer

Out = Annotated[
    str | None,
    typer.Option(metavar="DIR", help="Where results go.", show_default="$NYTT_HOME or ~/nytt-runs"),
]
StoreUri = Annotated[
    str | None,
    typer.Option(
        "--store",
        metavar="URI",
        help="A folder, or s3://BUCKET/PREFIX.",
        show_default="$NYTT_STORE or OUT/store",
    ),
]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show what would be done, and stop.")]
