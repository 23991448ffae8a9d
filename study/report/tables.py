"""A table of text, and its forms in the terminal, Markdown and LaTeX."""

import re
from dataclasses import dataclass, field
from itertools import groupby

import rich.box
import rich.console
import rich.table

from study.metrics import DECIMALS

LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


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

    def print(self) -> None:
        """To stdout, as wide as it needs: a number must never be cut short."""
        table = rich.table.Table(box=rich.box.SIMPLE_HEAD, padding=(0, 0, 0, 1), show_edge=False)
        for column, heading in enumerate(self.headings("\n")):
            table.add_column(heading, justify="left" if column < self.labels else "right")
        for row in self.rows:
            table.add_row(*row)
        console = rich.console.Console(markup=False, highlight=False, emoji=False, width=1000)
        for part in [self.title, table, *self.notes, ""]:
            console.print(part)

    def markdown(self) -> str:
        def escape(text: str) -> str:
            return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", " ".join(text.split()))

        rule = ["---" if column < self.labels else "---:" for column in range(len(self.columns))]
        rows = [[escape(text) for text in row] for row in [self.headings(" "), *self.rows]]
        lines = [f"| {' | '.join(row)} |" for row in [rows[0], rule, *rows[1:]]]
        parts = [f"### {escape(self.title)}", "\n".join(lines), *map(escape, self.notes)]
        return "\n\n".join(parts) + "\n"

    def latex(self) -> str:
        def escape(text: str) -> str:
            return "".join(LATEX.get(character, character) for character in " ".join(text.split()))

        def line(cells: list[str]) -> str:
            return " & ".join(cells) + r" \\"

        spans = [rf"\multicolumn{{{n}}}{{c}}{{{escape(group)}}}" for group, n in self.spans]
        lines = [
            r"% Needs \usepackage{booktabs}",
            r"\begin{table*}",
            r"\centering\small",
            rf"\caption{{{escape(' '.join([f'{self.title}.', *self.notes]))}}}",
            rf"\begin{{tabular}}{{{('l' * self.labels).ljust(len(self.columns), 'r')}}}",
            r"\toprule",
            *([line(spans)] if spans else []),
            line([escape(heading) for heading in self.columns]),
            r"\midrule",
            *(line([escape(text) for text in row]) for row in self.rows),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table*}",
        ]
        return "\n".join(lines) + "\n"


def number(value: float | None, metric: str, sign: str = "") -> str:
    return "n/a" if value is None else f"{value:{sign}z.{DECIMALS[metric]}f}"
