"""The guest is what the other tests take it for, and the profiler works in it."""

import os
from pathlib import Path

from harness.unharmed import assert_rounds, assert_unharmed


def test_guest_has_cgroup_v2_and_a_disk_but_no_network(scratch_disk):
    controllers = Path("/sys/fs/cgroup/cgroup.subtree_control").read_text().split()
    assert controllers == ["io", "memory", "pids"]
    assert scratch_disk.is_block_device()
    assert os.listdir("/sys/class/net") == ["lo"]


def test_counts_are_exact_and_the_target_is_unharmed(start, record):
    target = start("rounds")
    code = target.code()
    assert_rounds(record(target), 1)
    assert_unharmed(target, code)
