"""A study's claims, tested on each test set and worked out on the published table the same way."""

from dataclasses import dataclass, field

from study.plan.spec import Claim
from study.report.contrasts import Contrast, cells_for, contrasts, differences, published_effect
from study.report.findings import Finding, give_verdicts
from study.report.published import published_cells
from study.report.runs import Cell, Run


@dataclass
class Tested:
    claim: Claim
    contrasts: list[Contrast[Cell]]
    findings: list[Finding] = field(default_factory=list)  # by split, then metric
    used: dict[tuple[str, str], int] = field(default_factory=dict)  # contrasts, by the same
    published: dict[str, float | None] = field(default_factory=dict)  # by metric
    gaps: list[Finding] = field(default_factory=list)  # test_seen less test

    @property
    def primary(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.family is not None]


def tested_claims(run: Run) -> list[Tested]:
    """Those whose methods were run."""
    claims = [c for c in run.config.claims if set(c.methods) <= {*run.methods, "unprocessed"}]
    tested = [_tested(run, claim) for claim in claims]
    give_verdicts([finding for each in tested for finding in [*each.findings, *each.gaps]])
    return tested


def sign_of(run: Run, claim: Claim, metric: str) -> int:
    return run.record.sign(metric) if claim.expect in ("better", "worse") else 1


def _tested(run: Run, claim: Claim) -> Tested:
    tested = Tested(
        claim, contrasts(run, claim, cells_for(run, claim), run.record.corpus.test_noise)
    )
    in_paper = contrasts(run, claim, *published_cells(run, claim.split))
    paired = {}
    cells = [cell for each in tested.contrasts for cell in [*each.favoured, *each.rivals]]
    splits = [split for split in run.splits if all(cell.has(split) for cell in cells)]
    for split in splits if claim.split == "test" else [claim.split]:
        scored = run.metrics_in(split)
        metrics = [metric for metric in claim.metrics or scored if metric in scored]
        primary = [metric for metric in claim.primary or [] if metric in metrics] or metrics[:1]
        for metric in metrics:
            sign = sign_of(run, claim, metric)
            found, tested.used[split, metric] = differences(run, tested.contrasts, metric, split)
            paired[split, metric] = sign * found
            family = claim.family if metric in primary else None
            effect = run.effect(paired[split, metric])
            tested.findings.append(
                Finding(split, metric, effect, family, _margin(run, claim, metric))
            )
            published = published_effect(in_paper, metric)
            tested.published[metric] = published and sign * published
    for split, metric in paired:
        if split == "test_seen" and ("test", metric) in paired:
            gap = run.gap(paired[split, metric], paired["test", metric])
            tested.gaps.append(Finding("difference", metric, gap))
    return tested


def _margin(run: Run, claim: Claim, metric: str) -> float | None:
    """A bare number is in the units of the claim's first metric."""
    if isinstance(claim.margin, dict):
        return claim.margin.get(metric)
    first = (claim.primary or claim.metrics or run.metrics_in(claim.split))[0]
    return claim.margin if metric == first else None
