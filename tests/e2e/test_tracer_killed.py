"""After SIGKILL of the tracer, the gate disarms itself and the target runs on."""

import signal
import struct

import pytest

from harness import cpu, procfs
from harness.unharmed import assert_rounds, assert_unharmed, changed_code

pytestmark = pytest.mark.only_fast

# The latter is the offset of its memfd's mapping, once the other two are made.
GATE_LOCAL_SIZE, GATE_SHARED_AT = {"x86_64": (0x11000, 0x2D000), "aarch64": (0x20000, 0x40000)}[
    cpu.NAME
]


def epochs(pid):
    """Reads each gate's epoch, which begins the mapping just below its memfd. 0 is disarmed."""
    found = []
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        for line in procfs.mappings(pid):
            if "memfd:cmemprof-attach" in line and int(line.split()[2], 16) == GATE_SHARED_AT:
                memory.seek(int(line.split("-")[0], 16) - GATE_LOCAL_SIZE)
                found += struct.unpack("I", memory.read(4))
    return found


def is_armed(target):
    [epoch] = epochs(target.pid)
    return epoch != 0


@pytest.mark.parametrize("next_kind", ["fast", "trap"])
def test_orphaned_gate_disarms_itself_and_the_next_run_removes_its_jumps(start, attach, next_kind):
    target = start("rounds")
    code = target.code()
    tracer = attach(target)
    assert is_armed(target)
    tracer.stop(signal.SIGKILL)
    target.work()
    assert not is_armed(target)
    assert changed_code(code, target.code())

    tracer = attach(target, "--breakpoints", next_kind)
    target.work()
    assert_rounds(tracer.finish(), 1)
    assert_unharmed(target, code)


def test_children_of_an_orphaned_target_run(start, attach):
    target = start("commotion")
    attach(target).stop(signal.SIGKILL)
    for _ in range(10):
        target.work()
    assert target.finish() == 0
