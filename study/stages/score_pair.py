"""Score one or both speakers of each mixture. Writes what `score` writes."""

from collections.abc import Iterator
from dataclasses import replace

from study.audio.bank import Row
from study.stages.context import Context
from study.stages.score import Item, Score
from study.stages.stage import Stage


class ScorePair(Score):
    sides: list[int]

    def items(self, context: Context) -> Iterator[Item]:
        """The second speaker gets what the first leaves. Unprocessed, both get the mixture."""
        mixtures, labels = context.signals(self.snr)
        separated = context.bank("estimates") if context.has("estimates") else None
        for item in context.counted(len(labels)):
            mixture = mixtures[item]
            parts = zip(mixtures.banks, mixtures.gains, strict=True)
            voices = [bank[item] * gains[item] for bank, gains in parts]
            estimates = [separated[item], mixture - separated[item]] if separated else [mixture] * 2
            for side in self.sides:
                snr_db = (labels[item]["snr_db"] or 0) * (1 - 2 * side) + 0.0
                about = mixtures.banks[side].rows[item] | Row(snr_db=snr_db)
                yield Item(about, voices[side], estimates[side], voices[1 - side])

    def hardness(self, item: Item) -> float:
        """The example is the first."""
        return 0


def score_pair(of_mixtures: Stage, estimates: Stage | None, sides: list[int]) -> Stage:
    """From the plan to score the mixtures as if they had one speaker."""
    fields = dict(of_mixtures.config)
    # An utterance comes again with each partner, and is always given every metric.
    config = ScorePair(**fields | {"on_repeats": fields["metrics"]}, sides=sides)
    inputs = of_mixtures.inputs | ({"estimates": estimates} if estimates else {})
    return replace(
        of_mixtures, config=config, inputs=inputs, label=(estimates or of_mixtures).label
    )
