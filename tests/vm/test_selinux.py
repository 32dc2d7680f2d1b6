"""Where SELinux is in the way, the refusal names the permission that it withholds."""

import subprocess
from pathlib import Path

import pytest

from harness import procfs
from harness.unharmed import assert_rounds, assert_says, assert_unharmed

SELINUX = Path("/sys/fs/selinux")


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    """A policy cannot be unloaded. This one forbids nothing while its booleans are off."""
    directory = tmp_path_factory.mktemp("policy")
    source = Path(__file__).with_name("selinux_policy.cil")
    subprocess.run(["secilc", "--output=policy", source], cwd=directory, check=True)
    subprocess.run(["mount", "-t", "selinuxfs", "selinuxfs", SELINUX], check=True)
    (SELINUX / "load").write_bytes((directory / "policy").read_bytes())
    (SELINUX / "enforce").write_text("1")


def set_boolean(name, value):
    (SELINUX / "booleans" / name).write_text(str(value))
    (SELINUX / "commit_pending_bools").write_text("1")


@pytest.fixture
def turn_on(policy, cleanup):
    def turn_on(name):
        set_boolean(name, 1)
        cleanup.callback(set_boolean, name, 0)

    return turn_on


def test_deny_ptrace_refuses_even_root(start, tool, turn_on):
    target = start("rounds")
    turn_on("deny_ptrace")
    for arguments, status in [(["-p", target.pid, "--dry-run"], 1), (["--", "true"], 125)]:
        tracer = tool(*arguments)
        assert tracer.wait() == status, tracer.stderr
        assert_says(tracer.stderr, "SELinux forbids tracing", "setsebool deny_ptrace")
    target.work()


@pytest.mark.only_fast
def test_only_fast_breakpoints_need_execmem(start, attach, turn_on):
    target = start("rounds")
    code = target.code()
    turn_on("deny_execmem")
    tracer = attach(target, wait=False)
    assert tracer.wait() == 1, tracer.stderr
    assert_says(tracer.stderr, "execmem", "--breakpoints trap")
    assert not any("memfd:" in line for line in procfs.mappings(target.pid))
    assert_unharmed(target, code)

    tracer = attach(target, "--breakpoints", "trap")
    target.work()
    assert_rounds(tracer.finish(), 1)
