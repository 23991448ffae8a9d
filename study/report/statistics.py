"""The interval of a paired effect, and what limits it. docs/statistics.md gives the method.

Differences have a row for each mixture of each draw of the noise split, and a column for each of
that draw's seeds. Rows are not independent: they share speakers, test recordings and models, and
the models of different draws share training recordings. The variance of the mean is built in parts
that count each source once. The interval is Student's, with Satterthwaite's degrees of freedom.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from study.arrays import Floats, Ints

ALPHA = 0.05
FACTORS = ("speakers", "recordings", "seeds", "draws")
TEST_SHARE = 0.25  # of a family's recordings, in one draw
# A few draws can agree by luck, and overlap multiplies that error. So this much of their spread is
# always put down to the training recordings, whatever else could explain it.
LEAST_TRAINING_SHARE = 0.4
UPPER_LIMIT = 0.9  # the confidence at which variances weigh in the degrees of freedom
ROUNDING_ERROR = 1e-24  # a variance below this is zero
LARGEST_MULTIPLE = 10_000  # of a count; a study that needs more cannot be run

Sample = tuple[Floats, ArrayLike, ArrayLike, ArrayLike | None]


class Part(NamedTuple):
    """One part of the variance of a mean."""

    variance: float
    freedom: float
    sources: tuple[str, ...]  # the factors that it is reported under, in equal shares
    falls_with: tuple[str, ...]  # the factors to whose counts it is inversely proportional


@dataclass(frozen=True)
class Effect:
    value: float
    counts: dict[str, int]  # by factor; seeds are those of one draw
    parts: tuple[Part, ...]  # empty if no factor has two members

    @property
    def low(self) -> float:
        return self.interval()[0]

    @property
    def high(self) -> float:
        return self.interval()[1]

    def interval(self, level: float = 1 - ALPHA) -> tuple[float, float]:
        """Infinite if there is nothing to estimate a variance from."""
        if not 0 < level < 1:
            raise ValueError(f"a confidence level lies between 0 and 1, not {level}")
        half_width = _half_width(self.parts, level)
        return self.value - half_width, self.value + half_width

    @property
    def p(self) -> float:
        """Two-sided, against no effect."""
        if not self.parts:
            return 1.0
        if not self._varies:
            return float(self.value == 0)
        statistic = abs(self.value) / np.sqrt(_variance(self.parts))
        return float(2 * special.stdtr(_freedom(self.parts), -statistic))

    @property
    def shares(self) -> dict[str, float]:
        """Of the variance, by factor. They sum to 1, or are all 0 if there is no variance."""
        shares = dict.fromkeys(FACTORS, 0.0)
        if self._varies:
            for part in self.parts:
                for name in part.sources:
                    shares[name] += part.variance / len(part.sources) / _variance(self.parts)
        return shares

    @property
    def to_halve(self) -> dict[str, int | None]:
        """The total count of each factor that alone would halve the interval, if any would."""
        return {name: self._count_to_halve(name) for name in FACTORS}

    @property
    def all_to_halve(self) -> float | None:
        """The multiple of every count, with a corpus larger by as much, that would halve it."""
        if not self._varies:
            return None
        for multiple in np.arange(11, 40) / 10:
            if self._is_halved([_grown(part, multiple, True) for part in self.parts]):
                return float(multiple)
        return 4.0

    @property
    def _varies(self) -> bool:
        return _variance(self.parts) > ROUNDING_ERROR

    def _is_halved(self, parts: Sequence[Part]) -> bool:
        return _half_width(parts) <= _half_width(self.parts) / 2

    def _count_to_halve(self, name: str) -> int | None:
        def is_enough(count: int) -> bool:
            multiple = count / self.counts[name]
            return self._is_halved(
                [
                    _grown(part, multiple, name in part.falls_with, name in part.sources)
                    for part in self.parts
                ]
            )

        too_few = self.counts[name]
        enough = too_few * LARGEST_MULTIPLE
        if not self._varies or not is_enough(enough):
            return None
        while enough - too_few > 1:
            middle = (too_few + enough) // 2
            if is_enough(middle):
                enough = middle
            else:
                too_few = middle
        return enough


def _variance(parts: Sequence[Part]) -> float:
    return sum(part.variance for part in parts)


def _freedom(parts: Sequence[Part]) -> float:
    """Satterthwaite's, with each part at an upper confidence limit.

    A part with two or three degrees of freedom often comes out far too small. Taken as estimated,
    it would then have no say in the degrees of freedom, just when its say is needed.
    """
    total = 0.0
    errors: dict[tuple[str, ...], float] = {}
    for part in parts:
        limit = part.variance * part.freedom / float(special.chdtri(part.freedom, UPPER_LIMIT))
        total += limit
        # Parts with the same sources come from one estimate, so their errors add up in full.
        errors[part.sources] = errors.get(part.sources, 0) + limit / part.freedom**0.5
    return total**2 / sum(error**2 for error in errors.values())


def _half_width(parts: Sequence[Part], level: float = 1 - ALPHA) -> float:
    if not parts:
        return np.inf
    if _variance(parts) <= ROUNDING_ERROR:
        return 0.0
    return float(special.stdtrit(_freedom(parts), (1 + level) / 2) * np.sqrt(_variance(parts)))


def _grown(part: Part, multiple: float, falls: bool, better_known: bool = True) -> Part:
    """A part as it would be with a multiple of some count."""
    return part._replace(
        variance=part.variance / multiple if falls else part.variance,
        freedom=(part.freedom + 1) * multiple - 1 if better_known else part.freedom,
    )


class _Side(NamedTuple):
    """One test set. Labels are numbered from 0, alike on both sides of a gap."""

    values: Floats  # (rows, seeds), negated on the side that is subtracted
    labels: Mapping[str, Ints]
    counts: dict[str, int]  # over both sides


def paired_effect(
    differences: Floats,
    speakers: ArrayLike,
    recordings: ArrayLike,
    draws: ArrayLike | None = None,
    overlap: float = 0.0,
    *,
    test_share: float = TEST_SHARE,
) -> Effect:
    """The mean of differences (rows, seeds). Rows with any NaN are left out.

    `overlap` is a draw's test recordings over its training recordings, or 0 for independent draws.
    `test_share` is its test recordings over all. Together they give the share that it trains on.
    """
    return _effect(_sides([(differences, speakers, recordings, draws)]), overlap, test_share)


def paired_gap(
    first: Sample, second: Sample, overlap: float = 0.0, *, test_share: float = TEST_SHARE
) -> Effect:
    """The effect on one test set minus that on another, over the draws that both have.

    Each is (differences, speakers, recordings, draws), for the same models.
    """
    subtracted = (-np.asarray(second[0], dtype=float), *second[1:])
    return _effect(_sides([first, subtracted]), overlap, test_share)


def _sides(samples: list[Sample]) -> list[_Side]:
    values = [np.asarray(sample[0], dtype=float) for sample in samples]
    shapes = [side.shape for side in values]
    if any(len(shape) != 2 or shape[1:] != shapes[0][1:] for shape in shapes):
        raise ValueError(f"differences must be (rows, seeds), with the same seeds, not {shapes}")
    side_of = np.repeat(np.arange(len(values)), [len(side) for side in values])
    labels = {}
    for position, name in enumerate(["speakers", "recordings", "draws"], start=1):
        given = [
            np.zeros(len(side), int) if sample[position] is None else np.asarray(sample[position])
            for side, sample in zip(values, samples, strict=True)
        ]
        if [side.shape for side in given] != [shape[:1] for shape in shapes]:
            raise ValueError(f"{name} have shapes {[g.shape for g in given]} for {shapes}")
        labels[name] = np.concatenate(given)
    rows = np.concatenate(values)
    kept = ~np.isnan(rows).any(axis=1)
    for side in range(len(values)):
        kept &= np.isin(labels["draws"], labels["draws"][kept & (side_of == side)])
    if not kept.any():
        raise ValueError("no row has a difference for every seed, in a draw of every test set")
    codes = {name: _numbered(given[kept]) for name, given in labels.items()}
    counts = {
        name: int(codes[name].max()) + 1 if name in codes else shapes[0][1] for name in FACTORS
    }
    return [
        _Side(rows[kept][mine], {name: code[mine] for name, code in codes.items()}, counts)
        for mine in (side_of[kept] == side for side in range(len(values)))
    ]


def _numbered(labels: ArrayLike) -> Ints:
    return np.unique(labels, return_inverse=True)[1]


def _group_means(values: Floats, groups: Ints) -> Floats:
    means: Floats = np.bincount(groups, values) / np.maximum(np.bincount(groups), 1)
    return means


def _effect(sides: list[_Side], overlap: float, test_share: float) -> Effect:
    if overlap < 0 or not 0 < test_share < 1:
        raise ValueError(f"need overlap >= 0 and 0 < test_share < 1, not {overlap}, {test_share}")
    training_share = min(test_share / overlap, 1 - test_share) if overlap else 0.0
    value = sum(float(side.values.mean()) for side in sides)
    parts = _test_set_parts(sides) + _training_parts(sides, training_share)
    return Effect(value, sides[0].counts, tuple(parts))


def _test_set_parts(sides: list[_Side]) -> list[Part]:
    """Clustered by speaker and by recording, with the residual, which both hold, taken once."""
    found = [_clustered(sides, name) for name in ("speakers", "recordings")]
    parts = [part for part in found if part]
    if len(parts) < 2:
        return parts
    speakers, recordings = parts
    residual = min(sum(map(_residual, sides)), speakers.variance, recordings.variance)
    both = ("speakers", "recordings")
    return [
        *(part._replace(variance=part.variance - residual) for part in parts),
        # More speakers bring more mixtures. More recordings share out the same ones.
        Part(residual, max(speakers.freedom, recordings.freedom), both, ("speakers",)),
    ]


def _influence(side: _Side) -> Floats:
    """What each row adds to the error of the mean."""
    by_row: Floats = side.values.mean(axis=1)
    return (by_row - float(by_row.mean())) / len(by_row)


def _clustered(sides: list[_Side], name: str) -> Part | None:
    """The cluster-robust variance of the mean, or None without two clusters."""
    count = sides[0].counts[name]
    totals = np.zeros(count)
    freedoms = []
    for side in sides:
        weights = np.bincount(side.labels[name], minlength=count) / len(side.values)
        if weights.max() < 1:
            # A cluster pulls the mean towards itself: Bessel's correction, for unequal sizes.
            totals += np.bincount(side.labels[name], _influence(side), count) / np.sqrt(1 - weights)
            freedoms.append(max(1 / float(weights @ weights) - 1, 1))
    return Part(float(totals @ totals), min(freedoms), (name,), (name,)) if freedoms else None


def _residual(side: _Side) -> float:
    """The variance that clustering by speaker and clustering by recording have in common."""
    speakers = _numbered(side.labels["speakers"])
    recordings = _numbered(side.labels["recordings"])
    n_speakers = int(speakers.max()) + 1
    n_recordings = int(recordings.max()) + 1
    if min(n_speakers, n_recordings) == 1:
        return 0.0
    cells = _numbered(speakers * n_recordings + recordings)
    if cells.max() + 1 == max(n_speakers, n_recordings):
        # One is nested in the other, whose clusters then hold all of its variance.
        inner = _clustered([side], "speakers" if n_speakers > n_recordings else "recordings")
        return inner.variance if inner else 0.0
    by_cell, by_speaker, by_recording = (
        float(np.sum(np.bincount(groups, _influence(side)) ** 2))
        for groups in (cells, speakers, recordings)
    )
    interaction = max(by_cell - by_speaker / n_recordings - by_recording / n_speakers, 0)
    return interaction * n_speakers / (n_speakers - 1) * n_recordings / (n_recordings - 1)


def _training_parts(sides: list[_Side], training_share: float) -> list[Part]:
    """What the models add, beyond the test sets' variance that their scores also hold."""
    n_draws = sides[0].counts["draws"]
    n_seeds = sides[0].counts["seeds"]
    parts = []
    from_seeds = 0.0
    if n_seeds > 1:
        from_seeds = _seed_variance(sides) / n_seeds
        freedom = n_draws * (n_seeds - 1)
        parts.append(Part(from_seeds / n_draws, freedom, ("seeds",), ("seeds", "draws")))
    if n_draws > 1:
        scores, errors = zip(*map(_draw_scores, sides), strict=True)
        spread = float(np.var(sum(scores), ddof=1))
        from_draws = max(spread - sum(errors) - from_seeds, 0)
        parts.append(Part(from_draws / n_draws, n_draws - 1, ("draws",), ("draws",)))
        # Draws that each train on a share f of one corpus differ by only 1 - f of the variance
        # due to training recordings. The rest is common to them, and no more draws average it out.
        visible = max(from_draws, LEAST_TRAINING_SHARE * spread)
        common = visible * training_share / (1 - training_share)
        # However many draws there are, they only sample the variance among the corpus's recordings.
        corpus = sides[0].counts["recordings"]
        known_to = 1 / (1 / (n_draws - 1) + 1 / corpus) if corpus > 1 else n_draws - 1
        parts.append(Part(common, max(known_to, 1), ("draws",), ()))
    return parts


