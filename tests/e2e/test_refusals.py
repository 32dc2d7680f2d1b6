"""A refusal names its cause and a remedy, and the target is not touched."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from harness import pprof, procfs
from harness.cpu import SYSCALLS
from harness.namespaces import unshare
from harness.target import LIBC
from harness.tracer import ARMED, BINARY
from harness.unharmed import assert_rounds, assert_says, assert_unharmed, untouched
from harness.waiting import TIMEOUT, wait_until

FAILED, USAGE, FAILED_WITH_COMMAND = 1, 2, 125
NOBODY = 65534
PR_CAPBSET_DROP, CAP_SYS_PTRACE = 24, 19
KTHREADD = 2
# LeakSanitizer traces its own process when that exits.
WITHOUT_LEAK_CHECK = os.environ | {"ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":detect_leaks=0"}


def assert_refusal(status, message, *words, expected_status=FAILED):
    assert status == expected_status, message
    assert re.fullmatch(r"cmemprof-attach: .+\n(  \S.*\n)+", message), "no cause, then remedy"
    assert ARMED not in message
    assert_says(message, *words)


def assert_refused(tracer, *words, **expected):
    assert_refusal(tracer.wait(), tracer.stderr, *words, **expected)
    assert tracer.stdout == b""


def as_nobody(binary):
    """That user may be unable to search the binary's directories, so it runs a descriptor."""
    program = dict(executable=f"/proc/self/fd/{binary.fileno()}", pass_fds=[binary.fileno()])
    return dict(user=NOBODY, group=NOBODY, extra_groups=[], cwd="/", **program)


def drop_ptrace_capability():
    LIBC.prctl(PR_CAPBSET_DROP, CAP_SYS_PTRACE, 0, 0, 0)


def test_missing_process_is_refused_and_leaves_no_file(tool, tmp_path):
    never_a_pid = int(Path("/proc/sys/kernel/pid_max").read_text())
    assert_refused(tool("-p", never_a_pid), never_a_pid, "no such process")
    assert list(tmp_path.iterdir()) == []


def test_zombie_is_refused(start, tool):
    target = start("rounds")
    target.process.stdin.close()
    wait_until(lambda: target.states() == {"Z"}, "the target is a zombie")
    assert_refused(tool("-p", target.pid), target.pid, "zombie")
    assert target.wait() == 0


# A pid namespace hides kernel threads. There, only the unit tests cover this, with a fake /proc.
if Path(f"/proc/{KTHREADD}").exists() and procfs.status(KTHREADD)["Name"] == "kthreadd":

    def test_kernel_thread_is_refused(tool):
        assert_refused(tool("-p", KTHREADD), "kthreadd", "kernel thread")


def test_32_bit_process_is_refused(program_of_32_bits, spawn, tool):
    target = spawn(program_of_32_bits)
    target.expect("ready")
    with untouched(target):
        assert_refused(tool("-p", target.pid), "32-bit")


def test_own_pid_is_refused(tmp_path):
    command = ["sh", "-c", 'exec "$0" -p $$', BINARY]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=TIMEOUT)
    assert_refusal(result.returncode, result.stderr, "itself")


def test_traced_process_is_refused_with_the_name_of_its_tracer(start, attach):
    target = start("rounds")
    first = attach(target)
    name = procfs.status(first.pid)["Name"]
    assert_refused(attach(target, wait=False), "already traced", f"{first.pid} ({name})")
    target.work()
    assert_rounds(first.finish(), 1)


@pytest.mark.needs_root("start a process as another user")
def test_process_of_another_user_is_refused(start, tool):
    assert os.geteuid() == 0, "only root can start a process as another user"
    target = start("rounds")
    with untouched(target), open(BINARY, "rb") as binary:
        tracer = tool("-p", target.pid, "-o", "-", **as_nobody(binary))
        assert_refused(tracer, "another user", "sudo")
        assert "yama" not in tracer.stderr.lower()


@pytest.mark.needs_root("drop a capability")
def test_missing_capability_is_named(start, tool):
    assert os.geteuid() == 0, "only root has a capability to drop"
    target = start("rounds")
    with untouched(target):
        tracer = tool("-p", target.pid, preexec_fn=drop_ptrace_capability)
        assert_refused(tracer, "CAP_SYS_PTRACE")
        assert not re.search("yama|another user", tracer.stderr.lower())


@pytest.mark.needs_root("start a process as another user")
def test_process_that_is_not_dumpable_is_refused(start, tool):
    target = start("drops_to_nobody")
    with untouched(target), open(BINARY, "rb") as binary:
        assert_refused(tool("-p", target.pid, "-o", "-", **as_nobody(binary)), "not dumpable")


def test_capabilities_in_a_user_namespace_do_not_reach_outside(start, tool):
    target = start("rounds")
    with untouched(target):
        tracer = tool("-p", target.pid, wrapper=["unshare", "--map-root-user"])
        assert_refused(tracer, "outside our user namespace")


