"""Scores of an estimate against its reference: mono arrays of one length, reference first.

A score that cannot be had is never a number. It is *missing* if the reference is to blame, which
holds for every system alike, and *failed* if the estimate is.

A metric is asked for by a *text*: a built-in name, `FILE.py:NAME` or `MODULE:NAME`.
"""

from collections.abc import Callable, Iterable
from functools import partial
from importlib.metadata import PackageNotFoundError
from typing import TypeVar

import numpy as np

from study.arrays import Audio
from study.errors import BadInput, suggest
from study.libraries import versions_of
from study.metrics import plugin
from study.metrics.metric import CHEAP, DEFAULT_WHISPER, Metric, Score, Unscorable
from study.plugins import is_plugin, short_name

__all__ = [
    "CHEAP",
    "DECIMALS",
    "DEFAULT_WHISPER",
    "LABELS",
    "METRICS",
    "Metric",
    "Score",
    "Unscorable",
    "check_ready",
    "expand",
    "metric_named",
    "metrics_named",
    "score",
    "short_name",
]

_dnsmos = partial(
    Metric,
    cost=0.1,
    needs_reference=False,
    module="dnsmos",
    libraries=("speechmos", "onnxruntime", "librosa", "soxr"),
    extra="dnsmos",
)
METRICS = {
    metric.name: metric
    for metric in [
        Metric("si_sdr", "SI-SDR"),
        Metric("pesq", "PESQ", cost=8e-3, libraries=("pesq",)),
        Metric("stoi", "STOI", decimals=3, cost=6e-4),
        Metric("estoi", "ESTOI", decimals=3, cost=5e-3, libraries=("pystoi",)),
        Metric("srmr", "SRMR", cost=1e-2, needs_reference=False),
        Metric("sdr", "SDR", cost=5e-3, module="bss"),
        Metric("sir", "SIR", cost=5e-3, module="bss", needs_other=True),
        Metric("sar", "SAR", cost=5e-3, module="bss", needs_other=True),
        Metric("snr", "SNR", module="bss"),
        _dnsmos("dnsmos_sig", "DNSMOS SIG"),
        _dnsmos("dnsmos_bak", "DNSMOS BAK"),
        _dnsmos("dnsmos_ovrl", "DNSMOS OVRL"),
        Metric(
            "wer",
            "WER",
            decimals=3,
            cost=1.5,
            needs_reference=False,
            higher_is_better=False,
            transcribes=True,
            libraries=("transformers", "jiwer", "soxr"),
            extra="wer",
        ),
    ]
}
GROUPS = {"dnsmos": ["dnsmos_sig", "dnsmos_bak", "dnsmos_ovrl"]}
T = TypeVar("T")


class _ByName(dict[str, T]):
    """Also answers for a plug-in's short name, since a report may outlive the plug-in's file."""

    def __init__(self, built_in: dict[str, T], of_plugin: Callable[[str], T]) -> None:
        super().__init__(built_in)
        self._of_plugin = of_plugin

    def __missing__(self, name: str) -> T:
        return self._of_plugin(name)


LABELS = _ByName({name: m.label for name, m in METRICS.items()}, lambda name: name)
DECIMALS = _ByName({name: m.decimals for name, m in METRICS.items()}, lambda _: plugin.DECIMALS)


def expand(texts: Iterable[str]) -> list[str]:
    """With `dnsmos` written out, and without repeats. Loads nothing."""
    return list(dict.fromkeys(each for text in texts for each in GROUPS.get(text, [text])))


def metric_named(text: str) -> Metric:
    """Refuses a wrong name, a missing extra and a plug-in of the wrong shape."""
    if is_plugin(text):
        if (name := short_name(text)) in METRICS or name in GROUPS:
            raise BadInput(f"plug-in {text}: '{name}' is a built-in metric; give it another name")
        return plugin.plugin_metric(text)
    if text in GROUPS:
        raise BadInput(f"'{text}' is several metrics. Choose from: {', '.join(GROUPS[text])}.")
    if text not in METRICS:
        raise BadInput(f"there is no metric '{text}'. {suggest(text, [*METRICS, *GROUPS])}")
    metric = METRICS[text]
    try:
        versions_of(metric.libraries)
    except PackageNotFoundError as error:
        wanted = f"'.[{metric.extra}]'" if metric.extra else error.name
        raise BadInput(f"{metric.label} needs {error.name}: pip install {wanted}") from None
    return metric


def metrics_named(texts: Iterable[str]) -> list[Metric]:
    """Expands the texts, and refuses two plug-ins that would share a name in CSV files."""
    metrics = [metric_named(text) for text in expand(texts)]
    names = [metric.name for metric in metrics]
    if twice := [name for name in names if names.count(name) > 1]:
        raise BadInput(f"two metrics are named '{twice[0]}'; rename one")
    return metrics


def check_ready(names: Iterable[str], whisper: str = DEFAULT_WHISPER) -> None:
    """Raise now what would stop the scoring later. For WER, this fetches and loads the model."""
    if any(metric.transcribes for metric in metrics_named(names)):
        from study.metrics.wer import listener_for

        listener_for(whisper)


def score(
    metric: Metric | str,
    reference: Audio | None,
    estimate: Audio,
    sample_rate: int,
    other: Audio | None = None,
    *,
    transcript: str | None = None,
    whisper: str = DEFAULT_WHISPER,
) -> Score:
    """One metric, with the cases above told apart. `other` is the other source of a mixture."""
    if isinstance(metric, str):
        metric = metric_named(metric)
    if reference is not None and reference.shape != estimate.shape:
        raise ValueError(f"reference is {reference.shape} but estimate is {estimate.shape}")
    if reason := _why_missing(metric, reference, other, len(estimate) / sample_rate):
        return Score(None, "missing", reason)
    if not np.isfinite(estimate).all():
        return Score(None, "failed", "the estimate holds NaN or infinity")
    if np.ptp(estimate) <= (0 if reference is None else 1e-7 * np.ptp(reference)):
        return Score(None, "failed", "the estimate is silent")
    further: list[object] = []
    if metric.needs_other or metric.name == "sdr":  # so the three ratios share one projection
        further = [other]
    elif metric.transcribes:
        further = [transcript, whisper]
    try:
        value = metric.function()(reference, estimate, sample_rate, *further)
    except Unscorable as error:
        return Score(None, "missing", str(error) or f"{metric.label} cannot score it")
    return Score(value) if np.isfinite(value) else Score(None, "failed", "the score is not finite")


def _why_missing(
    metric: Metric, reference: Audio | None, other: Audio | None, seconds: float
) -> str | None:
    if reference is None and metric.needs_reference:
        return "there is no reference"
    if other is None and metric.needs_other:
        return "there is no second source"
    if reference is not None and (len(reference) == 0 or np.ptp(reference) == 0):
        return "the reference is silent"
    if seconds < 0.1:
        return f"the {'audio' if reference is None else 'reference'} is shorter than 0.1 s"
    return None
