"""A child of the target never hits an unhandled breakpoint. offspring.c checks its status."""

import signal

import pytest

from harness.unharmed import ONE_ROUND, assert_detached
from harness.waiting import wait_until

OWN_MEMORY = ["fork", "clone", "clone_quiet", "posix_spawn"]
SHARED_MEMORY = ["clone_vm", "clone_vm_quiet"]


def start_child(target):
    target.send()
    target.expect("born")


@pytest.mark.parametrize("way", OWN_MEMORY)
def test_calls_of_a_child_do_not_count_as_its_parents(start, attach, way):
    target = start("offspring", way)
    tracer = attach(target)
    start_child(target)
    target.work()
    assert tracer.finish().by_leaf() == {"allocate_round": ONE_ROUND}


@pytest.mark.parametrize("way", [*OWN_MEMORY, *SHARED_MEMORY, "vfork"])
def test_children_run_and_their_parent_is_still_profiled(start, attach, way):
    target = start("offspring", way)
    code = target.code()
    tracer = attach(target)
    for _ in range(3):
        start_child(target)
        target.work()
    assert tracer.finish().at("allocate_round").alloc_objects == 3 * ONE_ROUND.alloc_objects
    assert_detached(target, code)


@pytest.mark.parametrize("way", [*OWN_MEMORY, *SHARED_MEMORY])
def test_child_outlives_the_run(start, attach, way):
    target = start("offspring", way)
    code = target.code()
    tracer = attach(target)
    start_child(target)
    tracer.finish()
    assert_detached(target, code)
    target.work()


@pytest.mark.parametrize("way", SHARED_MEMORY)
def test_child_that_shared_the_memory_before_the_attach_runs(start, attach, way):
    target = start("offspring", way)
    code = target.code()
    start_child(target)
    tracer = attach(target)
    target.work()
    tracer.finish()
    assert_detached(target, code)


def test_run_can_begin_while_the_target_waits_in_vfork(start, attach):
    target = start("offspring", "vfork")
    code = target.code()
    start_child(target)
    tracer = attach(target, wait=False)
    wait_until(lambda: target.tracer_pids() != {0}, "the target is traced")
    target.work()
    tracer.wait_until_armed()
    tracer.finish()
    assert_detached(target, code)


def test_run_can_end_while_the_target_waits_in_vfork(start, attach):
    target = start("offspring", "vfork")
    code = target.code()
    tracer = attach(target)
    start_child(target)
    tracer.signal(signal.SIGINT)
    target.work()
    tracer.profile()
    assert_detached(target, code)
