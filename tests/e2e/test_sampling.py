"""At coarser rates, estimates lie within the error that the sampling rule predicts."""

import pytest

from harness.estimates import predicted
from harness.pprof import Values
from harness.sources import SITES_OF_EVERY_CALL


@pytest.mark.parametrize("site", SITES_OF_EVERY_CALL)
def test_each_call_gets_one_fair_draw(start, record, site):
    """The tolerance is 11%. If a nested allocator entry sampled the call a second time, the
    estimate would rise by 75% or more."""
    profile = record(start("repeat"), f"8000 {site} 256", rate=1024)
    assert profile.by_leaf() == {site: predicted(8000, [256], 1024)}


@pytest.mark.parametrize(
    "rounds, size, rate",
    [(20_000, 16, 1024), (4000, 0, 4), (4000, 3000, 4096), (4000, 100_000, 512 * 1024)],
    ids=["small", "empty", "near_the_rate", "large"],
)
def test_estimates_are_unbiased_at_any_size(start, record, rounds, size, rate):
    profile = record(start("repeat"), f"{rounds} by_malloc {size}", rate=rate)
    assert profile.by_leaf() == {"by_malloc": predicted(rounds, [size], rate)}


@pytest.mark.parametrize("size", [4096, 1 << 20])
def test_blocks_as_large_as_the_rate_are_counted_exactly(start, record, size):
    profile = record(start("repeat"), f"200 by_malloc {size}", rate=4096)
    assert profile.by_leaf() == {"by_malloc": Values(200, 200 * size, 100, 100 * size)}


def test_sites_that_alternate_in_step_with_the_rate_are_both_estimated(start, record):
    """A sampler that took every 1024th byte would always pick the same one of the two sites."""
    profile = record(start("repeat"), "5000 by_malloc 128 by_calloc 896", rate=1024)
    assert profile.by_leaf() == {
        "by_malloc": predicted(5000, [128], 1024),
        "by_calloc": predicted(5000, [896], 1024),
    }


def test_one_site_of_alternating_sizes_is_estimated(start, record):
    profile = record(start("repeat"), "5000 by_malloc 64 by_malloc 8192", rate=1024)
    assert profile.by_leaf() == {"by_malloc": predicted(5000, [64, 8192], 1024)}


def test_weights_are_summed_before_they_are_rounded(start, record):
    """Each sample has a weight of 1.5 calls, so rounding each one would be off by a third."""
    profile = record(start("repeat"), "4000 by_malloc 2", rate=3)
    assert profile.by_leaf() == {"by_malloc": predicted(4000, [2], 3)}
