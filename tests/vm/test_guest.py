"""The guest is what the other tests take it for."""

import os
from pathlib import Path


def test_guest_has_cgroup_v2_and_a_disk_but_no_network(scratch_disk):
    controllers = Path("/sys/fs/cgroup/cgroup.subtree_control").read_text().split()
    assert controllers == ["io", "memory", "pids"]
    assert scratch_disk.is_block_device()
    assert os.listdir("/sys/class/net") == ["lo"]
