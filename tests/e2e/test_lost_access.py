"""Without CAP_SYS_PTRACE, as in a default container, a tracer loses the memory of a process that
changes its user or becomes non-dumpable. And sometimes it may not trace at all."""

import json
import os
import shutil
import subprocess

import pytest

from harness.cpu import SYSCALLS
from harness.unharmed import assert_rounds, assert_says, assert_unharmed

FAILED = 125
WITHOUT_CAPABILITY = ["setpriv", "--bounding-set", "-sys_ptrace"]
EVERY_COMMAND = ["go", "thread", "fork", "spawn", "wait", "thread", "go"]

drops_capability = pytest.mark.needs_root("drop a capability, and read a non-dumpable process")
each_loss = pytest.mark.parametrize("loss", ["setuid", "nodump"])


@drops_capability
@each_loss
def test_attached_daemon_runs_on_and_gets_its_code_back(build, spawn, attach, breakpoints, loss):
    target = spawn(*WITHOUT_CAPABILITY, build("loses_access"))
    target.expect("ready")
    code = target.code()
    tracer = attach(target, wrapper=WITHOUT_CAPABILITY)
    for command in ["go", loss, *EVERY_COMMAND]:
        target.work(command)
    profile = tracer.finish()
    if breakpoints == "fast":
        assert_rounds(profile, 5)
        assert len(profile.through("round_in_thread")) and "100% are complete" in tracer.stderr
        assert_says(tracer.stderr, "keeps our jumps, disarmed")
    else:
        assert_rounds(profile, 1)
        assert_says(tracer.stderr, "not profiled to its end", "CAP_SYS_PTRACE")
    assert_unharmed(target, code)


@drops_capability
@each_loss
def test_launched_daemon_ends_as_alone_and_keeps_no_budget(
    build, tool, breakpoints, tmp_path, loss
):
    (tmp_path / "input").write_text("\n".join([loss, *EVERY_COMMAND, ""]))
    options = ["--breakpoints", breakpoints, "--fail-above", "inuse_space=1G", "-o", "heap.json"]
    with open(tmp_path / "input") as commands:
        tracer = tool(
            *options, "--", build("loses_access"), wrapper=WITHOUT_CAPABILITY, stdin=commands
        )
    assert tracer.wait() == 0, tracer.stderr
    assert tracer.stdout.split() == [b"ready", b"done", *(len(EVERY_COMMAND) * [b"done"])]
    assert_says(tracer.stderr, "was not profiled", "CAP_SYS_PTRACE")
    report = json.loads((tmp_path / "heap.json").read_text())
    assert [budget["verdict"] for budget in report["budgets"]] == ["undecided"]
    assert "CAP_SYS_PTRACE" in " ".join(report["quality"]["warnings"])


def test_program_that_we_may_not_read_runs_with_a_warning(build, launch, tmp_path):
    program = shutil.copy(build("rounds"), tmp_path)
    os.chmod(program, 0o111)
    no_capabilities = ["setpriv", "--bounding-set", "-all"] if os.geteuid() == 0 else []
    tracer = launch(program, wrapper=no_capabilities, stdin=subprocess.DEVNULL)
    assert tracer.profile().samples == []
    assert tracer.lines.line() == "ready"
    assert_says(tracer.stderr, "rounds was not profiled", "a program that we may not read")


@pytest.mark.parametrize("obstacle", ["seccomp", "strace"])
def test_launch_that_may_not_trace_fails_with_the_cause(build, launch, obstacle):
    wrappers = {
        "seccomp": [build("sandbox"), f"errno:{SYSCALLS['ptrace']}", "--"],
        "strace": ["strace", "-f", "-o", "/dev/null"],
    }
    no_leak_check = os.environ | {"LSAN_OPTIONS": "detect_leaks=0"}  # That check needs ptrace.
    options = ["--fail-above", "inuse_space=1K"]
    tracer = launch(build("rounds"), options=options, wrapper=wrappers[obstacle], env=no_leak_check)
    assert tracer.wait() == FAILED
    assert_says(tracer.stderr, "cannot profile", obstacle)
    assert tracer.lines.line() is None, "the command ran"


def test_launch_that_may_not_read_memory_passes_no_budget(build, launch):
    wrapper = [build("sandbox"), f"errno:{SYSCALLS['process_vm_readv']}", "--"]
    options = ["--fail-above", "inuse_space=1G"]
    tracer = launch(build("rounds"), options=options, wrapper=wrapper, stdin=subprocess.DEVNULL)
    assert tracer.wait() == FAILED
    assert_says(tracer.stderr, "process_vm_readv", "nothing was profiled")
