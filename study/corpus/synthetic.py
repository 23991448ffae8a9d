"""The built-in corpus: speech-like targets and three noise families, each clip made from a seed.

A clip's digest is its recipe, `kind/data_seed/group/take/seconds`, which `sounds.render` follows.
"""

import math

from study.corpus.clips import Clip, Corpus, CorpusSettings

UTTERANCE_S, NOISE_CLIP_S = 4, 8


def synthetic_corpus(settings: CorpusSettings, data_seed: int) -> Corpus:
    def clips(kind: str, part: str, count: int, groups: int, seconds: int) -> list[Clip]:
        names = [(f"{kind}-{part}-{i * groups // count}", i) for i in range(count)]
        return [
            Clip(f"{group}__{take}", group, seconds, f"{kind}/{data_seed}/{group}/{take}/{seconds}")
            for group, take in names
        ]

    speech = {}
    for part in ("train", "validation", "dev", "test"):
        count = getattr(settings, part)
        speech[part] = clips("voice", part, count, math.ceil(count**0.65), UTTERANCE_S)
    recordings = max(4, round(1.5 * math.sqrt(settings.train)))
    held_out = max(2, recordings // 3)
    sizes = {"observed": recordings, "added": recordings, "dev": held_out, "test": held_out}
    roles = {"traffic": list(sizes), "machines": ["observed", "added"], "events": ["observed"]}
    noise = {
        family: {p: clips(family, p, sizes[p], sizes[p], NOISE_CLIP_S) for p in parts}
        for family, parts in roles.items()
    }
    return Corpus("synthetic", speech, noise, test_noise="traffic")
