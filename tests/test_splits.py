"""Noise is dealt by recording and by stretch, in draws, with every scene in every part."""

import json
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from helpers import make_corpus
from study.audio import files
from study.corpus import families, leaks, load
from study.corpus.clips import Clip, CorpusSettings, Entry
from study.corpus.load import DataFolder
from study.corpus.scenes import scene_of
from study.corpus.synthetic import synthetic_corpus, synthetic_speakers
from study.errors import BadInput

RATE = 8000
ROLES = ["observed", "added", "dev", "test"]
CHIME = {
    "BUS": ["150204_010", "150204_020", "150204_030", "150204_040"],
    "CAF": ["150203_010", "150204_020", "150204_030", "150205_040"],
    "PED": ["150203_010", "150203_020", "150205_030", "150211_040"],
    "STR": ["150203_010", "150211_020", "150211_030", "150212_040", "150212_050"],
}
quick = settings(max_examples=40, derandomize=True, deadline=None)


def steady(name, group, seconds, start_s=None, scene=""):
    loudness = bytes(max(1, int(seconds)))
    return Clip(name, group, seconds, name, name, start_s=start_s, scene=scene, loudness=loudness)


def deal(clips, shared=True, seed=0, draw=0):
    return families.deal_family("x", clips, ROLES, shared, seed, draw).parts


def groups(*parts):
    return {clip.group for clips in parts for clip in clips}


def seconds(clips):
    return sum(clip.seconds for clip in clips)


def assert_no_sample_is_shared(parts):
    for one, other in combinations([clip for clips in parts.values() for clip in clips], 2):
        assert not leaks.overlap(one, other)


lengths = st.lists(st.lists(st.floats(0.2, 130), min_size=1, max_size=3), min_size=4, max_size=8)


@quick
@given(lengths, st.booleans(), st.integers(0, 99), st.integers(0, 9))
def test_every_sample_is_in_just_one_part(recordings, shared, seed, draw):
    clips = [
        steady(f"{r}__{n}", str(r), length)
        for r, recording in enumerate(recordings)
        for n, length in enumerate(recording)
    ]
    parts = deal(clips, shared, seed, draw)
    assert_no_sample_is_shared(parts)
    assert sum(map(seconds, parts.values())) == pytest.approx(seconds(clips))
    assert all(parts[part] for part in ROLES)
    heard = groups(parts["observed"], parts["added"])
    assert not heard & groups(parts["dev"], parts["test"])
    assert groups(parts.get("test_seen", [])) <= heard
    assert all(clip.seconds >= 3 for clip in parts.get("test_seen", []))
    assert shared or not groups(parts["observed"]) & groups(parts["added"])
    assert parts == deal(clips[::-1], shared, seed, draw)


@quick
@given(st.lists(st.tuples(st.floats(0, 40), st.floats(1, 40)), min_size=2, max_size=5))
def test_overlapping_segments_of_a_file_share_no_sample(spans):
    clips = [steady(str(r), str(r), length, start) for r in range(4) for start, length in spans]
    parts = deal(clips)
    assert_no_sample_is_shared({part: parts[part] for part in parts.keys() - {"dev", "test"}})


@quick
@given(st.lists(st.sampled_from("abcdef"), min_size=4, max_size=30), st.integers(0, 99))
def test_each_four_draws_test_on_every_recording_once(scenes, seed):
    clips = [steady(str(n), str(n), 2, scene=scene) for n, scene in enumerate(scenes)]
    for first in (0, 4):
        tested = [deal(clips, seed=seed, draw=first + draw)["test"] for draw in range(4)]
        assert Counter(clip for fold in tested for clip in fold) == Counter(clips)
        for scene in set(scenes):
            counts = [sum(clip.scene == scene for clip in fold) for fold in tested]
            assert max(counts) - min(counts) <= 1


def test_a_short_recording_gives_every_part_a_stretch_and_each_draw_another():
    clips = [steady(str(n), str(n), 20) for n in range(12)]
    draws = [deal(clips, draw=draw) for draw in range(8)]
    for parts in draws:
        assert groups(parts["observed"]) == groups(parts["added"]) == groups(parts["test_seen"])
        assert [len(groups(parts[part])) for part in ("test", "dev", "added")] == [3, 2, 7]
    assert len({frozenset(parts["test"]) for parts in draws}) > 4
    assert len({clip.start_s for parts in draws for clip in parts["test_seen"]}) > 3


@pytest.mark.parametrize("shared", [True, False])
def test_chime_has_every_environment_in_every_part_in_the_papers_proportions(shared):
    names = [f"BGD_{at}_{scene}.CH1.wav" for scene, sessions in CHIME.items() for at in sessions]
    clips = [steady(name, name, 600, scene=scene_of(Entry(name, Path(name)))) for name in names]
    for seed in range(12):
        parts = deal(clips, shared, seed, draw=seed % 5)
        for part in [*ROLES, "test_seen"]:
            assert {clip.name[15:18] for clip in parts[part]} == set(CHIME)
        heard = np.array([seconds(parts[part]) for part in ("observed", "added", "test_seen")])
        assert heard / heard.sum() == pytest.approx(
            [0.465, 0.465, 0.07], abs=0.01 if shared else 0.06
        )


