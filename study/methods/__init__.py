"""Methods: how a model is got from a task's signals. One file each, with its own settings."""

from study.methods import (
    ctt,
    dnn,
    fast_iter_nytt,
    few_clean,
    ideal_mask,
    iter_nytt,
    mixit,
    noise2noise,
    nytt,
    pretrained,
    remixed2remixed,
    remixit,
    snmf,
    traces,
)
from study.methods.method import Method

# In the order of the tables.
FILES = (
    pretrained,
    ctt,
    noise2noise,
    mixit,
    nytt,
    iter_nytt,
    remixit,
    remixed2remixed,
    fast_iter_nytt,
    few_clean,
    traces,
    snmf,
    dnn,
    ideal_mask,
)
METHODS: dict[str, Method] = {method.name: method for file in FILES for method in file.METHODS}


def label_of(name: str) -> str:
    return METHODS[name].label if name in METHODS else name.replace("unprocessed", "Unprocessed")
