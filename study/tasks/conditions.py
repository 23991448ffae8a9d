"""The settings that hold for a whole study, and that its stages can depend on."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from study.corpus.clips import CorpusSettings
from study.degradations.rooms import Rooms
from study.metrics import DEFAULT_WHISPER, expand
from study.stages.fields import SnrField
from study.yamlfile import Schema, as_list

Metrics = Annotated[
    list[str],
    BeforeValidator(as_list),
    Field(min_length=1),
    AfterValidator(expand),
]


class Conditions(Schema):
    task: str = "denoising"
    degradation: str | None = None  # a plug-in, in place of the task's own
    test_snr: SnrField = (2.5, 7.5, 12.5, 17.5)
    test_noises: int = Field(default=1, ge=1, le=100)  # that each test utterance is heard in
    rooms: Rooms = Rooms()
    corpus: CorpusSettings = CorpusSettings()
    data_seed: int = Field(default=0, ge=0)
    metrics: Metrics = Field(default=["si_sdr", "pesq", "stoi"])
    whisper: str = DEFAULT_WHISPER  # the model that WER uses

    @property
    def dev_metrics(self) -> list[str] | None:
        """If others are wanted than the task's own."""
        return None
