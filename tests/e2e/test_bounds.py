"""With default options the truth lies within the stated bounds, and budgets are judged rightly.

`contrib/bench --row bounds` measures the same with many more runs.
"""

import collections
import json
import statistics
import subprocess

import pytest

TYPES = ["alloc_objects", "alloc_space", "inuse_objects", "inuse_space", "peak_space"]
EXCEEDED = 3

Run = collections.namedtuple("Run", "status stderr truth totals report")


@pytest.fixture
def program(build):
    """Static, so that no run spends its time on the debug information of the C library."""
    return build("accounted", "-static")


@pytest.fixture
def loads(program):
    return subprocess.check_output([program], text=True).split()


@pytest.fixture
def run(program, tool, tmp_path):
    """The truth and the totals are those of the process that does the work."""

    def profile(*arguments):
        tracer = tool("-o", "heap.json", *arguments)
        tracer.wait()
        return tracer, json.loads((tmp_path / "heap.json").read_text())

    # What the C library allocates before main() is not in the program's accounts.
    startup = profile("-r", 1, "--", program)[1]["totals"]

    def run(load, *options, seed=0):
        tracer, report = profile(*options, "--", program, load, seed)
        pid, *truth = map(int, tracer.stdout.splitlines()[0].split())
        if pid == report["processes"][0]["pid"]:
            truth = [own + startup[name]["value"] for name, own in zip(TYPES, truth)]
        [totals] = [each["totals"] for each in report["processes"] if each["pid"] == pid]
        return Run(tracer.status, tracer.stderr, dict(zip(TYPES, truth)), totals, report)

    return run


def test_bounds_hold_the_truth_and_those_of_counts_are_narrow(run, loads):
    """Bounds that hold in 95% of runs miss over 17 of 84 less than once in a million."""
    misses, widths = collections.Counter(), []
    for load in loads:
        for seed in range(6):
            result = run(load, seed=seed)
            for name in TYPES:
                amount = result.totals[name]
                value, low, high = amount["value"], amount["low"], amount["high"]
                assert low <= value <= high and amount["error"] == max(value - low, high - value)
                misses[name] += not low <= result.truth[name] <= high
            assert result.totals["peak_space"]["value"] >= result.totals["inuse_space"]["value"]
            widths.append(result.totals["alloc_objects"]["error"] / result.truth["alloc_objects"])
    assert len(widths) == 84 and max(misses.values()) <= 17, misses
    assert statistics.median(widths) < 0.5


@pytest.mark.parametrize("name", TYPES)
def test_twice_the_budget_fails_and_two_thirds_of_it_is_kept(run, loads, name):
    for load in loads[TYPES.index(name)::len(TYPES)]:
        truth = run(load).truth[name]
        over = run(load, "--fail-above", f"{name}={truth // 2}")
        assert over.status == EXCEEDED, over.stderr
        under = run(load, "--fail-above", f"{name}={truth * 3 // 2}")
        assert (under.status, under.report["budgets"][0]["verdict"]) == (0, "kept"), under.stderr


def test_churn_does_not_hide_an_earlier_leak_from_a_budget(run):
    result = run("leak_then_churn", "--fail-above", "inuse_space=10M")
    assert result.status == EXCEEDED and "is 100 MiB (exact), 90 MiB over" in result.stderr


def test_size_of_the_process_bounds_what_churn_could_have_leaked(run):
    result = run("leak_then_churn")
    assert result.report["quality"]["highest_rate"] >= 16 << 20
    for amount in (result.totals["inuse_space"], result.totals["peak_space"]):
        assert 100 << 20 <= amount["low"] < amount["high"] < 105 << 20
    assert result.totals["inuse_space"]["low"] == result.truth["inuse_space"]


def test_idle_parent_does_not_vouch_for_its_busy_worker(run):
    result = run("busy_worker", "--fail-above", "inuse_space=100K")
    parent, worker = result.report["processes"]
    [budget] = result.report["budgets"]
    assert (result.status, budget["pid"]) == (EXCEEDED, worker["pid"])
    assert budget["found"] == {"value": 819200, "error": 0, "low": 819200, "high": 819200}

    result = run("busy_worker", "-r", "1000000G", "--fail-above", "inuse_space=100K")
    assert (result.status, result.report["budgets"][0]["verdict"]) == (0, "undecided")

    result = run("busy_worker")
    parent, worker = result.report["processes"]
    assert parent["totals"]["alloc_space"]["error"] == 0
    assert f"in {worker['pid']} (accounted), made while it was busiest" in result.stderr


def test_turnover_does_not_raise_the_peak_over_its_budget(run):
    """The budget is 20% over the truth, which is six standard errors."""
    truth = run("cache").truth["peak_space"]
    result = run("cache", "--fail-above", f"peak_space={truth * 6 // 5}")
    assert result.status == 0
    assert result.totals["peak_space"]["value"] == pytest.approx(truth, rel=0.2)
