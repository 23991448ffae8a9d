"""What tables and figures call things: the paper's symbols, or a study's own `labels`."""

from study.methods import label_of
from study.metrics import LABELS

SYMBOLS = {
    "snr_x": "SNR_x",
    "snr_y": "SNR_y",
    "snr_y_later": "later SNR_y",
    "rt60_obs": "RT60_obs",
    "rt60_add": "RT60_add",
}


def labels_of(own: dict[str, str]) -> dict[str, str]:
    """From the usual text to the one that is shown. `own` is by the names in the study file."""
    forms = (str, label_of, LABELS.__getitem__)
    return SYMBOLS | {form(name): label for name, label in own.items() for form in forms}
