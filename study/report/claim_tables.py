"""The tables of a study's claims, and `claims.csv`."""

import re
from collections import defaultdict

from study.metrics import LABELS
from study.report.claims import Tested, sign_of
from study.report.contrasts import Contrast, differences
from study.report.csvtext import as_csv
from study.report.findings import COLUMNS, Finding, give_verdicts, method_notes
from study.report.runs import Cell, Run
from study.report.statistics import FACTORS, Effect
from study.report.tables import Table, number

SEEN_NOTE = (
    "test is in noise recordings that training never heard, test_seen in unused stretches of "
    "those that it did, and difference is test_seen less test."
)


def families(tested: list[Tested]) -> dict[str, list[Tested]]:
    """Those that have a name."""
    named = defaultdict(list)
    for each in tested:
        if each.claim.family and each.contrasts:
            named[each.claim.family].append(each)
    return named


def family_file(family: str) -> str:
    return _safe(family.lower())


def _safe(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]", "_", name)


def claim_tables(run: Run, tested: list[Tested]) -> list[Table]:
    if not any(each.findings for each in tested):
        return []
    named = families(tested)
    every = _effects_table(run, "claims", "Claims", tested, every_metric=True)
    every.in_terminal = sum(map(len, named.values())) < len(tested)
    tables = [
        _effects_table(run, family_file(family), family, some, every_metric=False)
        for family, some in named.items()
    ]
    tables += [every, *_limits_table(tested)]
    for each in (each for each in tested if each.contrasts):
        if each.claim.show_targets:
            tables.append(_targets_table(run, each.claim.name, each.contrasts))
        if each.claim.show_each:
            tables.append(_each_table(run, each))
    return tables


def _effects_table(
    run: Run, name: str, title: str, tested: list[Tested], every_metric: bool
) -> Table:
    rows, shown, notes = [], [], []
    for each in tested:
        findings = each.findings if every_metric else each.primary
        shown += findings
        for finding in findings:
            metric = LABELS[finding.metric] + "*" * (finding.family is None)
            in_paper = _published(run, each, finding)
            published = "" if in_paper is None else number(in_paper, finding.metric, "+")
            rows.append([each.claim.name, finding.split, metric, *finding.columns(), published])
        rows += [
            [each.claim.name, gap.split, LABELS[gap.metric], *gap.columns()[:3], "", ""]
            for gap in each.gaps
            if gap.metric in {finding.metric for finding in each.primary}
        ]
        notes.append(" ".join([question(each), *answers(run, each)]))
    columns = ["Claim", "Set", "Metric", "Effect", *COLUMNS, "Published"]
    notes += [
        "A positive effect agrees with the claim."
        + " Published is the same contrast in the paper." * any(row[-1] for row in rows),
        *[SEEN_NOTE] * any(each.gaps for each in tested),
        *method_notes(run, shown),
    ]
    table = Table(name, title, columns, rows, 3, notes=notes)
    if not any(row[-1] for row in rows):
        table.drop("Published")
    if len({finding.split for finding in shown}) == 1:
        table.drop("Set")
    return table


def _published(run: Run, tested: Tested, finding: Finding) -> float | None:
    beside = run.split_like_papers if tested.claim.split == "test" else tested.claim.split
    return tested.published[finding.metric] if finding.split == beside else None


def question(tested: Tested) -> str:
    return f"({tested.claim.name}) Is the claim “{tested.claim.text}” true?"


def answers(run: Run, tested: Tested) -> list[str]:
    """A sentence for each verdict in its family."""
    if not tested.contrasts:
        return ["This grid has no pair of cells to test it on."]
    sentences = [
        f"By {run.label(LABELS[finding.metric])} on {finding.split}: {finding.answer()}."
        for finding in tested.primary
    ]
    if failed := len(tested.contrasts) - min(tested.used.values(), default=0):
        sentences.append(
            f"{failed} of its {len(tested.contrasts)} comparisons failed, and are left out."
        )
    return sentences


