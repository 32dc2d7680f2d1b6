"""The default rate follows the load, and its estimates stay unbiased."""

import math
import re
import statistics

import pytest

from harness.estimates import SIGMAS
from harness.pprof import Values
from harness.unharmed import assert_says


def highest_rate(profile):
    [rate] = [int(each.split()[-1]) for each in profile.comments if each.startswith("rate: auto")]
    return rate


def test_rate_is_automatic_by_default(start, tool, tmp_path):
    tracer = tool("-p", start("rounds").pid, "-o", "out", "--", "true", output=tmp_path / "out")
    assert "rate: auto, 1 to 1" in tracer.profile().comments


def test_slow_leak_gets_exact_figures(start, attach):
    target = start("loads")
    tracer = attach(target, rate="auto")
    target.work("drip 100")
    assert tracer.finish().by_leaf() == {"leak": Values(100, 10_000, 100, 10_000)}
    assert_says(tracer.stderr, "9.8 KiB (exact) in 100 blocks")
    assert "missed" not in tracer.stderr


def test_estimates_are_unbiased_while_the_load_swings(start, attach, breakpoints):
    """A single run's estimate has a large error, so the test checks the mean of 16 runs."""
    pairs, runs, ratios = 1_000_000 if breakpoints == "fast" else 1000, 16, []
    target = start("loads")
    for _ in range(runs):
        tracer = attach(target, rate="auto")
        for line in (f"tight {pairs}", "drip 10", f"tight {pairs}", "drip 2", f"tight {pairs}"):
            target.work(line)
        profile = tracer.finish()
        assert highest_rate(profile) > 100
        ratios.append(profile.at("short_lived").alloc_objects / (3 * pairs))
    error = statistics.stdev(ratios) / math.sqrt(runs)
    assert error < 0.08
    assert statistics.mean(ratios) == pytest.approx(1, abs=max(7 * error, 0.1))


@pytest.mark.only_fast
def test_rate_falls_back_to_every_call_after_a_burst(start, attach):
    target = start("loads")
    tracer = attach(target, rate="auto")
    target.work("tight 3000000")
    target.work("drip 150")
    target.work("release 100")
    profile = tracer.finish()
    [small] = [each for each in profile.samples if each.labels["bytes"] == 16]
    assert small.values["alloc_objects"] == 100
    taken = int(re.search(r"(\d+) taken", tracer.stderr)[1])
    assert taken < 3000 and highest_rate(profile) > 100_000


def test_live_samples_are_thinned_without_bias(start, attach):
    target = start("loads")
    tracer = attach(target, "-v", rate="auto")
    blocks = 0
    while "thinned the live samples" not in tracer.messages_so_far():  # Takes about 35 s.
        assert blocks < 10_000_000
        target.work("hoard 4000")
        blocks += 4000
    profile = tracer.finish()
    [thinned_to] = [int(each.split()[-1]) for each in profile.comments if "thinned" in each]
    rate = max(thinned_to, highest_rate(profile))
    expected = pytest.approx(100 * blocks, abs=SIGMAS * math.sqrt(100 * blocks * rate))
    assert profile.at("leak").inuse_space == expected
    assert profile.at("leak").alloc_space == expected
    taken, live = map(int, re.search(r"(\d+) taken, (\d+) live", tracer.stderr).groups())
    assert live <= 32768 < taken
