"""Where results and the store lie. Never the working directory, which a Ray job deletes."""

import os
from pathlib import Path

from study.errors import BadInput
from study.paths import expand_home
from study.store import Store


def out_folder(out: Path | str | None) -> Path:
    folder = expand_home(out or os.environ.get("NYTT_HOME") or "~/nytt-runs").absolute()
    if folder.exists() and not folder.is_dir():
        raise BadInput(f"--out: {folder} is not a folder")
    if "runtime_resources/working_dir_files" in folder.as_posix():
        raise BadInput(f"--out: Ray deletes {folder} with the job; give an absolute path")
    return folder


def open_store(out: Path | str | None, store: str | None) -> Store:
    opened = Store(store or os.environ.get("NYTT_STORE") or str(out_folder(out) / "store"))
    if "runtime_resources/working_dir_files" in opened.uri:
        raise BadInput(f"--store: Ray deletes {opened.uri} with the job; give an absolute path")
    opened.check_format()
    return opened
