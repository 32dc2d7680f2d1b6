"""The kernel's core file of a traced pid 1, which the host's settings may not allow."""

import resource
import signal
import struct

from harness import procfs
from harness.namespaces import unshare

SIGINFO_NOTE = struct.pack("<I8s", 0x53494749, b"CORE")
WILD_ADDRESS = 0x1234560  # As doomed.c has it.


def test_core_has_the_signal_and_the_address_of_the_fault(build, spawn, tool, tmp_path):
    outer = spawn(*unshare("--pid", "--fork", "--kill-child"), build("doomed"), "wild", "wait")
    outer.expect("ready")
    [pid] = procfs.children(outer.pid)
    resource.prlimit(outer.pid, resource.RLIMIT_CORE, (0, 0))
    resource.prlimit(pid, resource.RLIMIT_CORE, (resource.RLIM_INFINITY,) * 2)
    tool("-p", pid).wait_until_armed()
    outer.send()
    assert outer.wait() == -signal.SIGSEGV
    [core] = tmp_path.glob("core*")
    _, siginfo = core.read_bytes().split(SIGINFO_NOTE, 1)
    assert struct.unpack_from("<i12xQ", siginfo) == (signal.SIGSEGV, WILD_ADDRESS)
