"""Timed rounds: taking them in turns, repeating those that stalled, and stating their ratios."""

import math
import operator
import statistics
from collections.abc import Callable, Hashable, Mapping
from typing import Generic, NamedTuple, TypeVar

ROUND_MS = 100
WARM_UP_MS = 50
STALL_FACTOR = 3

Kind = TypeVar("Kind", bound=Hashable)


def few(repeats: int) -> int:
    """The repeats of a measurement whose turns take seconds."""
    return max(2, repeats // 3)


def verdict(is_met: bool) -> str:
    return "" if is_met else ", **over the limit**"


def summarize(ratios: list[float]) -> str:
    low, median, high = statistics.quantiles(ratios, n=4, method="inclusive")
    decimals = 2 if median < 10 else 0
    return f"×{median:,.{decimals}f} ±{(high - low) / 2:,.{decimals}f}"


class Ratios(NamedTuple):
    values: list[float]
    stalls: int  # The rounds behind them that stalled.

    def median(self) -> float:
        return statistics.median(self.values)

    def interval(self) -> tuple[float, float]:
        """Holds the true median with 95% confidence, whatever the distribution."""
        ordered = sorted(self.values)
        outside = max(0, round(len(ordered) / 2 - 0.98 * math.sqrt(len(ordered))) - 1)
        return ordered[outside], ordered[-1 - outside]

    def cell(self, limit: float = math.inf) -> str:
        stalls = f" ({self.stalls} stalled)" if self.stalls else ""
        return summarize(self.values) + stalls + verdict(self.median() <= limit)


class Turns(Generic[Kind]):
    """A turn is one round of each kind, such as plain and profiled, and gives the cost of each.

    A round has stalled if it cost over STALL_FACTOR times the median of its own kind, so a cost
    that most rounds pay is never a stall. Its whole turn is repeated, once: the second result
    stands, whatever it is."""

    def __init__(self, take_turn: Callable[[], Mapping[Kind, float]], repeats: int) -> None:
        self.turns: list[Mapping[Kind, float]] = [take_turn() for _ in range(repeats)]
        usual = {kind: statistics.median_low(self.costs(kind)) for kind in self.turns[0]}
        self.stalled: list[Kind] = []
        for index, turn in enumerate(self.turns):
            if stalled := [kind for kind in turn if turn[kind] > STALL_FACTOR * usual[kind]]:
                self.stalled += stalled
                self.turns[index] = take_turn()

    def costs(self, kind: Kind) -> list[float]:
        return [turn[kind] for turn in self.turns]

    def median(self, kind: Kind) -> float:
        return statistics.median(self.costs(kind))

    def derive(self, formula: Callable[..., float], *kinds: Kind) -> Ratios:
        """The formula gets the costs of those kinds, for one turn at a time."""
        values = [formula(*(turn[kind] for kind in kinds)) for turn in self.turns]
        return Ratios(values, sum(map(self.stalled.count, kinds)))

    def ratios(self, kind: Kind, baseline: Kind) -> Ratios:
        return self.derive(operator.truediv, kind, baseline)
