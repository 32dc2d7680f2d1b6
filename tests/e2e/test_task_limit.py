"""The profiler's threads leave a limit on tasks to the processes that share it."""

import signal
from types import SimpleNamespace

import pytest

from harness import cgroups, procfs
from harness.unharmed import assert_rounds
from test_tracer_killed import is_armed

pytestmark = pytest.mark.only_fast

LIMIT, WORKERS = 30, 20


@pytest.fixture
def limited(cleanup):
    return cleanup.enter_context(cgroups.task_limit(LIMIT))


@pytest.fixture
def crowd(limited, build, spawn):
    target = spawn(*limited, build("crowd"))
    target.expect("ready")
    return target


@pytest.mark.needs_root("create a pids cgroup")
def test_every_child_can_start_and_is_profiled(limited, crowd, attach):
    tracer = attach(crowd, "--follow-forks", wrapper=limited)
    counts = [WORKERS, 3, WORKERS, 0, 1]
    for count in counts:
        crowd.work(str(count))
    assert_rounds(tracer.finish(), sum(counts))
    assert "warning" not in tracer.stderr
    assert crowd.finish() == 0


@pytest.mark.needs_root("create a pids cgroup")
def test_gates_that_share_a_thread_all_learn_of_our_death(limited, crowd, attach):
    tracer = attach(crowd, "--follow-forks", wrapper=limited)
    for count in (WORKERS, 5):
        crowd.work(str(count))
    workers = [SimpleNamespace(pid=pid) for pid in procfs.children(crowd.pid)]
    assert [is_armed(worker) for worker in workers] == [True] * 5
    tracer.stop(signal.SIGKILL)
    crowd.work("5")
    assert [is_armed(worker) for worker in workers] == [False] * 5
    assert crowd.finish() == 0


@pytest.mark.needs_root("be exempt from RLIMIT_NPROC, which counts the user's other processes")
def test_threads_keep_to_a_share_of_the_users_limit(start, attach):
    target = start("crowd")
    tracer = attach(target, "--follow-forks", wrapper=["prlimit", "--nproc=100"])
    target.work(str(WORKERS))
    assert len(procfs.thread_statuses(tracer.pid)) < 10
    assert_rounds(tracer.finish(), WORKERS)
