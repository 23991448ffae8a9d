"""The built-in corpus: speech-like targets and three noise families, each clip made from a seed.

A clip's digest is its recipe, `kind/data_seed/group/take/seconds`, which `sounds.render` follows.
"""

import math

from study.corpus.clips import Clip, Corpus, CorpusSettings
from study.corpus.sentences import script
from study.streams import stream

UTTERANCE_S, NOISE_CLIP_S = 4, 8


def synthetic_corpus(settings: CorpusSettings, data_seed: int, draw: int = 0) -> Corpus:
    """Every draw has the same speech, and noise recordings of its own."""

    def clip(kind: str, group: str, take: int, seconds: int) -> Clip:
        recipe = f"{kind}/{data_seed}/{group}/{take}/{seconds}"
        return Clip(f"{group}__{take}", group, seconds, recipe)

    def takes(family: str, pool: str, count: int, seconds: int, first: int = 0) -> list[Clip]:
        """One take of each of a pool's recordings."""
        prefix = f"{family}-{pool}-draw{draw}" if draw else f"{family}-{pool}"
        return [clip(family, f"{prefix}-{i}", first + i, seconds) for i in range(count)]

    speech = {}
    for part in ("train", "validation", "dev", "test"):
        count = getattr(settings, part)
        speakers = math.ceil(count**0.65)
        speech[part] = [
            clip("voice", f"voice-{part}-{i * speakers // count}", i, UTTERANCE_S)
            for i in range(count)
        ]
    recordings = max(4, round(1.5 * math.sqrt(settings.train)))
    held_out = max(2, recordings // 3)
    noise = {
        family: {"observed": takes(family, "observed", recordings, NOISE_CLIP_S)}
        for family in ("traffic", "machines", "events")
    }
    pool = "observed" if settings.shared_recordings else "added"
    for family in ("traffic", "machines"):
        noise[family]["added"] = takes(family, pool, recordings, NOISE_CLIP_S, first=recordings)
    for part in ("dev", "test"):
        noise["traffic"][part] = takes("traffic", part, held_out, NOISE_CLIP_S)
    # Of recordings that are kept apart, `test_seen` takes from both training parts alike.
    heard = {
        pool: takes("traffic", pool, recordings, UTTERANCE_S, 2 * recordings)
        for pool in ("observed", pool)
    }
    noise["traffic"]["test_seen"] = [
        take for clips in heard.values() for take in clips[: recordings // len(heard)]
    ]
    return Corpus("synthetic", speech, noise, test_noise="traffic")


def synthetic_speakers(settings: CorpusSettings, data_seed: int, draw: int = 0) -> Corpus:
    """Speakers to separate, by turns female and male. All read the same test sentences."""
    first = 1_000_000 * draw  # each draw has sentences of its own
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
            for sentence in [first + take + 100 * number + (0 if part == "test" else 1000 * place)]
        ]
    return Corpus("synthetic", speech, {}, "", sexes)
