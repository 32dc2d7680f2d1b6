"""The early dump under cgroup v2. tests/e2e/test_early_dump.py has what any version can show."""

import json
import re
import signal
import subprocess

import pytest

from harness import cgroups, pprof
from harness.unharmed import assert_says
from harness.waiting import wait_until

pytestmark = pytest.mark.only_fast

MIB = 1 << 20
TARGET_KILLED = 4


def test_reclaimable_slab_does_not_use_up_the_dump(cleanup, build, spawn, attach, tmp_path):
    cgroup = cleanup.enter_context(cgroups.memory_cgroup(24))
    target = cgroup.start(spawn, build("loads"))
    tracer = attach(target, "--dump-above", "50%")
    target.work("malloc 1")
    subprocess.run([*cgroup.wrapper, build("failed_lookups"), tmp_path, "20000"], check=True)
    wait_until(lambda: cgroup.kernel_memory() > 12 * MIB, "the kernel's cache is counted")
    target.work("drip 15")
    assert "largest stacks" not in tracer.messages_so_far()

    target.work("malloc 13")
    tracer.wait_for_message("    leak (")
    assert re.search(r"of 24 MiB; the largest stacks so far:\n  13 MiB in", tracer.stderr)


def test_sibling_namespace_sees_the_limit_and_the_oom_kill(cleanup, build, spawn, attach, tmp_path):
    cgroup, beside = (cleanup.enter_context(cgroups.memory_cgroup(size)) for size in (24, None))
    target = spawn(*cgroup.container(remount=True), build("loads"))
    target.expect("ready")
    tracer = attach(target, "-o", "heap.json", wrapper=beside.container(remount=True))
    target.work("malloc 22")
    assert "of 24 MiB" in tracer.wait_for_message("cmemprof-attach: warning: its cgroup")
    target.send("malloc 10")
    assert tracer.wait() == TARGET_KILLED
    assert json.loads((tmp_path / "heap.json").read_text())["processes"][0]["ending"]["oom_kill"]


def test_oom_group_kills_the_profiler_too_and_the_early_dump_is_left(cleanup, build, launch):
    cgroup = cleanup.enter_context(cgroups.memory_cgroup(100))
    cgroup.write("memory.oom.group", 1)
    tracer = launch(build("loads"), options=["-r", "auto"], wrapper=cgroup.wrapper)
    assert tracer.lines.line() == "ready"
    leaked = 92 - cgroup.anonymous() // MIB
    tracer.send(f"malloc {leaked}")
    tracer.wait_for_message("Wrote")
    assert (tracer.lines.line(), cgroup.oom_kills()) == ("done", 0)

    tracer.send("malloc 20")
    assert tracer.wait() == -signal.SIGKILL
    assert_says(tracer.stderr, "of 100 MiB; the largest stacks so far", "    leak (")
    assert "Profiled" not in tracer.stderr
    assert pprof.read(tracer.output).at("leak").inuse_space >= leaked * MIB


def test_last_profile_is_not_risked_where_the_target_would_die_with_us(
    cleanup, build, spawn, attach
):
    cgroup = cleanup.enter_context(cgroups.memory_cgroup(100))
    cgroup.write("memory.oom.group", 1)
    target, neighbour = (cgroup.start(spawn, build(name)) for name in ("many_stacks", "loads"))
    tracer = attach(target, "--dump-above", "1G", "--type", "alloc_space", wrapper=cgroup.wrapper)
    target.work("8000 1")
    neighbour.work(f"malloc {(cgroup.limit - cgroup.anonymous()) // MIB - 16}")
    assert tracer.stop() == 1
    assert_says(tracer.stderr, "the largest stacks so far", "was not written", "memory.oom.group")
    assert (target.finish(), neighbour.finish(), cgroup.oom_kills()) == (0, 0, 0)
