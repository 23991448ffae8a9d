import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import smoke_spec
from study import yamlfile
from study.degradations.snr import Uniform
from study.errors import BadInput
from study.plan.load import load_spec
from study.plan.presets import shipped
from study.plan.spec import Spec


@pytest.mark.parametrize("study", shipped())
@pytest.mark.parametrize("preset", ["smoke", "quick", "paper"])
def test_every_shipped_study_loads_at_every_preset(study, preset):
    assert load_spec(study, {"preset": preset}, [])[1].preset == preset


def test_the_command_line_beats_the_file_which_beats_the_preset(tmp_path):
    (path := tmp_path / "mine.yaml").write_text(
        "preset: paper\ndata: sub/d.yaml\nmodel: {hidden: 7}\ntraining.steps: 5\nsnr_x: 3"
    )
    name, spec = load_spec(str(path), {}, ["snr_x={low: 0, high: 1e1}", "snr_y.high=9"])
    assert (name, spec.data) == ("mine", str(tmp_path / "sub/d.yaml"))
    assert (spec.model.hidden, spec.model.layers) == (7, 2)
    assert (spec.training.steps, spec.training.epochs) == (5, None)
    assert (spec.snr_x, spec.snr_y) == (Uniform(0, 10), Uniform(-5, 9))


def test_numbers_are_numbers_and_names_are_names():
    spec = smoke_spec("training.learning_rate=1e-4", "n_obs=no", "grid.n_add=[007, on]")
    assert (spec.training.learning_rate, spec.n_obs) == (1e-4, "no")
    assert spec.grid == {"n_add": ["007", "on"]}  # and n_obs, being set, is no longer an axis


@pytest.mark.parametrize(
    ("override", "message"),
    [
        (
            "training.lerning_rate=1",
            "training.lerning_rate: unknown key. Did you mean 'learning_rate'",
        ),
        ("iteration=2", "Did you mean 'iterations'"),
        ("resources.gpu=1", "Did you mean 'gpus'"),
        ("training.steps=many", "training.steps: .*'many'"),
        ("training.steps=0", "steps must be above 0"),
        ("training={steps: 5, epochs: 5}", "either epochs or steps"),
        ("training.learning_rate=nan", "training.learning_rate"),
        ("snr_y={low: 5, high: -5}", "snr_y: low .* is above high"),
        ("snr_x=[0, loud]", "'loud' is not an SNR"),
        ("model.hop_ms=7", "2, 4 or 8 times"),
        ("preset=fast", "preset: there is no 'fast'"),
        ("seeds", "expected KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_named(override, message):
    with pytest.raises(BadInput, match=message):
        smoke_spec(override)


BOMB = "a0: &a0 [x]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 9}]\n" for i in range(9))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: 2\na: 3", "line 3: 'a' is given twice"),
        ("a: 1\n\tb: 2", "line 2"),
        ("a:\xa01\nb: 2".encode(), "no-break space"),
        ("[" * 5000, "past the limit"),
        ("a: &a [*a]", "past the limit"),
        (BOMB, "past the limit"),
        ("#" * 300_000, "larger than the limit"),
        ("title: café".encode("cp1252"), "save it as UTF-8"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_bad_yaml_is_refused(text, message):
    with pytest.raises(BadInput, match=message):
        yamlfile.parse(text, "file")


@given(
    st.sampled_from([*Spec.model_fields, "model.kernel", "search.space", "search.space.n_add"]),
    st.sampled_from(["~", "[]", "{}", "[[1]]", "{a: b}", "-1", "x", "[a, {b: ~}]"])
    | st.text(max_size=6),
)
def test_any_override_gives_a_spec_or_a_message(key, value):
    with contextlib.suppress(BadInput):
        assert isinstance(smoke_spec(f"{key}={value}"), Spec)
