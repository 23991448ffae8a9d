"""One test utterance to hear and see, as each model leaves it."""

import io
from dataclasses import dataclass

import numpy as np
import soundfile
from matplotlib.image import imsave
from numpy.lib.stride_tricks import sliding_window_view

from study.report.grid_charts import describe
from study.report.runs import METHODS, Run
from study.stages import MODEL_FILE

MAX_MODELS = 24
FRAME, HOP, RANGE_DB = 512, 192, (-60, 15)


@dataclass
class Example:
    title: str
    detail: str
    flac: bytes
    model: str = ""  # the file

    @property
    def spectrogram(self) -> bytes:
        """A JPEG, with frequency upwards to half the sample rate, on one scale for all."""
        samples = np.pad(soundfile.read(io.BytesIO(self.flac))[0], FRAME // 2)
        frames = sliding_window_view(samples, FRAME)[::HOP] * np.hanning(FRAME)
        level = 20 * np.log10(np.abs(np.fft.rfft(frames)) + 1e-6)
        imsave(file := io.BytesIO(), level.T, *RANGE_DB, "magma", "jpeg", "lower")
        return file.getvalue()


def examples(run: Run) -> list[Example]:
    found = []
    key = run.unprocessed.results[0]["scores"]["test"]
    for title, name in [("Clean", "reference"), ("Unprocessed", "estimate")]:
        if flac := run.read(key, f"{name}.flac"):
            found.append(Example(title, "", flac))
    tested = [cell for cell in run.cells[1:] if cell.final and "test" in cell.results[0]["scores"]]
    for cell in tested[:MAX_MODELS]:
        if flac := run.read(cell.results[0]["scores"]["test"], "estimate.flac"):
            folder = run.store.manifest(cell.results[0]["model"])["folder"]
            model = f"{folder}/{MODEL_FILE}"
            found.append(Example(METHODS[cell.method], describe(cell.axes), flac, model))
    return found