def _seed_variance(sides: list[_Side]) -> float:
    """Between the models of one draw, beyond what the scatter of single rows explains."""
    n_draws = sides[0].counts["draws"]
    n_seeds = sides[0].counts["seeds"]
    by_model = np.zeros((n_draws, n_seeds))
    error = 0.0
    for side in sides:
        draws = side.labels["draws"]
        deviations = side.values - side.values.mean(axis=1, keepdims=True)
        means = np.column_stack([_group_means(seed, draws) for seed in deviations.T])
        by_model += means
        # Only a clustering of the rows counts their scatter, so without one it stays here.
        if np.ptp(side.labels["speakers"]) or np.ptp(side.labels["recordings"]):
            freedom = max(len(draws) - n_draws, 1) * (n_seeds - 1)
            scatter = np.sum((deviations - means[draws]) ** 2) / freedom
            error += float(scatter * np.mean(1 / np.bincount(draws)))
    return max(float(np.sum(by_model**2)) / (n_draws * (n_seeds - 1)) - error, 0)


def _draw_scores(side: _Side) -> tuple[Floats, float]:
    """How good each draw's models are, and the variance that its test set adds to that score."""
    draws = side.labels["draws"]
    speakers = side.labels["speakers"]
    n_draws = side.counts["draws"]
    by_row = side.values.mean(axis=1)
    blocks = _numbered(speakers)
    if np.ptp(side.labels["recordings"]):
        blocks = _numbered(side.labels["recordings"])
        by_row = by_row - _group_means(by_row, speakers)[speakers]
    sizes = np.zeros((int(blocks.max()) + 1, n_draws))
    totals = np.zeros_like(sizes)
    np.add.at(sizes, (blocks, draws), 1)
    np.add.at(totals, (blocks, draws), by_row)
    tested = (sizes > 0).astype(float)
    table = totals / np.maximum(sizes, 1)

    per_draw = tested.sum(axis=0)
    means = table.sum(axis=0) / per_draw
    scatter = np.sum(tested * (table - means) ** 2) / max(tested.sum() - n_draws, 1)
    plain = means, float(scatter * np.mean(1 / per_draw))
    adjusted = _within_blocks(table, tested)
    return adjusted if adjusted and adjusted[1] < plain[1] else plain


