"""Default options against their limits. The main table shows the same measurements."""

import functools
from collections.abc import Iterator

import methods
from footprint import Figure
from rounds import Ratios
from workloads import REDIS, TIGHT, Workload

TIGHT_AIM = 1.1
MOST_FOR_REDIS = 1.03
REDIS_REPEATS_FACTOR = 4  # Its limit is close to the noise of one round.


@functools.cache
def ours(workload: Workload, repeats: int) -> Ratios:
    return methods.ours()(workload, repeats * (REDIS_REPEATS_FACTOR if workload == REDIS else 1))


def measure(repeats: int) -> Iterator[Figure]:
    theirs = methods.jemalloc(TIGHT, repeats)
    yield "`tight` under jemalloc's sampler", theirs.cell()
    title = f"`tight` (limit: the row above, aiming for ×{TIGHT_AIM:.2f})"
    yield title, ours(TIGHT, repeats).cell(theirs.median())
    redis = ours(REDIS, repeats)
    yield f"`redis` (limit ×{MOST_FOR_REDIS})", redis.cell(MOST_FOR_REDIS)
    low, high = redis.interval()
    yield "that median, and its 95% interval", f"×{redis.median():.3f}, {low:.3f} to {high:.3f}"
