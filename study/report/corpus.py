"""A corpus's parts, as a table."""

from typing import Any

from study.report.tables import Table


def corpus_table(summary: dict[str, Any]) -> Table:
    rows = [
        [
            p["source"],
            p["part"],
            str(p["clips"]),
            str(p["groups"]),
            f"{p['minutes']:.1f}",
            f"{p['minutes'] / 60:.2f}",
        ]
        for p in summary["parts"]
    ]
    columns = ["Source", "Part", "Clips", "Speakers or recordings", "Minutes", "Hours"]
    notes = list(summary.get("notes", []))  # a summary stored by 0.2.1 has none
    return Table("corpus", f"Corpus: {summary['name']}", columns, rows, labels=2, notes=notes)
