"""One test utterance to hear and see, as each model leaves it."""

import io
from dataclasses import dataclass

import numpy as np
import soundfile
from matplotlib.image import imsave
from numpy.lib.stride_tricks import sliding_window_view

from study.arrays import Floats
from study.methods import label_of
from study.report.charts import Chart, finish, panels, set_titles
from study.report.runs import Run, describe
from study.stages.stage import MODEL_FILE

MAX_MODELS, MAX_DRAWN = 24, 6
FRAME, HOP, RANGE_DB = 512, 192, (-60, 15)


@dataclass
class Example:
    title: str
    detail: str
    flac: bytes
    model: str = ""  # the file

    def levels(self) -> tuple[Floats, int]:
        """In dB, as (frequency, time); and the sample rate."""
        samples, rate = soundfile.read(io.BytesIO(self.flac))
        frames = sliding_window_view(np.pad(samples, FRAME // 2), FRAME)[::HOP] * np.hanning(FRAME)
        return 20 * np.log10(np.abs(np.fft.rfft(frames)).T + 1e-6), rate

    @property
    def spectrogram(self) -> bytes:
        """A JPEG, with frequency upwards to half the sample rate, on one scale for all."""
        imsave(file := io.BytesIO(), self.levels()[0], *RANGE_DB, "magma", "jpeg", "lower")
        return file.getvalue()


def model_path(run: Run, key: str | None) -> str:
    """Where a model is stored. A separator is a folder of parts."""
    if not key or not (manifest := run.store.get(f"stages/{key}")):
        return ""
    name = f"/{MODEL_FILE}" if MODEL_FILE in manifest["files"] else ""
    return f"{run.store.uri}/{manifest['folder']}{name}"


def examples(run: Run) -> list[Example]:
    """For each test set: the clean speech, the input, and then each method's output."""
    found, models = [], 0
    for plain in (cell for cell in run.cells if cell.method == "unprocessed"):
        if models >= MAX_MODELS:
            break
        for title, name in [("Clean", "reference"), ("Unprocessed", "estimate")]:
            if flac := run.read(plain.results[0].scores["test"], f"{name}.flac"):
                found.append(Example(title, describe(plain.axes), flac))
        for cell in run.cells:
            first, own = cell.results[0], plain.axes.items() <= cell.axes.items()
            shown = own and cell.final and cell.method != "unprocessed" and cell.has("test")
            if (
                shown
                and models < MAX_MODELS
                and (flac := run.read(first.scores["test"], "estimate.flac"))
            ):
                path = model_path(run, first.model)
                found.append(Example(label_of(cell.method), describe(cell.axes), flac, path))
                models += 1
    return found


def spectrogram_chart(run: Run) -> Chart:
    shown = examples(run)[:MAX_DRAWN]
    figure, grid = panels(len(shown), height=1.6)
    for axes, example in zip(grid, shown, strict=True):
        levels, rate = example.levels()
        extent = (0, levels.shape[1] * HOP / rate, 0, rate / 2000)
        look = {"vmin": RANGE_DB[0], "vmax": RANGE_DB[1], "aspect": "auto", "origin": "lower"}
        axes.imshow(levels, "magma", extent=extent, **look)  # type: ignore[arg-type]
    set_titles(grid, (run.label(example.title) for example in shown))
    figure.supxlabel("time (s)")
    figure.supylabel("frequency (kHz)")
    caption = f"One test utterance, on one colour scale. {shown[-1].detail}"
    return finish(figure, "spectrograms", "Spectrograms", caption)
