"""What the store holds, and what of it can go."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from study.errors import BadInput, suggest
from study.stages.kinds import KINDS
from study.store import Store
from study.store.leases import live_leases

PRECIOUS = [name for name, kind in KINDS.items() if kind.precious]
# A store may be put in a folder that has a `data` or `checkpoints` of its own.
KEY = re.compile("[0-9a-f]{20}")
ATTEMPT = re.compile(f"({KEY.pattern})-[0-9a-f]{{8}}")


@dataclass(frozen=True)
class Item:
    kind: str  # a kind of stage, `checkpoint`, or `leftover` from a stage that never committed
    key: str
    place: str
    size: int


def inventory(store: Store) -> list[Item]:
    sizes: Counter[str] = Counter()
    for name, entry in store.backend.list("data").items():
        sizes[name.split("/")[0]] += entry.size
    items = []
    for folder, size in sizes.items():
        if match := ATTEMPT.fullmatch(folder):
            manifest = store.get(f"stages/{match[1]}")
            committed = manifest and manifest["folder"] == f"data/{folder}"
            kind = manifest["kind"] if committed else "leftover"
            items.append(Item(kind, match[1], f"data/{folder}", size))
    saved = [(k, e) for k, e in store.backend.list("checkpoints").items() if KEY.fullmatch(k)]
    return items + [Item("checkpoint", key, f"checkpoints/{key}", e.size) for key, e in saved]


def run_keys(store: Store) -> dict[str, set[str]]:
    """The stages of each past run."""
    records = {name: store.get(f"runs/{name}") for name in store.names("runs")}
    return {name: set(record["jobs"]) if record else set() for name, record in records.items()}


def clean(store: Store, runs: Iterable[str], unfinished: bool, dry_run: bool) -> list[Item]:
    """Remove banks and leftovers, the named runs, and if asked, the work of interrupted runs.

    Whatever a running study holds stays, and so do models and scores that another run names.
    """
    if not store.get("format"):
        raise BadInput(f"there is no store at {store.uri}")
    # In this order, a study that ends meanwhile is seen by its lease or else by its record.
    items, held, past = inventory(store), set().union(*live_leases(store).values()), run_keys(store)
    for run in (named := set(runs)) - set(past):
        raise BadInput(f"no run '{run}' in {store.uri}. {suggest(run, past) if past else ''}")
    released = set().union(*(past[run] for run in named))
    kept = set().union(*(keys for run, keys in past.items() if run not in named))

    def goes(item: Item) -> bool:
        if item.kind == "checkpoint":
            return unfinished or store.has(item.key)
        if item.kind in PRECIOUS:
            return item.key not in kept and (unfinished or item.key in released)
        return True

    doomed = [item for item in items if item.key not in held and goes(item)]
    if not dry_run:
        for run in named:
            store.drop(f"runs/{run}")
        for item in doomed:
            if item.kind not in ("checkpoint", "leftover"):
                store.drop(f"stages/{item.key}")
            elif (
                item.kind == "leftover"
                and (store.get(f"stages/{item.key}") or {}).get("folder") == item.place
            ):
                continue  # it was being written, and has since been committed
            store.backend.remove(item.place)
    return doomed
