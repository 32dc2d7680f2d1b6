"""Default options against their limits. The main table shows the same measurements."""

import functools
import statistics
from collections.abc import Callable, Iterator

import methods
from footprint import Figure
from rounds import ROUND_MS, WARM_UP_MS, Ratios, Turns
from workloads import REDIS, TIGHT, Target, Workload

TIGHT_AIM = 1.1
MOST_FOR_REDIS = 1.03
SHORT_ROUND_MS = 5
SHORT_ROUNDS = 40


def against_twin(target: Target, twin: Target) -> Turns[str]:
    """Short rounds of a profiled process, and of its plain twin."""

    def take_turn() -> dict[str, float]:
        # The automatic rate is by the second, so a process that often waited would be sampled more
        # densely than a busy one.
        target.cost(2 * SHORT_ROUND_MS)
        return {"plain": twin.cost(SHORT_ROUND_MS), "profiled": target.cost(SHORT_ROUND_MS)}

    with methods.profiling(target.pid):
        target.cost(WARM_UP_MS)
        return Turns(take_turn, SHORT_ROUNDS)


def typical(turns: Turns[str]) -> float:
    return turns.ratios("profiled", "plain").median()


def summed(turns: Turns[str]) -> float:
    """Unlike the median it has the costs that come only now and then, but such noise as well."""
    return sum(turns.costs("profiled")) / sum(turns.costs("plain"))


@functools.cache
def crossover(repeats: int) -> list[tuple[Turns[str], Turns[str]]]:
    """The speed of Redis drifts by more than our cost in the time of an attach. So twins are
    compared, and are profiled in turn, which cancels any difference between them."""
    with REDIS.start({}) as one, REDIS.start({}) as other:
        one.cost(ROUND_MS)
        other.cost(ROUND_MS)
        pairs = [(against_twin(one, other), against_twin(other, one)) for _ in range(repeats)]
    return pairs


def redis_ratios(ratio: Callable[[Turns[str]], float], repeats: int) -> Ratios:
    pairs = crossover(repeats)
    values = [statistics.geometric_mean(map(ratio, pair)) for pair in pairs]
    return Ratios(values, sum(len(turns.stalled) for pair in pairs for turns in pair))


@functools.cache
def ours(workload: Workload, repeats: int) -> Ratios:
    if workload == REDIS:
        return redis_ratios(typical, repeats)
    return methods.ours()(workload, repeats)


def precisely(ratios: Ratios) -> str:
    low, high = ratios.interval()
    return f"×{ratios.median():.3f}, {low:.3f} to {high:.3f}"


def measure(repeats: int) -> Iterator[Figure]:
    theirs = methods.jemalloc(TIGHT, repeats)
    yield "`tight` under jemalloc's sampler", theirs.cell()
    title = f"`tight` (limit: the row above, aiming for ×{TIGHT_AIM:.2f})"
    yield title, ours(TIGHT, repeats).cell(theirs.median())
    redis = ours(REDIS, repeats)
    yield f"`redis` (limit ×{MOST_FOR_REDIS})", redis.cell(MOST_FOR_REDIS)
    yield "that median, and its 95% interval", precisely(redis)
    yield "the same from the sums of the rounds", precisely(redis_ratios(summed, repeats))
