"""Sparse NMF, with a dictionary for each speaker or for each of their phonemes."""

from study.methods.method import Method
from study.separation.settings import Nmf
from study.stages.dictionary import dictionary
from study.stages.stage import Stage
from study.tasks.separation import Pairing, Separation
from study.tasks.task import Lacking


class Settings(Pairing):
    nmf: Nmf = Nmf()


def snmf_speaker(task: Separation, recipe: Settings, seed: int) -> Stage:
    parts = {
        (name,): dictionary(task.speech(name), recipe.nmf, None, seed)
        for name in task.speakers(recipe)
    }
    return task.separator("snmf_speaker", recipe, seed, parts, recipe.nmf)


def snmf_phoneme(task: Separation, recipe: Settings, seed: int) -> Stage:
    parts = {}
    for name in task.speakers(recipe):
        clips = task.clips(name, "train")
        if bare := next((clip for clip in clips if not clip.phones), None):
            raise Lacking(f"{bare.name} has no phones in a .phn file")
        parts[name,] = dictionary(task.speech(name), recipe.nmf, [c.phones for c in clips], seed)
    return task.separator("snmf_phoneme", recipe, seed, parts, recipe.nmf)


METHODS = [
    Method(snmf_speaker, "SNMF speaker", Separation, Settings),
    Method(snmf_phoneme, "SNMF phoneme", Separation, Settings),
]
