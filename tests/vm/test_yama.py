"""At each scope of Yama, the profiler works where the kernel lets it, and else names Yama."""

import errno
import os
from pathlib import Path

import pytest

from harness.sections import assert_section_is_exact, failure_of, start_section_target
from harness.target import LIBC, PR_SET_PTRACER
from harness.unharmed import assert_rounds, assert_says, assert_unharmed, untouched

SCOPE = Path("/proc/sys/kernel/yama/ptrace_scope")
NOBODY = dict(user=65534, group=65534, extra_groups=[])
ROOT = {}
FAILED, FAILED_WITH_COMMAND = 1, 125


@pytest.fixture(autouse=True)
def yama(scope, tmp_path):
    for directory in (tmp_path, tmp_path.parent):
        directory.chmod(0o777)
    SCOPE.write_text(str(scope))
    yield
    if scope < 3:
        SCOPE.write_text("0")


def assert_blames_yama(tracer, scope, status):
    assert tracer.wait() == status, tracer.stderr
    remedy = "reboot" if scope == 3 else "sudo"
    assert_says(tracer.stderr, "Yama", f"ptrace_scope is {scope}", remedy)
    assert "hook" not in tracer.stderr


def assert_attaches(target, attach, user):
    code = target.code()
    tracer = attach(target, **user)
    target.work()
    assert_rounds(tracer.finish(), 1)
    assert_unharmed(target, code)


def assert_launches(launch, command, user):
    tracer = launch(*command, **user)
    tracer.send()
    tracer.process.stdin.close()
    assert_rounds(tracer.profile(), 1)


def at_scope_3(user, name):
    return pytest.param(3, user, id=f"3-{name}", marks=pytest.mark.last)


REFUSED_ANY_TRACING = [
    pytest.param(2, NOBODY, id="2-nobody"),
    at_scope_3(NOBODY, "nobody"),
    at_scope_3(ROOT, "root"),
]


@pytest.mark.parametrize(
    "scope, user", [pytest.param(1, NOBODY, id="1-nobody"), *REFUSED_ANY_TRACING]
)
def test_attach_and_dry_run_are_refused(start, tool, scope, user):
    # Above scope 1, the target's consent counts for nothing.
    target = start("rounds", **NOBODY, **({"preexec_fn": None} if scope == 1 else {}))
    for options in ([], ["--dry-run"]):
        assert_blames_yama(tool("-p", target.pid, *options, **user), scope, FAILED)
    assert target.tracer_pids() == {0}
    target.work()


@pytest.mark.parametrize("scope, user", REFUSED_ANY_TRACING)
def test_launch_is_refused_and_runs_nothing(tool, tmp_path, scope, user):
    tracer = tool("--fail-above", "inuse_space=1K", "--", "touch", "ran", **user)
    assert_blames_yama(tracer, scope, FAILED_WITH_COMMAND)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("scope", [1])
def test_user_attaches_to_a_process_that_has_named_its_tracer(start, attach):
    """The consent holds for the descendants of the process that it names."""
    consent = dict(preexec_fn=lambda: LIBC.prctl(PR_SET_PTRACER, os.getppid(), 0, 0, 0))
    assert_attaches(start("rounds", **NOBODY, **consent), attach, NOBODY)


@pytest.mark.parametrize("scope", [1])
def test_dry_run_sees_the_consent_without_waking_the_target(start, tool):
    target = start("rounds", **NOBODY)
    with untouched(target):
        tracer = tool("-p", target.pid, "--dry-run", **NOBODY)
        assert tracer.wait() == 0, tracer.stderr


@pytest.mark.only_fast
@pytest.mark.parametrize("scope", [1])
def test_user_launches_a_command_that_orphans_its_child(build, launch):
    """An orphan is no longer our descendant. The pipe keeps the command alive until it ends."""
    script = f"exec 3<&0; ({build('rounds')} <&3 &) | cat"
    assert_launches(launch, ["sh", "-c", script], NOBODY)


@pytest.mark.only_fast
@pytest.mark.parametrize("scope", [1, 2])
def test_root_attaches_and_launches(build, start, attach, launch):
    assert_attaches(start("rounds", **NOBODY, preexec_fn=None), attach, ROOT)
    assert_launches(launch, [build("rounds")], ROOT)


@pytest.mark.only_fast
@pytest.mark.parametrize("scope", [2])
def test_capability_alone_lets_a_user_attach_to_a_process_of_root(start, attach):
    """This is the remedy that the refusals give beside sudo."""
    setpriv = "setpriv --reuid=65534 --regid=65534 --clear-groups"
    capability = "--inh-caps=+sys_ptrace --ambient-caps=+sys_ptrace"
    wrapper = f"{setpriv} {capability}".split()
    assert_attaches(start("rounds", preexec_fn=None), attach, dict(wrapper=wrapper))


@pytest.mark.parametrize("scope", [1])
def test_user_profiles_sections_from_the_programs_own_code(start, tool, tmp_path, scope):
    """The header consents to its own profiler alone."""
    target = start_section_target(start, **NOBODY)
    assert_section_is_exact(target, tmp_path)
    assert_blames_yama(tool("-p", target.pid, **NOBODY), scope, FAILED)
    assert_section_is_exact(target, tmp_path, rounds=2)


@pytest.mark.parametrize("scope, user", REFUSED_ANY_TRACING)
def test_section_is_refused(start, scope, user):
    target = start_section_target(start, **user)
    error, message = failure_of(target, "start 1")
    assert error == errno.EIO
    assert_says(message, "Yama", f"ptrace_scope is {scope}")
    target.work()
