"""The commands that work on your own files, as functions. Bad input raises `BadInput`."""

from study.errors import BadInput
from study.metrics import Score
from study.own.advising import Advice, advise
from study.own.cleaning import enhance, export
from study.own.rewriting import Outcome
from study.own.scoring import score
from study.own.separating import separate
from study.own.training import TrainedModel, TrainingFailed, train

__all__ = [
    "Advice",
    "BadInput",
    "Outcome",
    "Score",
    "TrainedModel",
    "TrainingFailed",
    "advise",
    "enhance",
    "export",
    "score",
    "separate",
    "train",
]
