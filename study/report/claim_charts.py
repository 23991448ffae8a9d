"""A figure for each named family of claims: its effects, and which noises should be alike."""

import math

from matplotlib.axes import Axes as Panel

from study.metrics import LABELS
from study.report.charts import COLOURS, Chart, finish, panels, wrapped
from study.report.claim_tables import families, family_file
from study.report.claims import Tested

CORNERS = {"observed": (0.0, 0.0), "added": (1.0, 0.0), "test": (0.5, 1.0)}
ROLES = {"n_obs": "observed", "test_noise": "test"} | dict.fromkeys(
    ["n_add", "n_add_first", "n_add_last"], "added"
)
LINES = {"supported": ("#0a6b3d", "-"), "contradicted": ("#b3261e", "-")}
BOX = {"boxstyle": "round", "facecolor": "white"}


def claim_charts(tested: list[Tested]) -> list[Chart]:
    charts = []
    for family, some in families(tested).items():
        if not (some := [each for each in some if any(f.effect for f in each.primary)]):
            continue
        of_noises = all(_side(each) for each in some) and len(set(map(_side, some))) == len(some)
        figure, grid = panels(1 + of_noises, max(2.3, 0.4 * len(some)), sharey=False)
        _effects(grid[-1], some)
        caption = "Each claim's effect and interval. Right of the line agrees with the claim."
        if of_noises:
            _triangle(grid[0], some)
            caption = f"Left: how each pair of noises should relate. Right: e{caption[1:]}"
        if any(finding.margin for each in some for finding in each.primary):
            caption += " Effects in the grey band are negligible."
        charts.append(finish(figure, family_file(family), family, caption))
    return charts


def _side(tested: Tested) -> frozenset[str]:
    """The two noises that a claim is about, if it is about two."""
    roles = frozenset(ROLES.get(str(name), "") for name in (tested.claim.axis, tested.claim.equals))
    return roles if len(roles) == 2 and all(roles) else frozenset()


def _triangle(panel: Panel, tested: list[Tested]) -> None:
    for each in tested:
        xs, ys = zip(*(CORNERS[role] for role in _side(each)), strict=True)
        colour, line = LINES.get(each.primary[0].verdict, ("#999999", "--"))
        panel.plot(xs, ys, color=colour, linestyle=line, linewidth=2)
        relation = "alike" if each.claim.expect in ("better", "higher") else "different"
        lines = [f"({each.claim.name}) {relation}"]
        lines += [
            f"{f.split}: {f.verdict}" for f in each.primary if f.metric == each.primary[0].metric
        ]
        x, y = sum(xs) / 2, sum(ys) / 2
        across = "center" if y == 0 else "left" if x > 0.5 else "right"
        place = (0.5, -0.12) if y == 0 else (x + math.copysign(0.1, x - 0.5), y + 0.05)
        up = "top" if y == 0 else "center"
        panel.text(*place, "\n".join(lines), ha=across, va=up, size=7)
    for role, corner in CORNERS.items():
        panel.text(*corner, f"{role}\nnoise", ha="center", va="center", bbox=BOX)
    panel.set(xlim=(-0.75, 1.75), ylim=(-0.45, 1.15))
    panel.axis("off")


def _effects(panel: Panel, tested: list[Tested]) -> None:
    metric = tested[0].primary[0].metric
    splits = list(dict.fromkeys(finding.split for each in tested for finding in each.primary))
    for place, each in enumerate(tested):
        for finding in (f for f in each.findings if f.metric == metric and f.split in splits):
            if not (finding.effect and (judged := finding.judgement)):
                continue
            order = splits.index(finding.split)
            y = place + 0.5 * ((order + 0.5) / len(splits) - 0.5)
            colour = COLOURS[order % len(COLOURS)]
            panel.plot([judged.low, judged.high], [y, y], color=colour)
            panel.plot(finding.effect.value, y, "o", ms=4, color=colour, label=finding.split)
            if finding.margin:
                band = (-finding.margin, finding.margin)
                panel.fill_betweenx([place - 0.4, place + 0.4], *band, color="#eeeeee", zorder=0)
    panel.axvline(0, color="#444444", linewidth=0.8)
    panel.set_yticks(range(len(tested)), [wrapped(f"({each.claim.name})", 1.2) for each in tested])
    panel.set(xlabel=f"effect on {LABELS[metric]}", ylim=(len(tested) - 0.5, -0.5))
