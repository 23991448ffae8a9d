"""The commands as functions. Bad input raises `BadInput`."""

from study.commands.advise import Advice, advise
from study.commands.enhance import enhance, export
from study.commands.results import StudyRun, load, run
from study.commands.rewrite import Outcome
from study.commands.score import score
from study.commands.separate import separate
from study.commands.train import TrainedModel, TrainingFailed, train
from study.errors import BadInput
from study.metrics import Score

__all__ = [
    "Advice",
    "BadInput",
    "Outcome",
    "Score",
    "StudyRun",
    "TrainedModel",
    "TrainingFailed",
    "advise",
    "enhance",
    "export",
    "load",
    "run",
    "score",
    "separate",
    "train",
]
