"""A study's report folder, `OUT/<study>/`."""

import json
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from study.digests import digest_file
from study.outputs import MANIFEST, Origin, OutputFolder

ALWAYS = ("report.html", "run.json", "results.csv", "utterances.csv", "claims.csv", "models.csv")


def report_folder(out: Path, study: str) -> OutputFolder:
    """Refuses one in which a file of the user's has the name of one of ours."""
    folder = OutputFolder(out / study)
    if not (folder.folder / MANIFEST).exists():
        _migrate(folder, study)
    for name in ALWAYS:
        folder.check(folder.folder / name, Origin(study))
    return folder


def _migrate(folder: OutputFolder, study: str) -> None:
    """Up to 0.2.1, `run.json` alone listed the report's files."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        summary = json.loads((folder.folder / "run.json").read_bytes())
        if summary["study"] == study and "stage_versions" in summary:
            written = (folder.folder / "run.json").stat().st_mtime  # last of all
            for path in (folder.folder / name for name in [*summary["files"], "run.json"]):
                if path.is_file() and path.stat().st_mtime < written + 2:
                    folder.record(path, digest_file(path), Origin(study))


def write_report(out: Path, study: str, files: dict[str, bytes]) -> None:
    """In place of the last one."""
    (out / study).mkdir(parents=True, exist_ok=True)
    with FileLock(out / study / ".lock"):
        folder, origin = report_folder(out, study), Origin(study)
        paths = {folder.folder / name: data for name, data in files.items()}
        for path in paths:
            folder.check(path, origin)
        folder.remove_others(paths, origin)
        for path, data in paths.items():
            folder.write(path, data, origin)
