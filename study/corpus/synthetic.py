"""The built-in corpus: speech-like targets and three noise families, each clip made from a seed.

A clip's digest is its recipe, `kind/data_seed/group/take/seconds`, which `sounds.render` follows.
"""

import math

from study.corpus.clips import Clip, Corpus, CorpusSettings
from study.corpus.sentences import script
from study.streams import stream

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


def synthetic_speakers(settings: CorpusSettings, data_seed: int) -> Corpus:
    """Speakers to separate, by turns female and male. All read the same test sentences."""
    sexes = {f"{'FM'[i % 2]}{i // 2 + 1}": "FM"[i % 2] for i in range(settings.speakers)}
    speech: dict[str, list[Clip]] = {}
    for number, (part, most) in enumerate([("train", 12), ("dev", 2), ("test", 4)]):
        speech[part] = [
            Clip(
                f"{speaker}/{sentence}",
                speaker,
                UTTERANCE_S,
                f"reading/{data_seed}/{speaker}/{sentence}/{UTTERANCE_S}",
                sentence=str(sentence),
                phones=script(stream(data_seed, "sentence", sentence), UTTERANCE_S),
            )
            for place, speaker in enumerate(sexes)
            for take in range(min(most, getattr(settings, part)))
            for sentence in [take + 100 * number + (0 if part == "test" else 1000 * place)]
        ]
    return Corpus("synthetic", speech, {}, "", sexes)
