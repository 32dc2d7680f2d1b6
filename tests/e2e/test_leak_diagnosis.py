"""The summary tells a leak from work in flight, and says what the run could not see."""

import re

import pytest

from harness.unharmed import assert_says


def top_site(profile):
    return max(profile.by_leaf().items(), key=lambda site: site[1].inuse_space)[0]


@pytest.mark.parametrize(
    "options, top", [((), "short_lived"), (("--older-than", "300ms"), "leak")], ids=["all", "old"]
)
def test_older_than_puts_the_leak_above_larger_buffers(start, attach, options, top):
    target = start("loads")
    tracer = attach(target, *options, rate="auto")
    target.send("serve 800")
    profile = tracer.profile()
    assert top_site(profile) == top
    assert bool(re.search(r"younger +[\d.]+ MiB more is live", tracer.stderr)) == bool(options)
    assert profile.at("short_lived").alloc_space > 10 * profile.at("leak").alloc_space


def test_older_than_must_be_shorter_than_the_run(start, attach):
    target = start("loads")
    tracer = attach(target, "--older-than", "10s", "-d", "5s", wait=False)
    assert tracer.wait() == 2
    assert_says(tracer.stderr, "older than 10s", "--duration")

    tracer = attach(target, "--older-than", "1h")
    target.work("drip 2")
    assert tracer.finish().total() == (2, 200, 0, 0)
    assert_says(tracer.stderr, "shorter than --older-than")


@pytest.mark.parametrize("ends", ["the run", "the target"])
@pytest.mark.parametrize(
    "load, figure, cause",
    [
        ("map", "anonymous", "mostly in new mappings"),
        ("share", "shared", "mostly in new mappings"),
        ("touch", "anonymous", "older blocks"),
    ],
)
def test_growth_that_is_not_allocation_is_named(start, attach, load, figure, cause, ends):
    target = start("loads")
    tracer = attach(target, rate="auto")
    target.work(f"{load} 32")
    if ends == "the target":
        target.finish()
    profile = tracer.profile() if ends == "the target" else tracer.finish()
    grown = float(re.search(rf"{figure} \+([\d.]+) MiB", tracer.stderr)[1])
    assert grown == pytest.approx(32, abs=2.5)
    assert_says(tracer.stderr, "live blocks +0 B", cause)
    assert any(cause in comment for comment in profile.comments)


def test_growth_by_allocation_is_not_blamed_on_anything_else(start, attach):
    target = start("loads")
    tracer = attach(target, rate="auto")
    target.work("malloc 32")
    tracer.finish()
    assert_says(tracer.stderr, "live blocks +32 MiB", "threads +0", "mostly in live blocks")


@pytest.mark.only_fast
@pytest.mark.parametrize("options", [(), ("--no-walk",)], ids=["walked", "sampled"])
def test_overhead_of_tiny_blocks_is_not_blamed_on_anything_else(start, attach, options):
    target = start("loads")
    tracer = attach(target, *options, rate=512)
    target.work("crumbs 500000")
    tracer.finish()
    assert re.search(r"anonymous \+1\d", tracer.stderr) and "mostly in live" in tracer.stderr
    assert "allocator keeps" not in tracer.stderr


@pytest.mark.only_fast
def test_growth_within_the_blind_spot_is_not_called_something_else(start, attach):
    target = start("loads")
    tracer = attach(target, "--no-walk", rate="1000G")
    target.work("crumbs 500000")
    tracer.finish()
    assert_says(tracer.stderr, "too coarse to tell", "0 B (0 B to 3.7 TiB)")


@pytest.mark.only_fast
def test_idle_time_does_not_vouch_for_a_burst(start, attach):
    target = start("loads")
    tracer = attach(target, rate="auto")
    target.work("tight 100000")
    target.work("drip 25")
    tracer.finish()
    assert_says(tracer.stderr, "could have missed a leak of under", "while it was busiest")
    assert "would have shown" not in tracer.stderr


def test_our_own_memory_does_not_count_as_the_targets(start, attach):
    target = start("loads")
    tracer = attach(target)
    target.work("tight 10000")
    tracer.finish()
    assert "shared +0 B" in tracer.stderr


def test_sampled_run_gives_errors_and_the_leak_that_it_could_miss(start, attach):
    target = start("loads")
    tracer = attach(target, rate="4K")
    target.work("tight 10000")
    tracer.finish()
    assert re.search(r"allocated +[\d.]+ .iB \(\+/- [\d.]+ KiB\)", tracer.stderr)
    assert re.search(r"\+/- [\d.]+ KiB +short_lived", tracer.stderr)
    assert_says(tracer.stderr, "one for each 4 KiB", "a leak of under 12 KiB", "run for 12s")
