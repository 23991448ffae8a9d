"""No command replaces a file that it did not make from the same source."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
import soundfile

from helpers import command, run_here, smoke_spec, sound, wait_until
from study import api
from study.errors import BadInput
from study.models.file import save_model

SMALL = ["methods=ctt", "metrics=si_sdr", "figures=[]"]


def write(path, take=0, seconds=4):
    path.parent.mkdir(parents=True, exist_ok=True)
    noisy = sound(take=take, seconds=seconds) + sound("traffic", take, seconds) / 3
    soundfile.write(path, noisy, 16000)
    return path


def recordings(folder, first=0):
    for take in range(first, first + 3):
        write(folder / f"take{take}.wav", take)
    return folder


def train(noisy, model, noise=None):
    return api.train(noisy, model, noise, preset="smoke")


@pytest.fixture
def model(tmp_path):
    save_model(tmp_path / "model", smoke_spec().model.build(16000))
    return tmp_path / "model"


@pytest.mark.parametrize("name", ["street.noise.flac", "street.report.html"])
def test_train_leaves_the_users_files_beside_the_model(tmp_path, in_process, name):
    before = (mine := write(tmp_path / "street.noise.flac").rename(tmp_path / name)).read_bytes()
    with pytest.raises(BadInput, match=f"{name}: exists, and was not made by this command"):
        train(recordings(tmp_path / "noisy"), tmp_path / "street.safetensors")
    assert mine.read_bytes() == before
    assert not in_process


def test_a_model_is_replaced_only_by_one_of_the_same_recordings(tmp_path, in_process):
    first = train(recordings(tmp_path / "a"), tmp_path / "m").model.read_bytes()
    with pytest.raises(BadInput, match="made from another source"):
        train(recordings(tmp_path / "b", 5), tmp_path / "m")
    assert (tmp_path / "m").read_bytes() == first
    assert train(recordings(tmp_path / "a", 3), tmp_path / "m").model.read_bytes() != first


def test_a_read_only_folder_is_found_before_any_training(tmp_path, in_process, monkeypatch):
    (locked := tmp_path / "locked").mkdir(mode=0o555)
    if os.access(locked, os.W_OK):  # root may write anywhere
        monkeypatch.setattr(os, "access", lambda path, _: path != locked)
    with pytest.raises(BadInput, match="locked is read-only"):
        train(recordings(tmp_path / "noisy"), locked / "new/m")
    assert not in_process


def test_two_trainings_at_once_each_get_their_own_report(tmp_path, in_process, monkeypatch):
    from study.report import publish

    real = publish.publish

    def overtaken(*arguments):
        done = real(*arguments)
        monkeypatch.setattr(publish, "publish", real)
        train(recordings(tmp_path / "owls", 5), tmp_path / "b/model.safetensors")
        return done

    monkeypatch.setattr(publish, "publish", overtaken)
    train(recordings(tmp_path / "frogs"), tmp_path / "a/model.safetensors")
    assert "frogs" in (tmp_path / "a/model.report.html").read_text()
    assert "owls" in (tmp_path / "b/model.report.html").read_text()


def test_another_days_take_of_the_same_name_replaces_nothing(tmp_path, model):
    days = [write(tmp_path / f"day{day}/ZOOM0001.wav", day) for day in (1, 2)]
    (cleaned,) = api.enhance(model, days[0].parent, tmp_path / "out").written
    before = cleaned.read_bytes()
    outcome = api.enhance(model, days[1].parent, tmp_path / "out")
    assert "made from another source" in outcome.failed[days[1]]
    assert cleaned.read_bytes() == before

    moved = days[0].parent.rename(tmp_path / "archive")
    assert api.enhance(model, moved, tmp_path / "out").skipped == [cleaned]


def test_a_new_take_at_the_same_path_keeps_the_earlier_output(tmp_path, model, capsys):
    (cleaned,) = api.enhance(model, write(tmp_path / "card/1.wav"), tmp_path / "out").written
    before = cleaned.read_bytes()
    assert api.enhance(model, write(tmp_path / "card/1.wav", 1), tmp_path / "out").written
    (kept,) = (tmp_path / "out").glob(".nytt-replaced/*/1.wav")
    assert kept.read_bytes() == before != cleaned.read_bytes()
    assert str(kept) in capsys.readouterr().err


def test_of_two_commands_that_race_for_a_name_one_wins_whole(tmp_path, model):
    takes = [write(tmp_path / f"{take}/x.wav", take, 20) for take in range(2)]
    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(lambda take: api.enhance(model, take, tmp_path / "out"), takes))
    assert sorted(len(outcome.written) for outcome in outcomes) == [0, 1]


@pytest.mark.parametrize("name", ["results.csv", "tables/scores.md"])
def test_a_report_leaves_the_users_file_of_the_same_name(tmp_path, in_process, name):
    (mine := tmp_path / "mismatch_grid" / name).parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(BadInput, match=f"{name}: exists"):
        run_here(tmp_path, *SMALL)
    assert mine.read_text() == "mine"
    assert bool(in_process) == (name != "results.csv")

    mine.unlink()
    run_here(tmp_path, *SMALL)
    mine.write_text("edited")
    with pytest.raises(BadInput, match="has been changed since"):
        run_here(tmp_path, *SMALL)
    assert mine.read_text() == "edited"


def test_export_replaces_only_its_own_file(tmp_path, model):
    (onnx := tmp_path / "m.onnx").write_text("mine")
    with pytest.raises(BadInput, match="was not made by this command"):
        api.export(model, onnx)
    onnx.unlink()
    for _ in range(2):
        api.export(model, onnx)
    with pytest.raises(BadInput, match="another source"):
        api.export(shutil.copy(model, tmp_path / "other"), onnx)


def test_train_does_not_take_cleaned_files_for_recordings(tmp_path, model, in_process):
    folder = recordings(tmp_path / "rec")
    api.enhance(model, folder, folder / "cleaned")
    first = train(folder, folder / "m")
    in_process.clear()
    assert "cleaned/" not in train(folder, folder / "m").report.read_text()
    assert (not in_process, first.noise.parent) == (True, folder)
    assert train(folder / "cleaned", tmp_path / "again").model.exists()


def test_sigterm_stops_enhance_as_ctrl_c_does(tmp_path, model):
    soundfile.write(tmp_path / "long.wav", np.tile(sound(), 1800), 16000)
    process = psutil.Popen(
        command("enhance", model, tmp_path / "long.wav", "--out", tmp_path / "out")
    )
    wait_until(
        lambda: (
            any(file.path.endswith("long.wav") for file in process.open_files())
            and (tmp_path / "out").exists()
        )
    )
    process.send_signal(signal.SIGTERM)
    assert process.wait(30) == 130
    assert not list((tmp_path / "out").iterdir())
