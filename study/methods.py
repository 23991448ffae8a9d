"""Every method: its name in tables, the tasks it serves, and the settings that it ignores."""

from typing import NamedTuple

from study.plan.tasks import TEST_SET

NOISE, SEPARATION = ("denoising",), ("separation",)
OBSERVED = {"n_obs", "snr_x", "rt60_obs"}
ONCE = {"iterations", "targets", "clean_share", "fast"}
NETWORK = {"model", "training", "gamma", "snr_y"}


class Method(NamedTuple):
    label: str
    ignores: set[str]  # its results leave these axes empty
    tasks: tuple[str, ...] = ("denoising", "dereverberation", "declipping")
    note: str = ""


# In the order of the tables.
METHODS = {
    "unprocessed": Method("Unprocessed", set(), ()),
    "ctt": Method("CTT", ONCE | OBSERVED | {"snr_y"}),
    "noise2noise": Method(
        "Noise2Noise", ONCE | {"snr_y"}, NOISE, "needs clean speech, to make a second noisy take"
    ),
    "mixit": Method("MixIT", ONCE | {"snr_y_later", "training.loss"}, NOISE),
    "nytt": Method("NyTT", ONCE | {"snr_y_later"}),
    "nytt_control": Method(
        "Control", ONCE | {"snr_y"}, note="is NyTT at the later iterations' SNR_y"
    ),
    "iter_nytt": Method("IterNyTT", ONCE - {"iterations"}),
    "remixit": Method("RemixIT", ONCE | {"snr_y_later"}, NOISE, "starts from the NyTT model"),
    "fast_iter_nytt": Method("Fast IterNyTT", ONCE - {"fast"} | {"snr_y_later"}, NOISE),
    "wide_nytt": Method(
        "Wide NyTT",
        ONCE - {"fast"} | {"snr_y", "snr_y_later"},
        NOISE,
        "is NyTT with Fast IterNyTT's loss and later SNR_y",
    ),
    "wide_ctt": Method(
        "Wide CTT",
        ONCE - {"fast"} | OBSERVED | {"snr_y", "snr_y_later"},
        NOISE,
        "is CTT with Fast IterNyTT's loss and later SNR_y",
    ),
    "few_clean": Method("Trained", {"iterations", "fast"}),
    # The signals of one NyTT training pair, scored as if each were a method's output.
    "noisy_target": Method("x", ONCE | {"snr_y_later"}, note="is the noisy target"),
    "more_noisy": Method("y", ONCE | {"snr_y_later"}, note="is x degraded once more"),
    "output": Method("f(y)", ONCE | {"snr_y_later"}, note="is the NyTT model's output for y"),
    "snmf_speaker": Method("SNMF speaker", NETWORK | {"nmf.phoneme_atoms"}, SEPARATION),
    "snmf_phoneme": Method("SNMF phoneme", NETWORK | {"nmf.atoms"}, SEPARATION),
    "dnn": Method("DNN", {"nmf"}, SEPARATION),
    "ideal_mask": Method("Ideal mask", NETWORK | {"nmf"}, SEPARATION, "sees both speakers"),
}
TRACED = ("noisy_target", "more_noisy", "output")


def bears_on(method: str, key: str, same_snr_y: bool = False) -> bool:
    """Whether the setting at a dotted key can change a method's results."""
    if method == "unprocessed":
        return key in TEST_SET
    ignored = METHODS[method].ignores - ({"snr_y"} if same_snr_y else set())
    return key not in ignored and key.split(".")[0] not in ignored
