"""The study file. docs/studies.md describes each key."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from study.corpus.clips import CorpusSettings
from study.metrics import Metric
from study.plan.recipe import Recipe
from study.yamlfile import Schema, as_list

Method = Literal["ctt", "nytt", "iter_nytt", "nytt_control"]
Preset = Literal["smoke", "quick", "paper"]
Methods = Annotated[list[Method], BeforeValidator(as_list), Field(min_length=1)]
Values = Annotated[list[Any], BeforeValidator(as_list), Field(min_length=1)]
Metrics = Annotated[
    list[Metric],
    BeforeValidator(as_list),
    Field(min_length=1),
    AfterValidator(lambda names: list(dict.fromkeys(names))),
]


class Resources(Schema):
    """How stages run. None of this is in a key."""

    cpus: int = Field(default=1, ge=1)
    gpus: float | None = Field(default=None, ge=0, le=1)  # by default, 1 if there are any
    checkpoint_s: float = Field(default=60, ge=0)
    timeout_s: float = Field(default=1800, gt=0)  # without progress
    wait_s: float = Field(default=60, ge=0)  # for a cluster to offer what a trial needs


class Claim(Schema):
    """Among cells that agree on `hold`, those whose `axis` equals a value score higher or lower."""

    name: str
    text: str
    methods: Methods
    axis: str
    equals: str  # a value, another axis, or test_noise
    expect: Literal["higher", "lower"] = "higher"
    hold: Annotated[list[str], BeforeValidator(as_list)] = Field(default_factory=list)
    show_targets: bool = False


class Published(Schema):
    """A paper's table: rows of method, n_obs, n_add, then a value for each metric."""

    source: str
    test_noise: str
    metrics: Metrics
    rows: list[list[str | None]]

    @model_validator(mode="after")
    def _rows_are_whole(self) -> Self:
        for row in self.rows:
            if len([float(value or "") for value in row[3:]]) != len(self.metrics):
                raise ValueError(f"{row} needs a method, n_obs, n_add and a value for each metric")
        return self


class Dimension(Schema):
    """One searched setting: `choices`, or a range. `when` makes it depend on earlier ones."""

    choices: Values | None = None
    low: float | None = None
    high: float | None = None
    step: float | None = Field(default=None, gt=0)
    log: bool = False
    when: dict[str, Values] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _choices_alone(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"choices": value}

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        given = [value is not None for value in (self.low, self.high, self.step, self.log or None)]
        if any(given) if self.choices else not all(given[:2]):
            raise ValueError("give either choices, or low and high")
        return self


class Search(Schema):
    space: dict[str, Dimension] = Field(min_length=1)
    trials: int = Field(default=30, ge=1, le=10_000)
    objectives: Metrics = Field(default=["si_sdr"])
    prune: bool = True
    parallel: int | None = Field(default=None, ge=1)  # by default, as many as can train at once
    sampler_seed: int = Field(default=0, ge=0)


class Spec(Recipe):
    title: str = ""
    description: str = ""
    preset: Preset = "quick"
    data: str | None = None
    corpus: CorpusSettings = CorpusSettings()
    data_seed: int = Field(default=0, ge=0)
    seeds: int = Field(default=1, ge=1, le=1000)
    methods: Methods = Field(default=["ctt", "nytt", "iter_nytt"])
    controls: bool = False
    metrics: Metrics = Field(default=["si_sdr", "pesq", "stoi"])
    grid: dict[str, Values] = Field(default_factory=dict)
    switch_added_noise: bool = False
    search: Search | None = None
    claims: list[Claim] = Field(default_factory=list)
    published: Published | None = None
    resources: Resources = Resources()

    @model_validator(mode="after")
    def _parts_agree(self) -> Self:
        if self.grid and self.search:
            raise ValueError("give either grid or search, not both")
        axes = {"method", "n_obs", "n_add", "n_add_first", "n_add_last", *self.grid}
        for claim in self.claims:
            if unknown := {claim.axis, *claim.hold} - axes:
                raise ValueError(f"claims: '{claim.name}' names {unknown.pop()}, which is no axis")
        return self
