"""Optuna's side of the search for one data condition."""

from collections.abc import Callable

import numpy as np
import optuna
from optuna.trial import TrialState

from study.plan.record import Params
from study.search.space import Space
from study.streams import stream

STARTUP_TRIALS, MIN_PEERS = 8, 4
INFORMED_DRAWS, RANDOM_DRAWS = 4, 300
STATES = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED, "failed": TrialState.FAIL}


class Proposer:
    def __init__(self, space: Space, condition: Params) -> None:
        self._space, self.condition = space, condition
        self._study = optuna.create_study(directions=["maximize"] * len(space.search.objectives))

    def propose(self, number: int, is_new: Callable[[Params], bool]) -> Params | None:
        """A valid point that has not been tried, or None if none can be found.

        The sampler is seeded by the trial's number, so a resumed search does not start over.
        """
        seed = int(stream(self._space.search.sampler_seed, "search", number).integers(2**31))
        self._study.sampler = optuna.samplers.TPESampler(n_startup_trials=STARTUP_TRIALS, seed=seed)
        blind = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed))
        for study in [self._study] * INFORMED_DRAWS + [blind] * RANDOM_DRAWS:
            params = self._space.draw(trial := study.ask(), self.condition)
            study.tell(
                trial, state=TrialState.FAIL
            )  # which samplers ignore; `begin` is what counts
            if is_new(params):
                return params
        return None

    def begin(self, params: Params) -> optuna.Trial:
        self._study.enqueue_trial({k: v for k, v in params.items() if k not in self.condition})
        self._space.draw(trial := self._study.ask(), self.condition)
        return trial

    def end(self, trial: optuna.Trial, state: str, scores: list[list[float]]) -> None:
        if state == "pruned" and len(scores[-1]) == 1:
            trial.report(scores[-1][0], len(scores))
        self._study.tell(trial, scores[-1] if state == "complete" else None, STATES[state])


def is_weak(scores: list[list[float]], peers: list[list[list[float]]]) -> bool:
    """Whether a trial is below its peers' median after as many iterations, on every objective.

    Scores are by iteration, then objective. One iteration is never enough: poor starts recover.
    """
    if len(scores) < 2 or sum(map(bool, peers)) < MIN_PEERS:
        return False
    rivals = [peer[: len(scores)][-1] for peer in peers if peer]
    return bool((np.array(scores[-1]) < np.median(rivals, axis=0)).all())
