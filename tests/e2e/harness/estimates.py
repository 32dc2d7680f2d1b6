"""The values that a sampled profile should have, with their statistical error."""

import math

import pytest

from harness.pprof import Values

SIGMAS = 5.5  # An unbiased estimate misses by more than this less than once in ten million.
ROUNDING = 1


def estimate(rounds, sizes, rate, value_of):
    """The sum of value_of(size) over `rounds` calls of each size, as a pytest.approx whose
    tolerance is the sampling error at this rate."""
    mean = variance = 0
    for size in sizes:
        probability = min(1, max(size, 1) / rate)
        mean += rounds * value_of(size)
        variance += rounds * value_of(size) ** 2 * (1 - probability) / probability
    return pytest.approx(mean, abs=SIGMAS * math.sqrt(variance) + ROUNDING)


def predicted(rounds, sizes, rate):
    """The Values of a call site that allocates `sizes` in each round, and frees the blocks of every
    second round."""
    return Values(
        alloc_objects=estimate(rounds, sizes, rate, value_of=lambda size: 1),
        alloc_space=estimate(rounds, sizes, rate, value_of=lambda size: size),
        inuse_objects=estimate(rounds // 2, sizes, rate, value_of=lambda size: 1),
        inuse_space=estimate(rounds // 2, sizes, rate, value_of=lambda size: size),
    )
