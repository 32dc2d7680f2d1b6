"""Targets with unusual signal, stack or memory set-ups work under fast breakpoints."""

import pytest

from harness import procfs
from harness.unharmed import assert_rounds, assert_unharmed

pytestmark = pytest.mark.only_fast

# The target and the gate together exceed the usual RLIMIT_MEMLOCK of 8 MiB.
locks_memory = pytest.mark.needs_root("lock more memory than RLIMIT_MEMLOCK allows")

QUIRKS = [
    "blocked_signals", "trap_handler", "small_stack", "coroutine", "cancellation", "errno",
    pytest.param("locked_memory", marks=locks_memory), "far_mappings",
]
UNUSED_LEVELS_KIB = 512 + 2048  # The second and third levels of the table in src/gate/layout.h.


@pytest.mark.parametrize("quirk", QUIRKS)
def test_target_works_and_is_counted_exactly(start, attach, quirk):
    target = start("quirks", quirk)
    target.work()
    code = target.code()
    tracer = attach(target)
    for _ in range(5):
        target.work()
    assert_rounds(tracer.finish(), 5)
    assert_unharmed(target, code)


@pytest.mark.only_fast
@pytest.mark.parametrize("options", [[], ["--hands-off"]], ids=str)
@pytest.mark.parametrize("rate", [1, "auto"])
def test_coroutine_outlives_the_stack_that_it_unwinds_into(start, attach, rate, options):
    target = start("orphaned_coroutine", flags=("-fno-omit-frame-pointer", "-U_FORTIFY_SOURCE"))
    code = target.code()
    tracer = attach(target, *options, rate=rate)
    target.work()
    calls = tracer.finish().at("allocate_in_coroutine").alloc_objects
    assert calls == 4000 if rate == 1 else calls > 0
    assert_unharmed(target, code)


@pytest.mark.not_in_guest("its threads starve the profiler for over 2 s")
def test_a_thousand_threads_are_counted_exactly(start, record):
    profile = record(start("quirks", "many_threads"))
    assert profile.at("churn").alloc_objects == 3 * 1000
    assert profile.at("churn").inuse_objects == 0


@locks_memory
def test_locked_memory_does_not_fill_the_gates_sparse_table(start, attach):
    """mlockall faults in every page of a mapping that lies within its file. So the memfd must end
    after the table's first level, though the mapping has room for three."""
    target = start("quirks", "locked_memory")
    attach(target)
    target.work()
    [line] = [line for line in procfs.mappings(target.pid) if "memfd:cmemprof-attach" in line]
    begin, end = (int(address, 16) for address in line.split()[0].split("-"))
    mapped, resident = (end - begin) // 1024, procfs.kibibytes(target.pid, "RssShmem")
    assert procfs.kibibytes(target.pid, "VmLck") >= mapped, "the mapping is not locked"
    assert mapped - resident >= UNUSED_LEVELS_KIB
    assert resident < 18 * 1024
