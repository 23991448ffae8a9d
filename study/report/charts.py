"""What all figures share: their style, their panels and their files."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import cast

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

MAX_PANELS = 12
PAGE, COLUMN = 7.0, 3.4  # inches, in a paper of two columns
CHARACTER, LINE = 0.068, 0.135  # inches, at the font's size
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]  # Okabe and Ito's
STYLE = {
    "text.parse_math": False,  # names are users' text
    "font.size": 8,
    "axes.titlesize": 8,
    "figure.labelsize": 8,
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


def panels(count: int, height: float = 2.0, sharey: bool = True) -> tuple[Figure, list[Axes]]:
    """One column of a paper wide for one panel, and the whole page for more."""
    columns = columns_for(count)
    rows = math.ceil(count / columns)
    figure = Figure((PAGE if count > 1 else COLUMN, height * rows + 0.3), layout="constrained")
    grid = list(figure.subplots(rows, columns, squeeze=False, sharey=sharey).flat)
    for spare in grid[count:]:
        spare.remove()
    return figure, grid[:count]


def columns_for(count: int) -> int:
    return min(count, 2 if count == 4 else 3)


def wrapped(text: str, inches: float) -> str:
    """In lines of that width. Lines break after commas first."""
    width, lines = max(int(inches / CHARACTER), 4), [""]
    for part in text.replace(", ", ",\n").splitlines():
        if len(joined := f"{lines[-1]} {part}".strip()) <= width:
            lines[-1] = joined
        else:
            lines += textwrap.wrap(part, width, break_on_hyphens=False)
    return "\n".join(filter(None, lines))


def set_titles(grid: list[Axes], titles: Iterable[str], inches: float | None = None) -> None:
    """The figure grows to hold them."""
    columns = columns_for(len(grid))
    texts = [wrapped(title, inches or panel_width(grid)) for title in titles]
    for panel, text in zip(grid, texts, strict=True):
        panel.set_title(text)
    _grow(grid[0], LINE * max(text.count("\n") for text in texts) * math.ceil(len(grid) / columns))


def set_categories(grid: list[Axes], names: list[list[str]], inches: float | None = None) -> None:
    """Each panel's x ticks: level where they fit, and otherwise upright."""
    tallest = 0.0
    for panel, some in zip(grid, names, strict=True):
        room = 0.85 * (inches or panel_width(grid)) / len(some)
        if max(len(word) for name in some for word in name.split() or [""]) * CHARACTER <= room:
            panel.set_xticks(range(len(some)), texts := [wrapped(name, room) for name in some])
            tallest = max(tallest, LINE * max(text.count("\n") for text in texts))
            continue
        step = math.ceil(LINE / room)  # every one, unless even single lines would collide
        length = max(1.0, CHARACTER * max(map(len, some)) / max(int(room / LINE), 1) + 0.3)
        texts = [wrapped(name, length) if room > 3 * LINE else name for name in some[::step]]
        panel.set_xticks(range(0, len(some), step), texts, rotation=90)
        tallest = max(tallest, CHARACTER * max(len(line) for t in texts for line in t.splitlines()))
    _grow(grid[0], tallest * math.ceil(len(grid) / columns_for(len(grid))))


def panel_width(grid: list[Axes]) -> float:
    return (_figure_of(grid[0]).get_figwidth() - 0.6) / columns_for(len(grid)) - 0.25


def _figure_of(panel: Axes) -> Figure:
    return cast(Figure, panel.figure)


def _grow(panel: Axes, inches: float) -> None:
    (figure := _figure_of(panel)).set_figheight(figure.get_figheight() + inches)


def finish(figure: Figure, name: str, title: str, caption: str) -> Chart:
    """Add one legend for all the panels, and draw."""
    entries: dict[str, Artist] = {}
    for axes in figure.axes:
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    if entries:
        names = [wrapped(name, figure.get_figwidth() - 0.7) for name in entries]
        longest = max(len(line) for name in names for line in name.splitlines())
        fitting = int(figure.get_figwidth() / (0.55 + CHARACTER * longest)) or 1
        figure.legend([*entries.values()], names, loc="outside upper center", ncols=fitting)
        lines = math.ceil(sum(name.count("\n") + 1.3 for name in names) / fitting)
        _grow(figure.axes[0], LINE * lines)
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=150)
    figure.set_layout_engine("none")  # the layout is settled, and is half the cost of drawing
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Chart(name, title, caption, png.getvalue(), pdf.getvalue())
