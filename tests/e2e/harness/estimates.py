"""What the sampling rule predicts."""

import math

import pytest

from harness.pprof import Values

SIGMAS = 5.5  # A true estimate is outside this once in some ten million times.
ROUNDING = 1


def estimate(rounds, sizes, rate, worth):
    """The sum of worth(size) over so many calls for each size, give or take the sampling error."""
    mean = variance = 0
    for size in sizes:
        chance = min(1, max(size, 1) / rate)
        mean += rounds * worth(size)
        variance += rounds * worth(size) ** 2 * (1 - chance) / chance
    return pytest.approx(mean, abs=SIGMAS * math.sqrt(variance) + ROUNDING)


def predicted(rounds, sizes, rate):
    """The values of a site that keeps the blocks of half its rounds."""
    return Values(
        alloc_objects=estimate(rounds, sizes, rate, worth=lambda size: 1),
        alloc_space=estimate(rounds, sizes, rate, worth=lambda size: size),
        inuse_objects=estimate(rounds // 2, sizes, rate, worth=lambda size: 1),
        inuse_space=estimate(rounds // 2, sizes, rate, worth=lambda size: size),
    )
