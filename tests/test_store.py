import time

import pytest

from helpers import ONE_CELL, flip_a_byte, nytt, results, run_here, summary
from store_contract import StoreContract, commit
from study.errors import BadInput
from study.runner import tidy
from study.store import Store, leases
from study.store.cache import NodeCache
from study.store.folder import Folder


@pytest.fixture
def store(tmp_path):
    return Store(str(tmp_path / "store"))


class TestFolder(StoreContract):
    pass


def test_a_store_of_a_later_format_is_refused(store):
    store.put("format", {"format": 2})
    with pytest.raises(BadInput, match="has format 2"):
        store.check_format()


def test_the_node_cache_keeps_to_its_limit_but_not_by_dropping_what_is_held(tmp_path, monkeypatch):
    monkeypatch.setenv("NYTT_CACHE", str(tmp_path))
    monkeypatch.setenv("NYTT_CACHE_GB", "2.5e-6")
    cache, downloads = NodeCache(), []

    def hold(name):
        return cache.hold(
            name, 1000, lambda to: downloads.append((to / "f").write_bytes(bytes(1000)))
        )

    with hold("held") as held:
        for name in "abcc":
            with hold(name):
                assert len(list(tmp_path.rglob("f"))) == 2
        assert (held / "f").exists()
    assert len(downloads) == 4


@pytest.mark.parametrize("kind", ["prepare", "synthesise", "train", "score"])
def test_a_damaged_artifact_is_noticed_and_made_again(tmp_path, in_process, store, kind):
    run_here(tmp_path, *ONE_CELL)
    before, victim = results(tmp_path), next(stage for stage in in_process if stage.kind == kind)
    with store.open(victim.key) as folder:
        flip_a_byte(max(folder.iterdir(), key=lambda path: path.stat().st_size))
    in_process.clear()
    assert run_here(tmp_path, *ONE_CELL)
    assert [stage.key for stage in in_process if stage.kind != "enhance"] == [victim.key]
    assert results(tmp_path).equals(before)


def test_damage_too_large_to_check_at_the_start_is_noticed_on_reading(
    tmp_path, in_process, store, monkeypatch
):
    run_here(tmp_path / "sound", *ONE_CELL, seeds=2)
    in_process.clear()
    run_here(tmp_path, *ONE_CELL)
    victim = next(stage for stage in in_process if stage.label == "train speech")
    with store.open(victim.key) as folder:
        flip_a_byte(folder / "0000000.f32")
    monkeypatch.setattr(Folder, "check_below_bytes", 0)
    assert run_here(tmp_path, *ONE_CELL, seeds=2)
    assert summary(tmp_path)["stages"]["prepare"]["computed"] == 1
    assert results(tmp_path).equals(results(tmp_path / "sound"))


def test_a_plan_that_will_not_fit_is_refused(tmp_path, in_process, monkeypatch):
    monkeypatch.setattr(Folder, "free_bytes", lambda _: 1e6)
    with pytest.raises(BadInput, match=r"the plan needs .* MB .* has 1\.0 MB free"):
        run_here(tmp_path)
    assert not in_process


def kinds(store):
    return sorted({item.kind for item in tidy.inventory(store)})


def test_cleaning_keeps_models_and_scores_until_their_last_run_is_named(
    tmp_path, in_process, store
):
    run_here(tmp_path, *ONE_CELL)
    first = summary(tmp_path)["run"]
    assert kinds(store) == ["describe", "prepare", "score", "synthesise", "train"]  # no enhance
    assert "prepare" in nytt("store", "list", "--out", tmp_path).stdout
    nytt("store", "clean", "--out", tmp_path, "--dry-run")
    assert "prepare" in kinds(store)
    nytt("store", "clean", "--out", tmp_path, "--unfinished")
    assert kinds(store) == ["describe", "score", "train"]

    in_process.clear()
    run_here(tmp_path, *ONE_CELL)
    assert not in_process
    nytt("store", "clean", first, "--out", tmp_path)
    assert kinds(store) == ["describe", "score", "train"]
    nytt("store", "clean", summary(tmp_path)["run"], "--out", tmp_path)
    assert kinds(store) == []
    assert "no run 'nope'" in nytt("store", "clean", "nope", "--out", tmp_path, status=2).stderr


def test_cleaning_spares_a_running_study_and_an_interrupted_one(store, monkeypatch):
    bank, model = "a" * 20, "b" * 20
    store.check_format(create=True)
    commit(store, bank, b"audio", "prepare")
    commit(store, model, b"weights", "train")
    for someone_elses in ("data/corpus/a.wav", "checkpoints/best.pt"):
        store.backend.write(someone_elses, b"not ours")
    with leases.Lease(store, "running") as lease:
        lease.cover([bank])
        assert tidy.clean(store, [], unfinished=False, dry_run=False) == []
        later = time.time() + leases.EXPIRY_S + 1
        monkeypatch.setattr(time, "time", lambda: later)
        assert [item.key for item in tidy.clean(store, [], False, False)] == [bank]
    assert [item.key for item in tidy.clean(store, [], True, False)] == [model]