def _within_blocks(table: Floats, tested: Floats) -> tuple[Floats, float] | None:
    """Draws compared on the recordings that they share, by least squares on (recordings, draws).

    A hard recording then does not pass for a bad draw. None if they share too few.
    """
    n_blocks, n_draws = table.shape
    per_block = tested.sum(axis=1, keepdims=True)
    information = np.diag(tested.sum(axis=0)) - tested.T @ (tested / per_block)
    freedom = tested.sum() - n_blocks - (n_draws - 1)
    if freedom < 2 or np.linalg.matrix_rank(information, tol=1e-8) < n_draws - 1:
        return None
    centred = tested * (table - table.sum(axis=1, keepdims=True) / per_block)
    # Only differences between draws are determined, so their mean is pinned to zero.
    inverse = np.linalg.inv(information + 1 / n_draws) - 1 / n_draws
    scores = inverse @ centred.sum(axis=0)
    scatter = max(np.sum(centred**2) - scores @ centred.sum(axis=0), 0) / freedom
    return scores, float(scatter * np.trace(inverse) / (n_draws - 1))


def holm(p_values: list[float]) -> list[float]:
    """P-values adjusted so that the chance of any false verdict among them is at most ALPHA."""
    order = np.argsort(p_values)
    steps = np.array(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted: list[float] = np.minimum(np.maximum.accumulate(steps), 1)[order.argsort()].tolist()
    return adjusted
