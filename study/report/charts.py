"""What all figures share: their style, their panels and their files."""

import io
import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

MAX_PANELS = 12
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]  # Okabe and Ito's
STYLE = {
    "text.parse_math": False,  # names are users' text
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.use_mathtext": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,
}


@dataclass
class Chart:
    name: str
    title: str
    caption: str
    png: bytes
    pdf: bytes


@contextmanager
def styled() -> Iterator[None]:
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def panels(count: int, height: float = 2.5, sharey: bool = True) -> tuple[Figure, list[Axes]]:
    columns = min(count, 2 if count == 4 else 3)
    rows = math.ceil(count / columns)
    figure = Figure((max(3.3 * columns, 6.6), height * rows + 0.4), layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, sharey=sharey).flat)
    for spare in grid[count:]:
        spare.remove()
    return figure, grid[:count]


def finish(figure: Figure, name: str, title: str, caption: str) -> Chart:
    """Add one legend for all the panels, and draw."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        fitting = int(figure.get_figwidth() / (0.7 + 0.07 * max(map(len, entries)))) or 1
        figure.legend([*entries.values()], [*entries], loc="outside upper center", ncols=fitting)
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=130)
    figure.set_layout_engine("none")  # the layout is settled, and is half the cost of drawing
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Chart(name, title, caption, png.getvalue(), pdf.getvalue())
