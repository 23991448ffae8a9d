"""The times of a manifest's segments. `line` names the manifest and the line, for messages."""

import math
import re
from functools import cache
from pathlib import Path

from study.audio import files
from study.corpus.clips import Span
from study.errors import BadInput

HEADING = re.compile(
    r"(?:seg_|segment_)?(?P<role>start|begin|onset|offset|stop|end|duration)(?:_?time)?"
    r"(?:_?[(\[]?(?P<unit>s|secs?|seconds?|ms|msec|milliseconds?|samples?|frames?)[)\]]?)?"
)
ROLES = {"begin": "start", "onset": "start", "offset": "start", "end": "stop"}
CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)")
THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
SPEECHBRAIN = {"id", "duration", "wav", "start", "stop"}  # its start and stop count samples
SHORTEST = 100  # a list of segments that are all shorter counts no samples or milliseconds
ROUNDING_S = 0.05  # how far past its file's end a rounded stop may lie

Rows = dict[str, dict[str, str]]  # by line


def read_time(text: str, line: str) -> float:
    """A number with a decimal point or comma, or a clock's time in seconds.

    >>> read_time("1:02,5", "")
    62.5
    """
    number = text.replace(",", ".")
    if clock := CLOCK.fullmatch(number):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    try:
        time = float(number)
    except ValueError:
        time = math.nan
    if not math.isfinite(time):
        raise BadInput(f"{line}: '{text}' is not a time")
    return time


def checked_span(start: float, stop: float | None, line: str) -> Span:
    if not (0 <= start < math.inf and math.isfinite(stop or 0)):
        raise BadInput(f"{line}: a segment's times must be finite, and 0 or more")
    if stop is not None and stop <= start:
        fault = "is empty" if stop == start else "stops before it starts"
        raise BadInput(f"{line}: the segment from {start:g} to {stop:g} s {fault}")
    return start, stop


def frames_of(span: Span, path: Path, rate: int, length: int) -> range:
    """The frames of a segment in a file of so many. The caller adds the line to an error."""
    start_s, stop_s = span
    start = round(start_s * rate)
    stop = length if stop_s is None else round(stop_s * rate)
    if start >= length or stop > length + ROUNDING_S * rate:
        reach = max(start, stop) / rate
        raise BadInput(
            f"the segment reaches {reach:g} s, past the end of {path} at {length / rate:g} s"
        )
    if stop <= start:
        raise BadInput("the segment is empty: it is shorter than one sample")
    return range(start, min(stop, length))


def table_spans(rows: Rows, paths: dict[str, Path]) -> dict[str, Span]:
    """The span of each row of a table that gives one. A duration alone only describes a file."""
    columns = _time_columns(rows)
    if not columns.keys() & {"start", "stop"}:
        return {}
    if "stop" in columns:  # SpeechBrain's duration may be the whole file's
        columns.pop("duration", None)
    cells = [(line, row.get(c, "")) for line, row in rows.items() for c in columns.values()]
    _check_commas(cells)
    times = {
        line: {role: read_time(row[c], line) for role, c in columns.items() if row.get(c)}
        for line, row in rows.items()
    }
    units = {
        role: _stated_unit(column) or _evident_unit(rows, columns, times)
        for role, column in columns.items()
    }
    rate_of = cache(files.rate_of)
    spans = {}
    for line, given in times.items():
        if given and "start" in columns and "start" not in given:
            raise BadInput(f"{line}: the segment has no start")
        seconds = {}
        for role, time in given.items():
            unit = units[role]
            per_second = rate_of(paths[line]) if unit == "samples" else {"s": 1, "ms": 1000}[unit]
            seconds[role] = time / per_second
        if seconds:
            start = seconds.get("start", 0.0)
            stop = start + seconds["duration"] if "duration" in seconds else seconds.get("stop")
            spans[line] = checked_span(start, stop, line)
    return spans


def _check_commas(cells: list[tuple[str, str]]) -> None:
    """1,500 is a decimal only if another cell, such as 0,5, shows that commas are decimal."""
    with_commas = [(line, text) for line, text in cells if "," in text]
    if with_commas and all(THOUSANDS.fullmatch(text) for _, text in with_commas):
        line, text = with_commas[0]
        raise BadInput(f"{line}: the comma in '{text}' may mark thousands; use a decimal point")


def _time_columns(rows: Rows) -> dict[str, str]:
    """The headings of the start, the stop and the duration, where there are any."""
    headings = dict.fromkeys(heading for row in rows.values() for heading in row)
    found = [match for heading in headings if (match := HEADING.fullmatch(heading))]
    # In lists of sound events, an offset is where the sound ends.
    roles = ROLES | {"offset": "stop"} if any(m["role"] == "onset" for m in found) else ROLES
    columns: dict[str, str] = {}
    for match in found:
        role = roles.get(match["role"], match["role"])
        if columns.setdefault(role, match[0]) != match[0] and role != "duration":
            raise BadInput(
                f"{next(iter(rows))}: both '{columns[role]}' and '{match[0]}' give the {role}; "
                "keep one"
            )
    return columns


def _stated_unit(heading: str) -> str | None:
    match = HEADING.fullmatch(heading)
    if not match or not (unit := match["unit"]):
        return None
    if unit.startswith("frame"):
        return None  # of audio, video or features
    if unit.startswith("sample"):
        return "samples"
    return "ms" if unit.startswith("m") else "s"


def _evident_unit(rows: Rows, columns: dict[str, str], times: dict[str, dict[str, float]]) -> str:
    """Of columns that state none. Whole numbers may be seconds, milliseconds or samples."""
    bare = [column for column in columns.values() if not _stated_unit(column)]
    lengths = {
        line: given.get("duration", abs(given.get("stop", 0) - given.get("start", 0)))
        for line, given in times.items()
    }
    line = max(lengths, key=lambda line: lengths[line])
    short = lengths[line] < SHORTEST
    whole = all(time.is_integer() for given in times.values() for time in given.values())
    if whole and not short and rows[line].keys() >= SPEECHBRAIN:
        return "samples"
    pointed = any(re.search(r"[.,:]", row.get(c, "")) for row in rows.values() for c in bare)
    if (short or pointed) and not any("frame" in column for column in bare):
        return "s"
    raise BadInput(
        f"{line}: '{rows[line].get(bare[-1], '')}' under '{bare[-1]}' has no clear unit. End the "
        "headings with one: _s, _ms or _samples, as in start_s"
    )
