"""Pass audio files through a process, into files of the same form. Nothing is held whole."""

import os
import uuid
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from threading import Event

import numpy as np
import soundfile
import torch

from study.arrays import Audio
from study.audio.files import Reader, refuse_pipe, resample
from study.audio.writing import Form, form_of, writer
from study.console import say
from study.corpus.layouts import survey
from study.digests import digest_file, digest_json
from study.errors import BadInput
from study.hardware import usable_cpus
from study.models.inference import cut, join
from study.outputs import Origin, OutputFolder
from study.paths import expand_home

MAX_THREADS = 8


@dataclass(frozen=True)
class Process:
    run: Callable[[Audio], Audio]  # from (channels, samples) to (outputs, channels, samples)
    sample_rate: int
    identity: str  # changes whenever its output would
    suffixes: Sequence[str] = ("",)  # what each output adds to a file's name
    dry: float = 0  # the share of the input that is mixed back in, at the file's own rate


@dataclass
class Outcome:
    written: list[Path] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)  # finished by an earlier run
    failed: dict[Path, str] = field(default_factory=dict)  # by input, with the reason
    passed_over: dict[Path, str] = field(default_factory=dict)  # in a folder, with the reason


def rewrite(process: Process, inputs: Sequence[Path | str], out: Path | str) -> Outcome:
    out = expand_home(out)
    names, passed_over = _sources(inputs, out)
    jobs = _destinations(_with_output_suffixes(names), out, process.suffixes)
    outcome = Outcome(passed_over=passed_over)
    out.mkdir(parents=True, exist_ok=True)
    threads = min(MAX_THREADS, usable_cpus())
    before = torch.get_num_threads()
    torch.set_num_threads(max(1, usable_cpus() // threads))
    # More files than cores, since each waits for the disk as it closes.
    with ThreadPoolExecutor(threads) as chunk_pool, ThreadPoolExecutor(2 * threads) as file_pool:
        rewriter = _Rewriter(process, OutputFolder(out), chunk_pool, threads)
        try:
            started = {
                source: file_pool.submit(rewriter.file, source, own) for source, own in jobs.items()
            }
            for source, future in started.items():
                try:
                    (outcome.written if future.result() else outcome.skipped).extend(jobs[source])
                except (BadInput, OSError, soundfile.LibsndfileError) as error:
                    reason = str(error) if isinstance(error, BadInput) else f"{source}: {error}"
                    outcome.failed[source] = reason
                    say(f"Failed: {reason}")
        finally:
            rewriter.stopped.set()
            file_pool.shutdown(cancel_futures=True)
            torch.set_num_threads(before)
    if rewriter.cut_rates:
        top = f"{process.sample_rate / 2000:g} kHz"
        say(
            f"The model works at {process.sample_rate} Hz, so it cuts the bandwidth of files at "
            f"{', '.join(map(str, sorted(rewriter.cut_rates)))} Hz: "
            + (
                f"all above {top} is turned down by the limit."
                if process.dry
                else f"nothing above {top} is left in them."
            )
        )
    return outcome


def _sources(inputs: Sequence[Path | str], out: Path) -> tuple[dict[Path, Path], dict[Path, str]]:
    """Each file's relative name, and the files that are passed over.

    A file that a manifest lists in segments is taken once, whole.
    """
    if out.exists() and not out.is_dir():
        raise BadInput(f"--out: {out} is not a folder")
    names: dict[Path, Path] = {}
    passed_over: dict[Path, str] = {}
    for root in (expand_home(given) for given in inputs):
        listing = survey(root)
        for entry in listing.entries:
            if not _is_earlier_output(entry.path, root, out):
                parts = (p for p in Path(entry.name).parts if p.strip("/") not in ("", ".."))
                names[entry.path] = Path(*parts)
        for path, reason in listing.passed_over.items():
            if not _is_earlier_output(path, root, out):
                passed_over[path] = reason
    return names, {path: reason for path, reason in passed_over.items() if path not in names}


def _is_earlier_output(path: Path, root: Path, out: Path) -> bool:
    real_out = out.resolve()
    return root.resolve() in real_out.parents and path.resolve().is_relative_to(real_out)


def _with_output_suffixes(names: dict[Path, Path]) -> dict[Path, Path]:
    """clip.mp4 becomes clip.m4a, or clip.mp4.m4a if another file would have that name too."""
    renamed = {}
    for source, name in names.items():
        # A bad file is reported in its turn.
        with suppress(BadInput), Reader(source) as reader:
            if suffix := form_of(reader).suffix:
                renamed[source] = name.with_suffix(suffix)
    counts = Counter((names | renamed).values())
    return names | {
        source: name if counts[name] == 1 else Path(f"{names[source]}{name.suffix}")
        for source, name in renamed.items()
    }


def _destinations(
    sources: dict[Path, Path], out: Path, suffixes: Sequence[str]
) -> dict[Path, list[Path]]:
    jobs = {
        s: [out / n.with_name(f"{n.stem}{end}{n.suffix}") for end in suffixes]
        for s, n in sources.items()
    }
    real_sources, taken = {os.path.realpath(source) for source in sources}, dict[str, Path]()
    for source, outputs in jobs.items():
        for real_path in map(os.path.realpath, outputs):
            if real_path in real_sources:
                raise BadInput(
                    f"--out: would overwrite the input {real_path}; choose another folder"
                )
            if (other := taken.setdefault(real_path, source)) != source:
                raise BadInput(
                    f"{other} and {source} would both become {real_path}; "
                    "give their common folder instead"
                )
    return jobs


class _Rewriter:
    def __init__(
        self, process: Process, folder: OutputFolder, pool: ThreadPoolExecutor, ahead: int
    ) -> None:
        self._process, self._folder, self._pool, self._ahead = process, folder, pool, ahead
        self.cut_rates: set[int] = set()
        self.stopped = Event()

    def file(self, source: Path, outputs: list[Path]) -> bool:
        """Says whether there was anything to do."""
        refuse_pipe(source)
        content = digest_file(source)
        origins = [
            Origin(str(source.resolve()), content, digest_json([self._process.identity, suffix]))
            for suffix in self._process.suffixes
        ]
        if all(map(self._folder.is_current, outputs, origins)):
            return False
        for output, origin in zip(outputs, origins, strict=True):
            self._folder.check(output, origin)
        outputs[0].parent.mkdir(parents=True, exist_ok=True)
        drafts = [path.with_name(f".{uuid.uuid4().hex}.tmp") for path in outputs]
        try:
            with Reader(source) as reader, reader.named():
                form = form_of(reader)
                peak = self._write(reader, form, drafts, 1)
                if peak > 1 and form.clips:
                    down_db = 20 * np.log10(peak / 0.999)
                    say(f"{source}: turned down {down_db:.2f} dB, or it would clip")
                    self._write(reader, form, drafts, 0.999 / peak)
            for remark in form.remarks:
                say(f"{source}: {remark}")
            for draft, output, origin in zip(drafts, outputs, origins, strict=True):
                self._folder.commit(draft, output, origin)
        finally:
            for draft in drafts:
                draft.unlink(missing_ok=True)
        return True

    def _write(self, reader: Reader, form: Form, drafts: list[Path], gain: float) -> float:
        """Returns the peak before the gain."""
        if reader.rate > self._process.sample_rate:
            self.cut_rates.add(reader.rate)
        reader.seek(0)
        peak = 0.0
        with ExitStack() as stack:
            writers = [stack.enter_context(writer(form, draft)) for draft in drafts]
            for piece in join(self._chunks(reader), reader.rate):
                if self.stopped.is_set():
                    raise InterruptedError
                peak = max(piece.max(initial=peak), -piece.min(initial=0))
                if not np.isfinite(peak):
                    raise BadInput(f"{reader.path}: the model's output holds NaN or infinity")
                for number, write in enumerate(writers):
                    write(piece[:, number] * np.float32(gain))
        return float(peak)

    def _chunks(self, reader: Reader) -> Iterator[Audio]:
        """(frames, outputs, channels), in order, with a few being worked on at once."""
        chunks = cut(reader.read, reader.rate)
        ahead = list(islice(chunks, 2))
        if len(ahead) == 1:
            yield self._run(ahead[0], reader.rate)
            return
        chunks = chain(iter(ahead), chunks)
        del ahead  # so that those two are freed in their turn
        waiting: deque[Future[Audio]] = deque()
        for chunk in chunks:
            waiting.append(self._pool.submit(self._run, chunk, reader.rate))
            if len(waiting) > self._ahead:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)

    def _run(self, chunk: Audio, rate: int) -> Audio:
        own_rate, dry, resampled = self._process.sample_rate, self._process.dry, chunk
        if rate != own_rate:  # with a few zeros, so that rounding never leaves it short
            padded = np.pad(chunk, ((0, rate // own_rate + 2), (0, 0)))
            resampled = resample(padded, rate, own_rate)
        outputs = self._process.run(np.ascontiguousarray(resampled.T))
        out = np.stack([resample(each.T, own_rate, rate)[: len(chunk)] for each in outputs], axis=1)
        return out + np.float32(dry) * (chunk[:, None] - out) if dry else out
