"""How the noise sets differ, and how well that alone predicts what training finds."""

from itertools import groupby

import numpy as np
from scipy.spatial.distance import cdist

from study.advice.description import Description
from study.advice.prediction import predicted_gain
from study.arrays import Floats
from study.report.charts import COLOURS, Chart, finish, panels, set_titles
from study.report.runs import Run
from study.report.tables import Table, number


def _descriptions(run: Run, prefix: str) -> dict[str, Description]:
    """By the rest of their names."""
    named = (
        (n.removeprefix(prefix), k) for n, k in run.record.extras.items() if n.startswith(prefix)
    )
    return {name: found for name, key in named if (found := run.document(key, "description.json"))}


def _embeddings(run: Run) -> dict[tuple[str, str], Floats]:
    """By family and part."""
    wanted = "noise_map" in run.config.figures
    found = _descriptions(run, "noise/") if wanted else {}
    return {
        (n.split("/", 1)[1], n.split("/")[0]): np.array(d["embedding"]) for n, d in found.items()
    }


def noise_map(run: Run) -> Chart | None:
    if not (sets := _embeddings(run)):
        return None
    every = np.concatenate(list(sets.values()))
    directions = np.linalg.svd(every - every.mean(0), full_matrices=False)[2][:2].T
    families = list(dict.fromkeys(family for family, _ in sets))[:12]
    figure, grid = panels(len(families), height=2.2)
    for panel, family in zip(grid, families, strict=True):
        panel.plot(*(every @ directions).T, ".", ms=2, color="#dddddd")
        for part, colour in zip(("observed", "added", "test"), COLOURS, strict=False):
            if (family, part) in sets:
                panel.plot(
                    *(sets[family, part] @ directions).T, ".", ms=3, color=colour, label=part
                )
        panel.set(xticks=[], yticks=[])
    set_titles(grid, map(run.label, families))
    caption = (
        "Each point is a 2 s clip, placed by the first two principal components of its log-mel "
        "means and spreads. All sets are in grey behind."
    )
    return finish(figure, "noise_map", "Map of the noise sets", caption)


def noise_tables(run: Run) -> list[Table]:
    return [*_distances(run), *_advice_check(run)]


def _distances(run: Run) -> list[Table]:
    if not (sets := _embeddings(run)):
        return []

    def apart(a: Floats, b: Floats) -> float:
        return float(cdist(a, b).mean() / np.sqrt(a.shape[1]))

    within = {name: apart(points, points) for name, points in sets.items()}
    rows = [
        [*a, *(f"{max(0, 2 * apart(sets[a], sets[b]) - within[a] - within[b]):.1f}" for b in sets)]
        for a in sets
    ]
    columns, groups = ["Family", "Part", *(p for _, p in sets)], ["", "", *(f for f, _ in sets)]
    note = "Energy distances between the clips of the map, in dB for each feature. 0 is alike."
    return [
        Table(
            "noise_distances",
            "Distances between noise sets",
            columns,
            rows,
            2,
            groups,
            [note],
            False,
        )
    ]


def _advice_check(run: Run) -> list[Table]:
    """`nytt advise` sees only noisy recordings and the candidates. Training gives the truth."""
    recordings, candidates = _descriptions(run, "recordings/"), _descriptions(run, "noise/added/")
    plain, found = run.mean(run.unprocessed, "si_sdr"), []
    for cell in (cell for cell in run.cells if cell.method == "nytt" and "use" in recordings):
        observed, added = (
            recordings.get(f"observed/{cell.axes['n_obs']}"),
            candidates.get(cell.axes["n_add"]),
        )
        if (
            observed
            and added
            and plain is not None
            and (score := run.mean(cell, "si_sdr")) is not None
        ):
            predicted = predicted_gain(observed, added, recordings["use"])
            found.append((cell.axes["n_obs"], cell.axes["n_add"], predicted, score - plain))
    if len(found) < 2:
        return []
    from scipy.stats import spearmanr  # takes a while to load

    predicted_all, measured = np.array([row[2:] for row in found]).T
    notes = [
        f"Rank correlation over {len(found)} pairings: {spearmanr(predicted_all, measured)[0]:.2f}."
    ]
    for n_obs, group in groupby(found, lambda row: row[0]):
        rows = list(group)
        chosen, best = max(rows, key=lambda row: row[2]), max(row[3] for row in rows)
        notes.append(
            f"With {n_obs} observed, its first choice is {chosen[1]}, "
            f"{best - chosen[3]:.2f} dB below the best."
        )
    table = [[a, b, number(p, "si_sdr", "+"), number(m, "si_sdr", "+")] for a, b, p, m in found]
    columns = ["n_obs", "n_add", "Predicted gain", "NyTT's SI-SDR gain"]
    return [Table("advice", "Advice against training", columns, table, 2, notes=notes)]
