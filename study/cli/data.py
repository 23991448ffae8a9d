"""Commands that check and fetch corpora."""

from pathlib import Path
from typing import Annotated

import typer

from study.cli.options import Out
from study.errors import BadInput
from study.paths import expand_home

app = typer.Typer(help="Check and download corpora.", no_args_is_help=True)


@app.command()
def check(
    file: Annotated[Path, typer.Argument(help="A data file.")],
    data_seed: Annotated[int, typer.Option(min=0, help="Fixes the splits.")] = 0,
    draws: Annotated[int, typer.Option(min=1, help="How many draws of the splits to check.")] = 1,
    out: Out = None,
) -> None:
    """Show a corpus's hours, speakers and splits, and each leak and bad file."""
    from study.corpus.clips import CorpusSettings
    from study.corpus.load import DataFolder
    from study.report.corpus import corpus_table
    from study.store.places import out_folder

    whole = CorpusSettings(train=10**6, validation=10**6, dev=10**6, test=10**6)
    folder = DataFolder(file, whole, data_seed, out_folder(out) / "cache", strict=False)
    loaders = {
        "": lambda draw: folder.corpus(bool(folder.data.noise), draw),
        ", for separation": folder.speakers,
    }
    wanted = (folder.data.speech or not folder.data.separation, folder.data.separation)
    for (purpose, load), given in zip(loaders.items(), wanted, strict=True):
        try:
            for draw in range(draws if given else 0):
                table = corpus_table(load(draw).summary())
                table.title += purpose + (f", draw {draw}" if draws > 1 else "")
                table.print()
        except BadInput as error:
            folder.problems += str(error).splitlines()
    print(
        "\n".join(problems := list(dict.fromkeys(folder.problems))) or "No bad files and no leaks."
    )
    if problems:
        raise BadInput(f"{file}: a study would refuse it. Problems: {len(problems)}")


@app.command()
def download(
    folder: Annotated[Path, typer.Argument(help="Where to put them.")],
    catalogue: Annotated[
        Path | None, typer.Option(metavar="FILE.yaml", help="Another list of archives.")
    ] = None,
) -> None:
    """Fetch LibriSpeech, VoiceBank-DEMAND and DCASE (12 GB), and write their data file."""
    from study.corpus import download as fetching

    print(fetching.download(expand_home(folder), catalogue or fetching.CATALOGUE))