def _limits_table(tested: list[Tested]) -> list[Table]:
    rows = [
        [each.claim.name, finding.split, LABELS[finding.metric]]
        + [f"{effect.shares[name]:.0%}" if effect.counts[name] > 1 else "-" for name in FACTORS]
        + [_to_halve(effect)]
        for each in tested
        for finding in each.primary
        if (effect := finding.effect) and effect.all_to_halve
    ]
    columns = ["Claim", "Set", "Metric", *FACTORS, "To halve the interval"]
    groups = [""] * 3 + ["Share of variance"] * len(FACTORS) + [""]
    note = "Counts are totals. A dash marks a source whose variance one of its kind cannot show."
    return [Table("limits", "What limits each claim", columns, rows, 3, groups, [note])] * bool(
        rows
    )


def _to_halve(effect: Effect) -> str:
    alone = [f"{count:,} {name}" for name, count in effect.to_halve.items() if count]
    return ", or ".join([*alone, f"{effect.all_to_halve:g} times as many of all"])


def _each_table(run: Run, tested: Tested) -> Table:
    def text(contrast: Contrast[Cell], metric: str) -> str:
        paired = differences(run, [contrast._replace(sign=1)], metric, "test")[0]
        finding = Finding("test", metric, run.effect(sign_of(run, tested.claim, metric) * paired))
        give_verdicts([finding])
        return f"{finding.value} ({finding.interval})" if finding.effect else "n/a"

    rows = [[run.differing(c.held), *(text(c, m) for m in run.metrics)] for c in tested.contrasts]
    name, columns = tested.claim.name, ["Cell", *(LABELS[metric] for metric in run.metrics)]
    title = f"Claim ({name}), cell by cell"
    return Table(f"cells_{_safe(name)}", title, columns, rows, notes=["With 95% intervals."])


def _targets_table(run: Run, claim: str, found: list[Contrast[Cell]]) -> Table:
    """The SI-SDR of each iteration's targets, in the cells that a claim compares."""
    last = max(cell.iteration or 1 for contrast in found for side in contrast[:2] for cell in side)
    axes, rows = list(found[0][0][0].axes), []
    for favoured, rivals, *_ in found:
        for cell in [*favoured, *rivals]:
            start = {**cell.axes, "n_add": run.added(cell.axes)[0]}
            chain = [*run.cells_in(start, "nytt"), *run.cells_in(start, "iter_nytt")]
            quality = [number(run.mean(c, "si_sdr", "targets"), "si_sdr") for c in chain]
            side = "better" if cell in favoured else "worse"
            score = number(run.mean(cell, run.metrics[0]), run.metrics[0])
            rows.append([*cell.axes.values(), side, *(quality + [""] * last)[:last], score])
    return Table(
        f"targets_{_safe(claim)}",
        f"Quality of the targets behind claim ({claim})",
        [*axes, "Expected", *(f"iteration {i + 1}" for i in range(last)), LABELS[run.metrics[0]]],
        rows,
        labels=len(axes) + 1,
        groups=[""] * (len(axes) + 1) + ["Targets' SI-SDR"] * last + ["Test"],
    )


def claims_sheet(run: Run, tested: list[Tested]) -> bytes:
    columns = ["claim", "split", "metric", "effect", "low", "high", "p", "verdict"]
    columns += ["level", "primary", "family", "margin", "published", "contrasts"]
    columns += [f"share_{name}" for name in FACTORS]
    rows = []
    for each, finding in [(one, found) for one in tested for found in one.findings]:
        row = {
            "claim": each.claim.name,
            **vars(finding),
            "effect": None,
            "verdict": finding.verdict,
        }
        row |= {"primary": finding.family is not None, "published": _published(run, each, finding)}
        row["contrasts"] = each.used[finding.split, finding.metric]
        if finding.effect and finding.judgement:
            row |= {**vars(finding.judgement), "effect": finding.effect.value}
            row |= {f"share_{name}": share for name, share in finding.effect.shares.items()}
        rows.append([row.get(column) for column in columns])
    return as_csv([columns, *rows])
