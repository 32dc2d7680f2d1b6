"""At rate 1 a profile is exact."""

import re

import pytest

from harness.pprof import Values
from harness.sources import SITES_OF_EVERY_CALL


def mix_values(live=(), freed=()):
    """The sums of a site of known_mix.c that allocates these sizes in each round."""
    rounds = 4 * 25
    sizes = [*live, *freed]
    return Values(*(rounds * each for each in (len(sizes), sum(sizes), len(live), sum(live))))


def test_known_mix_of_calls_in_four_threads_is_counted_exactly(start, record):
    target = start("known_mix")
    assert record(target).by_leaf() == {
        **{site: mix_values(live=[96], freed=[160]) for site in SITES_OF_EVERY_CALL},
        "empty": mix_values(live=[0]),
        "before_growing": mix_values(freed=[10]),
        "grown": mix_values(live=[5000]),
        "before_shrinking": mix_values(freed=[900]),
        "shrunk": mix_values(live=[30]),
        "before_array": mix_values(freed=[20]),
        "array_grown": mix_values(live=[700]),
        "before_zero": mix_values(freed=[40]),
        "survivor": mix_values(live=[50]),
        "freed_after_failure": mix_values(freed=[60]),
        "older_resized": mix_values(live=[300]),
        "freed_by_neighbour": mix_values(freed=[70]),
    }
    assert target.finish() == 0


def test_threads_born_after_the_attach_are_counted(start, attach):
    target = start("late_threads")
    tracer = attach(target)
    for _ in range(10):
        target.work()
    profile = tracer.finish()
    assert profile.at("child") == Values(10, 1000, 10, 1000)
    assert profile.at("grandchild") == Values(10, 2000, 10, 2000)


def test_calls_before_the_attach_are_not_counted(start, record):
    target = start("repeat")
    target.work("10 by_calloc 100")
    record(target, "10 by_valloc 100")
    assert record(target, "2 by_malloc 100").by_leaf() == {"by_malloc": Values(2, 200, 1, 100)}


@pytest.mark.parametrize("size, label", [(1, 1), (64, 64), (65, 128), (1_000_000, 1 << 20)])
def test_bytes_label_is_the_request_rounded_up_to_a_power_of_two(start, record, size, label):
    [sample] = record(start("repeat"), f"1 by_malloc {size}").samples
    assert sample.labels == {"bytes": label, "thread": "repeat"}
    assert sample.values["alloc_space"] == size


@pytest.mark.only_fast
def test_late_stack_with_live_bytes_finds_room_in_a_full_table(start, attach):
    target = start("many_stacks")
    tracer = attach(target, "-o", "heap.folded")
    target.work("103000 1")
    target.work("leak")
    assert tracer.stop() == 0
    [line] = tracer.output.with_name("heap.folded").read_text().splitlines()
    assert line.endswith(f"main;late_leak {200 << 16}")
    assert re.search(r"12.5 MiB exact .* 0 B incomplete +late_leak", tracer.stderr)
