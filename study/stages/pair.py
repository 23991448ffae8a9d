"""One speaker's side of two-speaker mixtures: both are cut to the shorter, and to one level."""

from collections.abc import Iterator
from functools import cache

from study.arrays import Audio
from study.audio.bank import Row, levelled
from study.stages import Job
from study.stages.context import Context
from study.store import Store


def shards(job: Job, store: Store) -> list[range]:
    return [range(len(job["config"]["mixtures"]))]


def signals(context: Context, items: range) -> Iterator[tuple[Audio, Row]]:
    config, bank = context.job["config"], cache(context.bank)
    for item in items:
        both = [(bank(str(place)), index) for place, index in config["mixtures"][item]]
        length = min(len(speaker[index]) for speaker, index in both)
        (own, index), (other, other_index) = both[:: 1 - 2 * config["side"]]
        row, partner = own.rows[index], other.rows[other_index]
        labels = {
            "name": f"{row['name']} with {partner['name']}",
            "group": row["group"],
            "recording": row["name"],
            "quantile": 0.5,
        }
        yield levelled(own[index][:length]), labels