@pytest.mark.parametrize(
    ("entry", "scene"),
    [
        (Entry("DKITCHEN_16k/ch01.wav", Path()), "d/dkitchen"),
        (Entry("Street/busy/a.wav", Path()), "noise/street/busy"),
        (Entry("street/a.wav", Path(), scene="Park"), "park"),
    ],
)
def test_a_scene_comes_from_a_manifest_a_known_name_or_the_folders(entry, scene):
    assert scene_of(entry, "noise") == scene


def folder_of(root, noise, **corpus):
    data = make_corpus(root, ["street"], recordings=0)
    data.write_text(json.dumps(json.loads(data.read_text()) | {"noise": {"street": noise}}))
    return DataFolder(data, CorpusSettings(**corpus), 0, root / ".cache")


def put(path, samples):
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, samples, RATE, "FLOAT")


@pytest.mark.parametrize("floor", [0, 1e-4])
def test_no_stretch_is_only_a_gap_even_where_noise_is_a_difference(tmp_path, floor):
    rng = np.random.default_rng(0)
    for n in range(4):
        noise = floor * rng.normal(size=30 * RATE)
        for at in (1 + n, 13, 27 - n):
            noise[at * RATE : at * RATE + 2000] += 0.2 * rng.normal(size=2000)
        speech = 0.1 * rng.normal(size=len(noise))
        put(tmp_path / f"clean/{n}.wav", speech)
        put(tmp_path / f"noisy/{n}.wav", speech + noise)
    folder = folder_of(tmp_path, {"noisy": "noisy", "clean": "clean"})
    for draw in range(4):
        parts = folder.corpus(draw=draw).noise["street"]
        for clip in parts["observed"] + parts["added"] + parts["test_seen"]:
            span = (clip.start_s, clip.seconds)
            noisy, clean = (files.read(Path(path), RATE, span) for path in (clip.path, clip.minus))
            assert np.abs(noisy - clean).max() > 0.1


def test_draws_check_the_files_once_and_keep_the_speech_and_a_manifests_scenes(
    tmp_path, monkeypatch
):
    rows = ["path,environment"]
    for n in range(8):
        put(tmp_path / f"n/{n}.wav", np.random.default_rng(n).normal(0, 0.1, 10 * RATE))
        rows.append(f"n/{n}.wav,{'bus' if n < 4 else 'park'}")
    (tmp_path / "n.csv").write_text("\n".join(rows))
    folder = folder_of(tmp_path, "n.csv")
    first = folder.corpus()
    monkeypatch.setattr(load, "survey", None)
    for draw in range(1, 4):
        corpus = folder.corpus(draw=draw)
        assert corpus.speech == first.speech
        assert corpus.summary().overlap == 2 / 4
        for clips in corpus.noise["street"].values():
            assert {clip.scene for clip in clips} == {"bus", "park"}


def test_a_named_test_seen_may_share_a_recording_but_no_samples(tmp_path):
    for n in range(3):
        put(tmp_path / f"{n}.wav", np.random.default_rng(n).normal(0, 0.1, 9 * RATE))
    for part, span in {"a": "0,3", "b": "3,6", "c": "6,9", "early": "5,9"}.items():
        (tmp_path / f"{part}.csv").write_text(f"path,start,stop\n0.wav,{span}")
    named = {"observed": "a.csv", "added": "b.csv", "dev": "1.wav", "test": "2.wav"}
    assert "test_seen" not in folder_of(tmp_path, named).corpus().noise["street"]
    parts = folder_of(tmp_path, named | {"test_seen": "c.csv"}).corpus().noise["street"]
    assert [clip.start_s for clip in parts["test_seen"]] == [6]
    with pytest.raises(BadInput, match=r"same audio is in both noise\.street\.added"):
        folder_of(tmp_path, named | {"test_seen": "early.csv"}).corpus()
    with pytest.raises(BadInput, match="one file's noise is in both"):
        folder_of(tmp_path, named, shared_recordings=False).corpus()


@pytest.mark.parametrize("shared", [True, False])
def test_the_synthetic_corpus_has_the_same_structure_and_fresh_draws(shared):
    small = CorpusSettings(train=40, shared_recordings=shared)
    first, second = (synthetic_corpus(small, 0, draw) for draw in (0, 1))
    parts = first.noise["traffic"]
    assert_no_sample_is_shared(parts)
    assert bool(groups(parts["observed"]) & groups(parts["added"])) == shared
    assert groups(parts["test_seen"]) <= groups(parts["observed"], parts["added"])
    assert not groups(*parts.values()) & groups(*second.noise["traffic"].values())
    assert first.speech == second.speech
    assert (
        synthetic_speakers(small, 0, 1).speech["test"]
        != synthetic_speakers(small, 0).speech["test"]
    )
