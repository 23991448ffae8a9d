"""Lists of audio files and segments: CSV, Kaldi's and Lhotse's. No command is ever run."""

import csv
import gzip
import io
import json
import os
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from study.corpus.clips import Entry
from study.corpus.spans import checked_span, read_time, table_spans
from study.errors import BadInput
from study.paths import expand_home
from study.yamlfile import as_list

MAX_BYTES = 128 * 1024**2
SUFFIXES = (".csv", ".tsv", ".scp", ".json", ".jsonl", ".json.gz", ".jsonl.gz")
PATH_COLUMNS = ("path", "file", "wav", "audio", "filename", "filepath", "audio_filepath")
GROUP_COLUMNS = ("speaker", "spk_id", "speaker_id", "recording")
SCENE_COLUMNS = ("scene", "environment", "scene_label")
TEXT_COLUMNS = ("text", "transcript", "wrd")
HEADER_WITHIN = 20  # lines


def is_manifest(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


def resolve(text: str, beside: Path) -> Path:
    """A path as a file gives it, on any system."""
    return beside.parent / expand_home(text.replace("\\", "/"))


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


def keyed_lines(path: Path) -> dict[str, str]:
    """Each line's words after the first, by the first."""
    lines = (line.split(maxsplit=1) for line in read_text(path).splitlines())
    return {words[0]: words[1] for words in lines if len(words) == 2}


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
    rows = {f"{path}, line {line}": row for line, row in read_table(path, PATH_COLUMNS)}
    written = {}
    for line, row in rows.items():
        if not (file := _first_cell(row, PATH_COLUMNS)):
            raise BadInput(f"{line}: names no file")
        written[line] = file.replace("\\", "/")
    paths = {line: resolve(file, path) for line, file in written.items()}
    names = _names(list(map(Path, written.values())))
    spans = table_spans(rows, paths)
    for (line, row), name in zip(rows.items(), names, strict=True):
        group = " ".join(_first_cell(row, GROUP_COLUMNS).split())
        if not group and any(column in row for column in GROUP_COLUMNS):
            raise BadInput(f"{line}: names no speaker or recording")
        yield Entry(
            name,
            paths[line],
            group or None,
            span_s=spans.get(line),
            line=line,
            scene=_first_cell(row, SCENE_COLUMNS),
            text=_first_cell(row, TEXT_COLUMNS),
        )


def _first_cell(row: dict[str, str], columns: tuple[str, ...]) -> str:
    return next(filter(None, map(row.get, columns)), "")


def _names(paths: list[Path]) -> list[str]:
    """An absolute path loses the folders that all share, except its own."""
    above = [path.parent.parent for path in paths if path.is_absolute()]
    shared = os.path.commonpath(above) if above else ""
    return [(p.relative_to(shared) if p.is_absolute() else p).as_posix() for p in paths]


def _kaldi_table(path: Path) -> dict[str, tuple[str, str]]:
    """Each id's line and value."""
    table: dict[str, tuple[str, str]] = {}
    for number, text in enumerate(read_text(path).splitlines(), 1):
        line = f"{path}, line {number}"
        if not (words := text.strip().split(maxsplit=1)):
            continue
        if len(words) == 1:
            raise BadInput(f"{line}: expected an id and a value")
        if words[0] in table and table[words[0]][1] != words[1]:
            raise BadInput(f"{line}: the id '{words[0]}' is given twice")
        table[words[0]] = (line, words[1])
    return table


def _kaldi(path: Path) -> Iterator[Entry]:
    entries = {}
    for key, (line, file) in _kaldi_table(path).items():
        if file.endswith("|"):
            raise BadInput(f"{line}: is a command, which is never run; list files")
        entries[key] = Entry(key + Path(file).suffix, resolve(file, path), line=line)
    if (segments := path.with_name("segments")).is_file():
        entries = dict(_kaldi_segments(segments, entries))
    texts = _kaldi_texts(path.with_name("text"))
    entries = {key: replace(entry, text=texts.get(key, "")) for key, entry in entries.items()}
    if not (utt2spk := path.with_name("utt2spk")).is_file():
        yield from entries.values()
        return
    speakers = _kaldi_table(utt2spk)
    for key, entry in entries.items():
        if key not in speakers:
            raise BadInput(f"{entry.line}: '{key}' has no speaker in {utt2spk}")
        yield replace(entry, group=speakers[key][1])


def _kaldi_texts(path: Path) -> dict[str, str]:
    """Empty if the file cannot be read, since most studies use no transcripts."""
    try:
        return keyed_lines(path) if path.is_file() else {}
    except BadInput:
        return {}


def _kaldi_segments(path: Path, recordings: dict[str, Entry]) -> Iterator[tuple[str, Entry]]:
    for key, (line, value) in _kaldi_table(path).items():
        if len(words := value.split()) != 3:
            raise BadInput(f"{line}: expected `utterance recording start end`, and no channel")
        if words[0] not in recordings:
            raise BadInput(f"{line}: the recording '{words[0]}' is not in the .scp file")
        start = read_time(words[1], line)
        stop = read_time(words[2], line)
        span = checked_span(start, None if stop == -1 else stop, line)  # -1 is the file's end
        yield key, replace(recordings[words[0]], span_s=span, line=line)


def _lhotse(path: Path) -> Iterator[Entry]:
    """Recordings, cuts, or supervisions with their recordings beside them."""
    recordings: dict[str, Any] = {}
    try:
        for line, record in _lhotse_records(path):
            if "sources" in record:
                yield _lhotse_recording(record, path, line)
            elif "tracks" in record or record.get("type") == "PaddingCut":
                raise BadInput(f"{line}: a mixed or padded cut is not read; save its audio first")
            elif "recording" in record:
                yield _lhotse_segment(record, record["recording"], path, line)
            else:
                wanted = record["recording_id"]
                recordings = recordings or _recordings_beside(path)
                if wanted not in recordings:
                    raise BadInput(f"{line}: the recording '{wanted}' is not among the recordings")
                yield _lhotse_segment(record, recordings[wanted], path, line)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise BadInput(
            f"{path}: not a Lhotse manifest of recordings, supervisions or cuts "
            f"({type(error).__name__}: {error})"
        ) from None


def _lhotse_records(path: Path) -> Iterator[tuple[str, Any]]:
    text = read_text(path)
    if text.lstrip().startswith("["):
        for number, record in enumerate(json.loads(text), 1):
            yield f"{path}, item {number}", record
        return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            yield f"{path}, line {number}", json.loads(line)


def _recordings_beside(path: Path) -> dict[str, Any]:
    beside = path.with_name(path.name.replace("supervisions", "recordings"))
    if beside == path or not beside.is_file():
        raise BadInput(
            f"{path}: supervisions need their recordings beside them, in a file with "
            "'recordings' in its name where this one has 'supervisions'"
        )
    return {record["id"]: record for _, record in _lhotse_records(beside)}


def _lhotse_recording(record: Any, path: Path, line: str, source: int = 0) -> Entry:
    """Each source holds other channels of the recording."""
    for listed in record["sources"]:
        if listed["type"] != "file":
            raise BadInput(
                f"{path}: '{record['id']}' comes from a {listed['type']}, which is never "
                "run or fetched; list files"
            )
    file = record["sources"][source]["source"]
    return Entry(record["id"] + Path(file).suffix, resolve(file, path), line=line)


def _lhotse_segment(record: Any, recording: Any, path: Path, line: str) -> Entry:
    """A cut or a supervision."""
    if any(step["name"] != "Resample" for step in recording.get("transforms") or []):
        raise BadInput(f"{line}: its recording has transforms; save the changed audio first")
    channels = set(as_list(record.get("channel", 0)))
    held = [set(source["channels"]) for source in recording["sources"]]
    source = next((place for place, some in enumerate(held) if some <= channels), None)
    if source is None:
        raise BadInput(f"{line}: takes only some of a file's channels; save those as a file first")
    supervisions = record.get("supervisions", [record])
    speakers = {part.get("speaker") for part in supervisions} - {None}
    if len(speakers) > 1:
        raise BadInput(f"{line}: the cut has several speakers; give its supervisions instead")
    return replace(
        _lhotse_recording(recording, path, line, source),
        group=str(speakers.pop()) if speakers else None,
        text=" ".join(str(part["text"]) for part in supervisions if part.get("text")),
        span_s=checked_span(record["start"], record["start"] + record["duration"], line),
    )
