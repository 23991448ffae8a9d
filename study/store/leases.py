"""Leases: a running study's claim on the stages it needs, so that nothing removes them."""

import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Self

from study.store import Store

RENEW_S, EXPIRY_S = 20, 180


class Lease:
    """Renewed in the background. A killed driver's lease lapses."""

    def __init__(self, store: Store, run: str) -> None:
        self._store, self.run = store, run
        self._keys: frozenset[str] = frozenset()
        self._released = threading.Event()
        self._writing = threading.Lock()
        self._renewer = threading.Thread(target=self._keep, daemon=True)

    def cover(self, keys: Iterable[str]) -> None:
        if new := set(keys) - self._keys:
            self._keys |= new
            self._renew()

    def _renew(self) -> None:
        with self._writing:
            lease = {"until": time.time() + EXPIRY_S, "keys": sorted(self._keys)}
            self._store.put(f"leases/{self.run}", lease)

    def _keep(self) -> None:
        while not self._released.wait(RENEW_S):
            with suppress(OSError):  # the stages report a store that is full or away
                self._renew()

    def __enter__(self) -> Self:
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._renewer.join()
        with suppress(OSError):
            self._store.drop(f"leases/{self.run}")


def live_leases(store: Store, except_run: str | None = None) -> dict[str, set[str]]:
    """The keys that each running study holds."""
    leases = {run: store.get(f"leases/{run}") for run in store.names("leases") if run != except_run}
    return {
        r: set(held["keys"]) for r, held in leases.items() if held and held["until"] > time.time()
    }
