"""A corpus's parts, as a table."""

from study.corpus.clips import CorpusSummary
from study.report.tables import Table


def corpus_table(summary: CorpusSummary) -> Table:
    rows = [
        [p.source, p.part, str(p.clips), str(p.groups), f"{p.minutes:.1f}", f"{p.minutes / 60:.2f}"]
        for p in summary.parts
    ]
    columns = ["Source", "Part", "Clips", "Speakers or recordings", "Minutes", "Hours"]
    return Table("corpus", f"Corpus: {summary.name}", columns, rows, 2, notes=summary.notes)
