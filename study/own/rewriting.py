"""Pass audio files through a process, into files of the same form. Nothing is held whole."""

import os
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event

import numpy as np
import soundfile
import torch

from study.arrays import Audio
from study.audio.files import Reader, resample
from study.console import say
from study.corpus.layouts import list_audio
from study.errors import BadInput
from study.hardware import usable_cpus
from study.models.inference import CHUNK_S, cut, join
from study.outputs import Origin, OutputFolder
from study.store.files import digest_file, digest_json

MAX_THREADS, WRITE_FRAMES = 8, 1 << 16  # libsndfile's Vorbis encoder crashes on a large write


@dataclass(frozen=True)
class Process:
    run: Callable[[Audio], Audio]  # from (channels, samples) to (outputs, channels, samples)
    sample_rate: int
    identity: str  # changes whenever its output would
    suffixes: Sequence[str] = ("",)  # what each output adds to a file's name


@dataclass
class Outcome:
    written: list[Path] = field(default_factory=list)
    skipped: list[Path] = field(default_factory=list)  # finished by an earlier run
    failed: dict[Path, str] = field(default_factory=dict)  # by input, with the reason


def rewrite(process: Process, inputs: Sequence[Path | str], out: Path | str) -> Outcome:
    out = Path(out).expanduser()
    jobs, outcome = _destinations(inputs, out, process.suffixes), Outcome()
    out.mkdir(parents=True, exist_ok=True)
    threads = min(MAX_THREADS, usable_cpus())
    before = torch.get_num_threads()
    torch.set_num_threads(max(1, usable_cpus() // threads))
    # More files than cores, since each waits for the disk as it closes.
    with ThreadPoolExecutor(threads) as chunk_pool, ThreadPoolExecutor(2 * threads) as file_pool:
        writer = _Writer(process, OutputFolder(out), chunk_pool, threads)
        try:
            started = {
                source: file_pool.submit(writer.file, source, own) for source, own in jobs.items()
            }
            for source, future in started.items():
                try:
                    (outcome.written if future.result() else outcome.skipped).extend(jobs[source])
                except (BadInput, OSError, soundfile.LibsndfileError) as error:
                    reason = str(error) if isinstance(error, BadInput) else f"{source}: {error}"
                    outcome.failed[source] = reason
                    say(f"Failed: {reason}")
        finally:
            writer.stopped.set()
            file_pool.shutdown(cancel_futures=True)
            torch.set_num_threads(before)
    if writer.cut_rates:
        say(
            f"The model works at {process.sample_rate} Hz, so it cuts the bandwidth of files at "
            f"{', '.join(map(str, sorted(writer.cut_rates)))} Hz: nothing above "
            f"{process.sample_rate / 2000:g} kHz is left in them."
        )
    return outcome


def _destinations(
    inputs: Sequence[Path | str], out: Path, suffixes: Sequence[str]
) -> dict[Path, list[Path]]:
    if out.exists() and not out.is_dir():
        raise BadInput(f"--out: {out} is not a folder")
    sources, real_out = {}, out.resolve()
    for root in (Path(given).expanduser() for given in inputs):
        inside = real_out != (real := root.resolve()) and real_out.is_relative_to(real)
        for entry in list_audio(root):
            if not (inside and entry.path.resolve().is_relative_to(real_out)):  # an earlier output
                sources[entry.path] = Path(
                    *(p for p in Path(entry.name).parts if p.strip("/") not in ("", ".."))
                )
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


def _put(file: soundfile.SoundFile, samples: Audio) -> None:
    """NumPy rounds to 16 bits several times as fast as libsndfile."""
    if file.subtype == "PCM_16":
        file.write(np.rint(samples * 32768).clip(-32768, 32767).astype(np.int16))
    else:
        file.write(samples)


class _Writer:
    def __init__(
        self, process: Process, folder: OutputFolder, pool: ThreadPoolExecutor, ahead: int
    ) -> None:
        self._process, self._folder, self._pool, self._ahead = process, folder, pool, ahead
        self.cut_rates: set[int] = set()
        self.stopped = Event()

    def file(self, source: Path, outputs: list[Path]) -> bool:
        """Says whether there was anything to do."""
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
            if (peak := self._write(source, drafts, 1)) > 1:
                say(f"{source}: turned down {20 * np.log10(peak / 0.999):.2f} dB, or it would clip")
                self._write(source, drafts, 0.999 / peak)
            for draft, output, origin in zip(drafts, outputs, origins, strict=True):
                self._folder.commit(draft, output, origin)
        finally:
            for draft in drafts:
                draft.unlink(missing_ok=True)
        return True

    def _write(self, source: Path, drafts: list[Path], gain: float) -> float:
        """Returns the peak, if the format has a full scale."""
        with Reader(source) as reader, ExitStack() as stack:
            like, peak = reader.file, 0.0
            if reader.rate > self._process.sample_rate:
                self.cut_rates.add(reader.rate)
            form = (like.samplerate, like.channels, like.subtype, like.endian, like.format)
            files = [stack.enter_context(soundfile.SoundFile(bytes(d), "w", *form)) for d in drafts]
            for name, text in like.copy_metadata().items():
                for file in files:
                    with suppress(
                        soundfile.LibsndfileError
                    ):  # a tag that it reads but cannot write
                        setattr(file, name, text)
            for piece in join(self._chunks(reader), reader.rate):
                if self.stopped.is_set():
                    raise InterruptedError
                if not np.isfinite(peak := max(piece.max(initial=peak), -piece.min(initial=0))):
                    raise BadInput(f"{source}: the model's output holds NaN or infinity")
                for start in range(0, len(piece), WRITE_FRAMES):
                    for number, file in enumerate(files):
                        _put(file, piece[start : start + WRITE_FRAMES, number] * np.float32(gain))
            return 0 if like.subtype in ("FLOAT", "DOUBLE") else float(peak)

    def _chunks(self, reader: Reader) -> Iterator[Audio]:
        """(frames, outputs, channels), in order, with a few being worked on at once."""
        chunks = cut(reader.read, reader.rate)
        if reader.file.frames <= CHUNK_S * reader.rate:
            yield from (self._run(chunk, reader.rate) for chunk in chunks)
            return
        waiting: deque[Future[Audio]] = deque()
        for chunk in chunks:
            waiting.append(self._pool.submit(self._run, chunk, reader.rate))
            if len(waiting) > self._ahead:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)

    def _run(self, chunk: Audio, rate: int) -> Audio:
        own_rate, length = self._process.sample_rate, len(chunk)
        if rate != own_rate:  # with a few zeros, so that rounding never leaves it short
            chunk = resample(np.pad(chunk, ((0, rate // own_rate + 2), (0, 0))), rate, own_rate)
        outputs = self._process.run(np.ascontiguousarray(chunk.T))
        return np.stack([resample(output.T, own_rate, rate)[:length] for output in outputs], axis=1)
