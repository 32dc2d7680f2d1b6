"""--dump-above names the leak before the OOM kill.

tests/vm/test_cgroup_v2.py has what only cgroup v2 can show.
"""

import json
import re
import signal
import subprocess

import pytest

from harness import cgroups, pprof
from harness.faults import with_preload
from harness.programs import REPOSITORY
from harness.unharmed import assert_says
from harness.waiting import wait_until

pytestmark = [pytest.mark.only_fast, pytest.mark.needs_root("create a memory cgroup")]

MIB = 1 << 20
TARGET_KILLED = 4
DUMP = "cmemprof-attach: warning: its "
LIMIT = 100


@pytest.fixture
def cgroup(cleanup):
    return cleanup.enter_context(cgroups.memory_cgroup(LIMIT))


def dumps_in(tracer):
    return [float(size) for size in re.findall(r"(?:used|reached) ([\d.]+) MiB", tracer.stderr)]


def test_dump_comes_again_as_memory_climbs_and_not_while_it_stays(cgroup, build, spawn, attach):
    target = cgroup.start(spawn, build("loads"))
    tracer = attach(target, "--dump-above", "20%", rate="auto")
    for percent in (22, 37, 60):  # Each passes one threshold, wherever the last was noticed.
        cgroup.leak_up_to(target, percent)
        tracer.wait_for_message("Wrote")
        leaked = pprof.read(tracer.output).at("leak").inuse_space
        assert leaked == pytest.approx(cgroup.limit * percent / 100, abs=3 * MIB)
        target.work("drip 10")
    tracer.finish()
    assert len(dumps_in(tracer)) == 3


def test_rss_dump_comes_again_at_half_as_much_more(start, attach):
    target = start("loads")
    tracer = attach(target, "--dump-above", "20M")
    for mebibytes in (21, 14):
        target.work(f"malloc {mebibytes}")
        tracer.wait_for_message("Wrote")
    tracer.finish()
    first, second = dumps_in(tracer)
    assert second >= 1.49 * first


def test_kernels_cache_of_names_does_not_use_up_the_dump(cgroup, build, spawn, attach):
    target = cgroup.start(spawn, build("loads"))
    tracer = attach(target)
    target.work("malloc 1")
    lookups = [*cgroup.wrapper, build("failed_lookups"), REPOSITORY, "3000"]

    def fill_some_more():
        subprocess.run(lookups, check=True)
        return cgroup.kernel_memory() > 0.91 * cgroup.limit

    wait_until(fill_some_more, "the kernel's cache is over the threshold")
    target.work("drip 15")
    assert "largest stacks" not in tracer.messages_so_far()

    cgroup.leak_up_to(target, 93)
    tracer.wait_for_message("    leak (")
    assert float(re.search(r"([\d.]+) MiB in \d+", tracer.stderr)[1]) > 0.85 * LIMIT


@pytest.mark.parametrize("remount", [True, False], ids=["own mounts", "host's mount"])
def test_sibling_cgroup_namespace_sees_the_limit_and_the_oom_kill(
    cleanup, cgroup, build, spawn, attach, tmp_path, remount
):
    beside = cleanup.enter_context(cgroups.memory_cgroup(1000))
    target = spawn(*cgroup.container(remount), build("doomed"), "oom", "wait")
    target.expect("ready")
    tracer = attach(target, "-o", "heap.json", wrapper=beside.container(remount))
    target.send()
    assert tracer.wait() == TARGET_KILLED
    assert_says(tracer.stderr, f"of {LIMIT} MiB; the largest stacks", "    leak (")
    assert json.loads((tmp_path / "heap.json").read_text())["processes"][0]["ending"]["oom_kill"]


def test_missing_limit_is_told_and_a_later_one_is_watched(cleanup, build, spawn, attach):
    """The namespace hides any limit that the tests themselves run under."""
    cgroup = cleanup.enter_context(cgroups.memory_cgroup(None))
    target = cgroup.start(spawn, build("loads"))
    tracer = attach(target, wrapper=cgroup.container(remount=True))
    said = tracer.wait_for_message("cmemprof-attach: the target's")
    assert_says(said, "no memory limit", "--dump-above")
    cgroup.set_limit(LIMIT)
    tracer.wait_for_message(
        f"cmemprof-attach: the target's cgroup now has a memory limit to watch: {LIMIT}"
    )
    cgroup.leak_up_to(target, 91)
    tracer.wait_for_message(DUMP + "cgroup has used")


def test_percentage_of_no_limit_gets_a_warning(cleanup, build, spawn, attach):
    cgroup = cleanup.enter_context(cgroups.memory_cgroup(None))
    target = cgroup.start(spawn, build("loads"))
    tracer = attach(target, "--dump-above", "80%", wrapper=cgroup.container(True))
    said = tracer.wait_for_message("cmemprof-attach: warning: the target's")
    assert_says(said, "no memory limit", "the machine's memory")


def test_cgroup_that_is_not_mounted_is_told(launch):
    hidden = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs - /sys/fs/cgroup && exec "$@"', "-"]
    tracer = launch("cat", wrapper=hidden)
    said = tracer.wait_for_message("cmemprof-attach: the target's")
    assert_says(said, "not mounted", "no limit to watch")


def test_dump_does_not_wait_for_a_slow_write(build, start, attach):
    target = start("loads")
    slow = with_preload(build("slow_gzip", "-shared", "-fPIC"), {})
    tracer = attach(target, "--dump-above", "20M", **slow)
    tracer.signal(signal.SIGUSR1)
    tracer.wait_for_message("slow_gzip")
    target.work("malloc 30")
    assert tracer.wait_for_message(("Wrote", DUMP)).startswith(DUMP)
