"""The tracer's memory grows with distinct stacks and live samples, and by a bounded history."""

import os

from harness import procfs

BITS = {"zero": "0", "one": "1"}
# AddressSanitizer would otherwise hold on to freed blocks and to the frames of finished calls.
REUSE_MEMORY = "quarantine_size_mb=0:thread_local_quarantine_size_kb=0"
REUSE_FRAMES = "detect_stack_use_after_return=0"


def number_in_stack(sample):
    """Decodes the number that many_stacks.c encodes in frames of zero() and one()."""
    return int("".join(BITS.get(function, "") for function in sample.functions), 2)


def test_twenty_thousand_distinct_stacks_all_appear(start, record):
    profile = record(start("many_stacks"), "20000 1")
    assert sorted(map(number_in_stack, profile.samples)) == list(range(20_000))
    assert {sample.values["alloc_objects"] for sample in profile.samples} == {1}


def test_further_calls_take_no_more_memory(start, attach):
    options = ":".join([os.environ.get("ASAN_OPTIONS", ""), REUSE_MEMORY, REUSE_FRAMES])
    target = start("many_stacks")
    tracer = attach(target, env=os.environ | {"ASAN_OPTIONS": options})

    target.work("100 90")  # More frees than the profiler remembers, besides those in the ring.
    before = procfs.kibibytes(tracer.pid, "RssAnon")
    target.work("100 360")
    growth = procfs.kibibytes(tracer.pid, "RssAnon") - before

    assert tracer.finish().total().alloc_objects == 45_000
    assert growth < 100  # Under three bytes for each further call.
