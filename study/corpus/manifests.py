"""Lists of audio files: CSV, Kaldi's `wav.scp`, and Lhotse's recordings. No command is ever run."""

import csv
import gzip
import io
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from study.corpus.clips import Entry
from study.errors import BadInput

MAX_BYTES = 128 * 1024**2
SUFFIXES = (".csv", ".tsv", ".scp", ".json", ".jsonl", ".json.gz", ".jsonl.gz")
PATH_COLUMNS = ("path", "file", "wav", "audio", "filename", "filepath", "audio_filepath")
GROUP_COLUMNS = ("speaker", "spk_id", "speaker_id", "recording")
HEADER_WITHIN = 20  # lines


def is_manifest(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


def resolve(text: str, beside: Path) -> Path:
    """A path as a file gives it, on any system."""
    return beside.parent / Path(text.replace("\\", "/")).expanduser()


def read_text(path: Path) -> str:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise BadInput(f"{path}: larger than the limit of {MAX_BYTES // 1024**2} MB")
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        raise BadInput(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def read_table(path: Path, key_columns: tuple[str, ...]) -> Iterator[tuple[int, dict[str, str]]]:
    """Line numbers and rows, by lower-case heading. The header has a key column."""
    lines = io.StringIO(read_text(path), newline=None).readlines()
    try:
        for top, line in enumerate(lines[:HEADER_WITHIN], 1):
            splits = {
                mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True), [])
                for mark in ",;\t|"
            }
            mark = max(splits, key=lambda mark: len(splits[mark]))
            names = ["_".join(name.lower().split()) for name in splits[mark]]
            if not set(names) & set(key_columns):
                continue
            for row in (reader := csv.reader(lines[top:], delimiter=mark, skipinitialspace=True)):
                cells = [cell.strip() for cell in row]
                if any(cells[len(names) :]):
                    raise BadInput(
                        f"{path}, line {top + reader.line_num}: more cells than headings"
                    )
                if any(cells):
                    yield top + reader.line_num, dict(zip(names, cells, strict=False))
            return
    except csv.Error as error:
        raise BadInput(f"{path}: {error}") from None
    raise BadInput(f"{path}: needs a header with a column called {' or '.join(key_columns[:3])}")


def read_manifest(path: Path) -> list[Entry]:
    reader = {".csv": _csv, ".tsv": _csv, ".scp": _kaldi}.get(path.suffix.lower(), _lhotse)
    if not (entries := list(reader(path))):
        raise BadInput(f"{path}: lists no audio files")
    return entries


def _csv(path: Path) -> Iterator[Entry]:
    for line, row in read_table(path, PATH_COLUMNS):
        file, group = (
            next(filter(None, map(row.get, c)), None) for c in (PATH_COLUMNS, GROUP_COLUMNS)
        )
        if not file:
            raise BadInput(f"{path}, line {line}: names no file")
        if not group and any(column in row for column in GROUP_COLUMNS):
            raise BadInput(f"{path}, line {line}: names no speaker or recording")
        written = Path(file.replace("\\", "/"))
        name = "/".join(written.parts[1:][-2:]) if written.is_absolute() else written.as_posix()
        yield Entry(name, resolve(file, path), group and " ".join(group.split()))


def _two_columns(path: Path) -> Iterator[tuple[int, str, str]]:
    for line, text in enumerate(read_text(path).splitlines(), 1):
        if len(words := text.strip().split(maxsplit=1)) == 1:
            raise BadInput(f"{path}, line {line}: expected an id and a value")
        if words:
            yield line, words[0], words[1]


def _kaldi(path: Path) -> Iterator[Entry]:
    listed = path.with_name("utt2spk")
    speakers = {key: name for _, key, name in _two_columns(listed)} if listed.exists() else {}
    for line, key, file in _two_columns(path):
        if file.endswith("|"):
            raise BadInput(f"{path}, line {line}: is a command, which is never run; list files")
        yield Entry(key + Path(file).suffix, resolve(file, path), speakers.get(key))


def _lhotse(path: Path) -> Iterator[Entry]:
    text = read_text(path)
    try:
        lines = filter(str.strip, text.split("\n"))
        records: Any = json.loads(text) if text.lstrip().startswith("[") else map(json.loads, lines)
        for record in records:
            for source in record["sources"]:
                if source["type"] != "file":
                    raise BadInput(
                        f"{path}: '{record['id']}' comes from a {source['type']}, which is never "
                        "run or fetched; list files"
                    )
            file = record["sources"][0]["source"]  # any others are further channels
            yield Entry(record["id"] + Path(file).suffix, resolve(file, path))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise BadInput(
            f"{path}: not a Lhotse manifest of recordings ({type(error).__name__}: {error})"
        ) from None
