"""A table of text, and its forms in the terminal, Markdown and LaTeX."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby

import rich.box
import rich.console
import rich.table
from markupsafe import Markup, escape

from study.metrics import DECIMALS

MINUS = "\N{MINUS SIGN}"
LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    MINUS: "$-$",
    "±": r"$\pm$",
}
SYMBOL = re.compile(r"\b(n|SNR|RT60)_(obs|add|x|y)\b")
SPREAD = re.compile(r" ±\S+")
PAGE_ROWS = 36
NOTES = r"\par\smallskip\parbox{\linewidth}{\footnotesize %s}"
TERMINAL_COLUMNS = 6  # with more, the terminal gets the means alone


class Bold(str):
    """A cell that stands out."""


def with_minus_signs(text: str) -> str:
    return re.sub(r"(?<![\w.-])-(?=\d|inf)", MINUS, " ".join(text.split()))


def as_html(text: str) -> Markup:
    safe = SYMBOL.sub(r"\1<sub>\2</sub>", str(escape(with_minus_signs(text))))
    return Markup(f"<b>{safe}</b>" if isinstance(text, Bold) else safe)


def _as_markdown(text: str) -> str:
    safe = re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", with_minus_signs(text))
    return f"**{safe}**" if isinstance(text, Bold) else safe


def _as_latex(text: str) -> str:
    safe = "".join(LATEX.get(character, character) for character in with_minus_signs(text))
    safe = re.sub(r"\bn\\_(obs|add)\b", r"$\\mathbf{n}^\\mathrm{\1}$", safe)
    safe = re.sub(r"\b(SNR|RT60)\\_(obs|add|x|y)\b", r"\1$_\\mathrm{\2}$", safe)
    safe = re.sub(r" (\$\\pm\$\S+)$", r" {\\scriptsize\1}", safe)
    return rf"\textbf{{{safe}}}" if isinstance(text, Bold) else safe


@dataclass
class Table:
    name: str  # of its files
    title: str
    columns: list[str]
    rows: list[list[str]]
    labels: int = 1  # how many columns come before the numbers
    groups: list[str] | None = None  # a heading above each column; neighbours share one
    notes: list[str] = field(default_factory=list)
    in_terminal: bool = True

    @property
    def spans(self) -> list[tuple[str, int]]:
        return [(group, len(list(run))) for group, run in groupby(self.groups or [])]

    def headings(self, joiner: str) -> list[str]:
        pairs = zip(self.groups or [""] * len(self.columns), self.columns, strict=True)
        return [joiner.join(filter(None, pair)) for pair in pairs]

    def drop(self, heading: str) -> None:
        """A column of a table that has no groups."""
        place = self.columns.index(heading)
        self.labels -= place < self.labels
        for row in [self.columns, *self.rows]:
            del row[place]

    def relabel(self, label: Callable[[str], str]) -> None:
        """Its headings, and the columns that come before the numbers."""
        self.columns = list(map(label, self.columns))
        self.groups = self.groups and list(map(label, self.groups))
        self.rows = [[*map(label, row[: self.labels]), *row[self.labels :]] for row in self.rows]

    def print(self) -> None:
        """To stdout, as wide as it needs: a number must never be cut short."""
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD, padding=(0, 0, 0, 1), show_edge=False)
        for column, heading in enumerate(self.headings("\n")):
            table.add_column(heading, justify="left" if column < self.labels else "right")
        wide = len(self.columns) - self.labels > TERMINAL_COLUMNS
        for row in self.rows:
            table.add_row(*(SPREAD.sub("", text) if wide else text for text in row))
        notes = [note for note in self.notes if not (wide and note.startswith("±"))]
        console = rich.console.Console(markup=False, highlight=False, emoji=False, width=1000)
        for part in [self.title, table, *notes, ""]:
            console.print(part)

    def markdown(self) -> str:
        rule = ["---" if column < self.labels else "---:" for column in range(len(self.columns))]
        rows = [list(map(_as_markdown, row)) for row in [self.headings(" "), *self.rows]]
        lines = [f"| {' | '.join(row)} |" for row in [rows[0], rule, *rows[1:]]]
        parts = [
            f"### {_as_markdown(self.title)}",
            "\n".join(lines),
            *map(_as_markdown, self.notes),
        ]
        return "\n\n".join(parts) + "\n"

    def latex(self) -> str:
        """A float for both columns of a paper, or several if it would pass a page."""

        def line(cells: list[str]) -> str:
            return " & ".join(cells) + r" \\"

        spans = [rf"\multicolumn{{{n}}}{{c}}{{{_as_latex(group)}}}" for group, n in self.spans]
        head = [line(spans)] if spans else []
        head = [r"\toprule", *head, line(list(map(_as_latex, self.columns))), r"\midrule"]
        notes = _as_latex(" ".join(self.notes))
        lines = [r"% Needs \usepackage{booktabs,graphicx}"]
        for start in range(0, len(self.rows) or 1, PAGE_ROWS):
            last = start + PAGE_ROWS >= len(self.rows)
            lines += [
                r"\begin{table*}",
                r"\centering\small",
                rf"\caption{{{_as_latex(self.title)}{', continued' if start else ''}.}}\smallskip",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                rf"\begin{{tabular}}{{{('l' * self.labels).ljust(len(self.columns), 'r')}}}",
                *head,
                *(line(list(map(_as_latex, row))) for row in self.rows[start : start + PAGE_ROWS]),
                r"\bottomrule",
                r"\end{tabular}}",
                *([NOTES % notes] if notes and last else []),
                r"\end{table*}",
            ]
        return "\n".join(lines) + "\n"


def number(value: float | None, metric: str, sign: str = "") -> str:
    return "n/a" if value is None else f"{value:{sign}z.{DECIMALS[metric]}f}"