def assert_launch_refused(tool, wrapper, *words):
    """The command would write to stdout if it ran."""
    arguments = ["--fail-above", "inuse_space=1K", "--", "echo", "ran"]
    tracer = tool(*arguments, wrapper=wrapper, env=WITHOUT_LEAK_CHECK)
    assert_refused(tracer, "cannot profile echo", *words, expected_status=FAILED_WITH_COMMAND)


@pytest.mark.parametrize("action", ["errno", "kill"])
def test_own_seccomp_filter_that_forbids_ptrace_is_named(build, start, tool, action):
    sandbox = [build("sandbox"), f"{action}:{SYSCALLS['ptrace']}", "--"]
    cause = "own seccomp filter forbids ptrace"
    assert_launch_refused(tool, sandbox, cause)
    target = start("rounds")
    with untouched(target):
        for options in ([], ["--dry-run"]):
            tracer = tool("-p", target.pid, *options, wrapper=sandbox, env=WITHOUT_LEAK_CHECK)
            assert_refused(tracer, cause)


def test_launch_under_strace_names_it(tool):
    strace = ["strace", "-f", "-o", "/dev/null"]
    assert_launch_refused(tool, strace, "already traced by", "(strace)", "without -f")


def test_tracer_outside_the_pid_namespace_is_only_suspected(tool):
    wrapper = ["strace", "-f", "-o", "/dev/null", *unshare("--pid", "--fork", "--mount-proc")]
    assert_launch_refused(tool, wrapper, "although we have permission", "may be traced")


def test_procfs_of_another_pid_namespace_is_refused(tool):
    """There, the command's pid is that of an unrelated process."""
    assert_launch_refused(tool, unshare("--pid", "--fork"), "/proc belongs to another pid")


@pytest.mark.needs_root("start a gVisor sandbox")
def test_gvisor_is_named(tool, tmp_path):
    gvisor = ["runsc", f"--root={tmp_path}", "--network=none", "--ignore-cgroups", "do"]
    assert_launch_refused(tool, gvisor, "gVisor", "waitid")
    tracer = tool("-p", 1, "--dry-run", wrapper=gvisor, env=WITHOUT_LEAK_CHECK)
    assert_refused(tracer, "gVisor")


@pytest.mark.only_on("aarch64")
def test_kernel_that_cannot_restart_calls_is_refused_unless_nothing_stops(start, tool):
    old_kernel = ["setarch", "--uname-2.6"]
    assert_launch_refused(tool, old_kernel, "Linux 5.3 or later")
    target = start("rounds")
    with untouched(target):
        for command in [], ["stacks"], ["inspect", "--leaks"]:
            assert_refused(tool(*command, "-p", target.pid, wrapper=old_kernel), "Linux 5.3")
        assert tool("inspect", "-p", target.pid, wrapper=old_kernel).wait() == 0


def test_process_without_a_known_allocator_is_refused(start, attach):
    target = start("rounds", flags=("-static", "-s"))
    with untouched(target):
        tracer = attach(target, wait=False)
        assert_refused(tracer, "no allocator found", "stripped")
    assert not tracer.output.exists()


@pytest.mark.parametrize("output", ["missing/heap.pb.gz", "directory", "file/heap.pb.gz"])
def test_output_that_cannot_be_written_is_refused(start, tool, tmp_path, output):
    (tmp_path / "directory").mkdir()
    (tmp_path / "file").touch()
    target = start("rounds")
    with untouched(target):
        assert_refused(tool("-p", target.pid, "-o", output), "cannot write", output)


@pytest.mark.parametrize(
    "option, value",
    [
        *(("--rate", size) for size in ["0", "-1", "12Q", "K", "99999999999999999999"]),
        *(("--duration", duration) for duration in ["-1s", "5x", "soon", "1s1"]),
        ("--breakpoints", "gentle"),
    ],
)
def test_malformed_value_is_wrong_usage(start, tool, option, value):
    target = start("rounds")
    with untouched(target):
        assert_refused(tool("-p", target.pid, option, value), option, expected_status=USAGE)


@pytest.mark.parametrize("form", ["-{pid}", "{pid}.5", "{wrapped}", "0", ""])
def test_malformed_pid_is_wrong_usage(start, tool, form):
    target = start("rounds")
    value = form.format(pid=target.pid, wrapped=target.pid + 2**32)
    with untouched(target):
        assert_refused(tool("-p", value), value, expected_status=USAGE)


def test_profile_is_saved_elsewhere_when_the_last_write_fails(start, tool, breakpoints, tmp_path):
    target = start("rounds")
    code = target.code()
    arguments = ["-p", target.pid, "--breakpoints", breakpoints, "-r", 1, "-o", "/dev/full"]
    tracer = tool(*arguments, env=os.environ | {"TMPDIR": str(tmp_path)})
    tracer.wait_until_armed()
    target.work()
    assert tracer.stop() == FAILED, tracer.stderr
    (saved,) = tmp_path.iterdir()
    assert_says(tracer.stderr, "/dev/full", "no space", saved.name)
    assert_rounds(pprof.read(saved), 1)
    assert_unharmed(target, code)
