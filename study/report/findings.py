"""Effects with their verdicts, and how both are put into words."""

import math
from collections import defaultdict
from dataclasses import dataclass

from study.metrics import DECIMALS
from study.report.runs import Run
from study.report.statistics import ALPHA, Effect
from study.report.tables import number
from study.report.verdicts import Judgement, judge

MOST_DECIMALS = 8
COLUMNS = ["Interval", "p", "Verdict"]


@dataclass
class Finding:
    """A positive effect is the one that was expected."""

    split: str
    metric: str
    effect: Effect | None
    family: str | None = None  # judged with the others of this family and split; None for alone
    margin: float | None = None
    judgement: Judgement | None = None

    @property
    def verdict(self) -> str:
        return self.judgement.verdict if self.judgement else "no result"

    @property
    def value(self) -> str:
        return number(self.effect.value if self.effect else None, self.metric, "+")

    @property
    def interval(self) -> str:
        if not self.judgement:
            return "n/a"
        marks = [0, *([self.margin, -self.margin] if self.margin else [])]
        ends = (self.judgement.low, self.judgement.high)
        return " to ".join(_clear_of(marks, end, DECIMALS[self.metric], "+") for end in ends)

    def columns(self) -> list[str]:
        """The effect, then COLUMNS."""
        if not self.judgement:
            return ["n/a", "n/a", "n/a", self.verdict]
        p = self.judgement.p
        shown_p = _clear_of([ALPHA], p, 3) if p >= 0.001 else "<0.001"
        return [self.value, self.interval, shown_p, self.verdict]

    def answer(self) -> str:
        """To the question whether the claim holds."""
        if not (self.effect and self.judgement):
            return "no result"
        size = f"by {self.value.lstrip('+-')} ({self.interval})"
        if self.judgement.small:
            size += f", which is less than the margin of {self.margin:g}"
        return {
            "supported": f"yes, {size}",
            "contradicted": f"no, the opposite holds, {size}",
            "negligible": f"no, any effect is less than {self.margin or 0:g} ({self.interval})",
            "inconclusive": f"the data cannot tell ({self.interval})",
        }[self.verdict]


def _clear_of(marks: list[float], value: float, decimals: int, sign: str = "") -> str:
    """With enough decimals to show on which side of each mark it lies."""
    if math.isfinite(value) and value not in marks:
        while round(value, decimals) in marks and decimals < MOST_DECIMALS:
            decimals += 1
    return f"{value:{sign}z.{decimals}f}"


def give_verdicts(findings: list[Finding]) -> None:
    families = defaultdict(list)
    for finding in (finding for finding in findings if finding.effect):
        split = finding.split if finding.split.startswith("test") else "test"
        families[id(finding) if finding.family is None else (finding.family, split)].append(finding)
    for family in families.values():
        effects = [finding.effect for finding in family if finding.effect]
        judgements = judge(effects, [finding.margin for finding in family])
        for finding, judgement in zip(family, judgements, strict=True):
            finding.judgement = judgement


def method_notes(run: Run, findings: list[Finding]) -> list[str]:
    """What the intervals rest on, and what they leave out."""
    if not (effects := [finding.effect for finding in findings if finding.effect]):
        return []
    counts = {name: sorted({e.counts[name] for e in effects}) for name in effects[0].counts}
    sizes = ", ".join(
        f"{name}: {' to '.join(map(str, dict.fromkeys([n[0], n[-1]])))}"
        for name, n in counts.items()
    )
    notes = [
        "Intervals allow for other speakers, recordings (of noise, rooms or sentences), seeds and "
        f"draws ({sizes})."
    ]
    if (level := max(f.judgement.level for f in findings if f.judgement)) > 1 - ALPHA:
        notes[0] += (
            " Within a family of tests, p has Holm's correction, and intervals are widened from "
            f"95% to at most {level:.1%} to agree with it."
        )
    else:
        notes[0] += " They are at 95%."
    if any(f.family is None for f in findings) and any(f.family is not None for f in findings):
        notes[0] += " Metrics marked * are outside the family, and have no correction."
    has_recordings = any(recording for _, recording, _ in run.factors.values())
    left_out = {"speakers": "speaker"} | ({"recordings": "noise"} if has_recordings else {})
    notes += [
        f"With one {name[:-1]}, the intervals leave out {what} variance."
        for name, what in left_out.items()
        if counts[name][0] == 1
    ]
    if counts["draws"][0] == 1:
        what = "seed and one draw" if counts["seeds"][0] == 1 else "draw"
        lost = "training variance" if counts["seeds"][0] == 1 else "the choice of training audio"
        notes.append(f"With one {what}, the intervals leave out {lost}.")
    return notes + [note for note in run.record.corpus.notes if "no speakers" in note]
