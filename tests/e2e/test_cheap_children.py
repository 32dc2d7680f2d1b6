"""A child makes use of what is known of its parent and of its files, and is profiled as well."""

import math

import pytest

from harness import procfs
from harness.estimates import SIGMAS
from harness.unharmed import ONE_ROUND, assert_detached
from harness.waiting import wait_until
from test_process_trees import by_process
from test_tracer_killed import epochs

pytestmark = pytest.mark.only_fast


def test_forked_child_keeps_its_parents_jumps(start, attach):
    target = start("prefork")
    tracer = attach(target, "--follow-forks", "-vv")
    target.work()
    rounds = by_process(tracer.finish(), "allocate_round")
    assert list(rounds.values()) == 4 * [ONE_ROUND]
    assert tracer.stderr.count("hooked malloc at") == 3, "the last worker was hooked anew"


def test_child_that_is_forked_within_the_gate_gets_another(start, attach):
    """The signal may also interrupt a thunk, which is no obstacle to reusing the gate."""
    target = start("parked_handler", "fork")
    code = target.code()
    tracer = attach(target, "--follow-forks")
    gates = []
    while 2 not in gates:
        assert len(gates) < 50
        target.send()
        target.expect("parked")
        [child] = procfs.children(target.pid)
        wait_until(lambda: any(epochs(child)), "the child is armed")
        gates.append(len(epochs(child)))
        target.work()
    rounds = by_process(tracer.finish(), "allocate_round")
    assert list(rounds.values()) == len(gates) * [ONE_ROUND]
    assert_detached(target, code)


def test_estimates_of_a_program_that_is_run_again_and_again_are_unbiased(build, launch):
    """Each run's estimate has an error of up to 25%, whichever rate it starts at."""
    runs, pairs = 60, 2000
    script = f"for _ in $(seq {runs}); do echo tight {pairs} | {build('loads')}; done >/dev/null"
    profile = launch("sh", "-c", script, options=["-r", "auto"]).profile()
    assert profile.at("short_lived").alloc_objects == pytest.approx(
        runs * pairs, rel=SIGMAS * 0.25 / math.sqrt(runs)
    )
