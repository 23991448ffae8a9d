"""Every method: its name in tables, and the tasks it serves."""

from typing import NamedTuple

NOISE, SEPARATION = ("denoising",), ("separation",)


class Method(NamedTuple):
    label: str
    tasks: tuple[str, ...] = ("denoising", "dereverberation", "declipping")
    note: str = ""


# In the order of the tables.
METHODS = {
    "unprocessed": Method("Unprocessed", ()),
    "ctt": Method("CTT"),
    "noise2noise": Method("Noise2Noise", NOISE, "needs clean speech, to make a second noisy take"),
    "mixit": Method("MixIT", NOISE),
    "nytt": Method("NyTT"),
    "nytt_control": Method("Control", note="is NyTT at the later iterations' SNR_y"),
    "iter_nytt": Method("IterNyTT"),
    "remixit": Method("RemixIT", NOISE, "starts from the NyTT model"),
    "fast_iter_nytt": Method("Fast IterNyTT", NOISE),
    "wide_nytt": Method(
        "Wide NyTT",
        NOISE,
        "is NyTT with Fast IterNyTT's loss and later SNR_y",
    ),
    "wide_ctt": Method(
        "Wide CTT",
        NOISE,
        "is CTT with Fast IterNyTT's loss and later SNR_y",
    ),
    "few_clean": Method("Trained"),
    # The signals of one NyTT training pair, scored as if each were a method's output.
    "noisy_target": Method("x", note="is the noisy target"),
    "more_noisy": Method("y", note="is x degraded once more"),
    "output": Method("f(y)", note="is the NyTT model's output for y"),
    "snmf_speaker": Method("SNMF speaker", SEPARATION),
    "snmf_phoneme": Method("SNMF phoneme", SEPARATION),
    "dnn": Method("DNN", SEPARATION),
    "ideal_mask": Method("Ideal mask", SEPARATION, "sees both speakers"),
}
TRACED = ("noisy_target", "more_noisy", "output")
