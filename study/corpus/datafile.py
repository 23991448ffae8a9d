"""The data file: which folders hold the speech and each noise family."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, PlainValidator, TypeAdapter, model_validator

from study.degradations.snr import Snr, parse_snr
from study.errors import suggest
from study.yamlfile import Schema, as_list, check

TEST_NAME = re.compile(r"\w[\w-]{0,59}")
TEXT = TypeAdapter(str)
Paths = Annotated[list[str], BeforeValidator(as_list), Field(min_length=1)]


class Difference(Schema):
    noisy: str
    clean: str


def _source(value: Any) -> Any:
    return (
        check(Difference, value, "noise")
        if isinstance(value, dict)
        else TEXT.validate_python(value)
    )


Source = Annotated[str | Difference, PlainValidator(_source)]
Sources = Annotated[list[Source], BeforeValidator(as_list), Field(min_length=1)]


class Speakers(Schema):
    audio: str
    speakers: str | None = None  # a CSV file that gives each one's sex


class Speech(Schema):
    train: Paths
    test: Paths
    validation: Paths | None = None
    dev: Paths | None = None
    speaker: re.Pattern[str] | None = None

    @model_validator(mode="after")
    def _pattern_has_a_group(self) -> Self:
        if self.speaker and not self.speaker.groups:
            raise ValueError("`speaker` needs a group, in parentheses, around the speaker's name")
        return self


class Family(Schema):
    """Either `audio`, which is split by recording, or the parts by name."""

    audio: Sources | None = None
    observed: Sources | None = None
    added: Sources | None = None
    dev: Sources | None = None
    test: Sources | None = None
    test_seen: Sources | None = None

    @model_validator(mode="before")
    @classmethod
    def _paths_alone(cls, value: Any) -> Any:
        return value if isinstance(value, dict) and "noisy" not in value else {"audio": value}

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if bool(self.audio) == any(
            [self.observed, self.added, self.dev, self.test, self.test_seen]
        ):
            raise ValueError("give either one folder, or the parts observed, added, dev and test")
        return self


class TestSet(Schema):
    """The test speech in other noise or at other SNRs, or else real recordings."""

    noise: Sources | None = None
    snr: Annotated[Snr, PlainValidator(parse_snr)] | None = None
    noisy: Paths | None = None
    clean: Paths | None = None

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if bool(self.noise or self.snr) == bool(self.noisy) or (self.clean and not self.noisy):
            raise ValueError(
                "give `noise`, `snr` or both; or else `noisy`, with or without `clean`"
            )
        return self


class DataFile(Schema):
    """A task needs only its own parts."""

    speech: Speech | None = None
    noise: dict[str, Family] = Field(default_factory=dict)
    test_noise: str = ""
    added_noise: Paths | None = None
    separation: Speakers | None = None
    tests: dict[str, TestSet] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _tests_have_fit_names(self) -> Self:
        spellings: dict[str, str] = {}
        for name in self.tests:
            if name.casefold() == "seen":
                reason = "test_seen is the unused stretches of the training noise"
            elif not TEST_NAME.fullmatch(name):
                reason = "it goes into file and metric names: use up to 60 letters, digits, _ and -"
            elif (other := spellings.setdefault(name.casefold(), name)) != name:
                reason = f"some disks would give it the same files as '{other}'"
            else:
                continue
            raise ValueError(f"tests: '{name}' cannot name a test set, since {reason}")
        return self

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        for name in self.noise:
            joins = any(
                name.removeprefix(f"{first}>") in self.noise.keys() - {name} for first in self.noise
            )
            if joins or name in ("", "all", "test_noise"):
                raise ValueError(
                    f"noise: '{name}' cannot name a family, since it means something else"
                )
        if self.noise and not self.test_noise:
            raise ValueError("test_noise: needed, to name the family in the test mixtures")
        for key, names in [
            ("test_noise", self.test_noise and [self.test_noise]),
            ("added_noise", self.added_noise),
        ]:
            for name in names or []:
                if name not in self.noise:
                    raise ValueError(f"{key}: no family '{name}'. {suggest(name, self.noise)}")
        return self

    def roles(self, name: str) -> list[str]:
        """The parts that a family must supply."""
        family = self.noise[name]
        added = name in self.added_noise if self.added_noise else family.audio or family.added
        roles = ["observed"] if family.audio or family.observed else []
        roles += ["added"] if added else []
        if name == self.test_noise:
            roles += ["dev", "test", "test_seen"] if family.test_seen else ["dev", "test"]
        return roles
