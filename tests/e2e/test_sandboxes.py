"""Under a seccomp filter, fast breakpoints profile or refuse, and never kill the target."""

from types import SimpleNamespace

import pytest

from harness import procfs
from harness.cpu import SYSCALLS
from harness.faults import with_preload
from harness.namespaces import nsenter, unshare
from harness.tracer import BINARY
from harness.unharmed import assert_rounds, assert_says, assert_unharmed, changed_code

pytestmark = pytest.mark.only_fast
reads_filter = pytest.mark.needs_root("read a seccomp filter")

PID_1 = SimpleNamespace(pid=1)
TRACER_SYSCALLS = ["memfd_create", "madvise", "futex", "rt_sigprocmask"]
SOME_THAT_DOCKER_REFUSES = ["mount", "unshare", "setns", "kcmp", "bpf", "pidfd_getfd"]
LIKE_DOCKER = ["only_ptrace", *(f"errno:{SYSCALLS[name]}" for name in SOME_THAT_DOCKER_REFUSES)]


@pytest.fixture
def sandbox(build):
    """sandbox(*rules) is a command prefix that applies those rules of sandbox.c."""
    return lambda *rules: [build("sandbox"), *rules, "--"]


@pytest.fixture
def start_in(build, spawn):
    def start_in(wrapper):
        target = spawn(*wrapper, build("rounds"))
        target.expect("ready")
        return target

    return start_in


def assert_profiles(target, attach, *arguments, **options):
    code = target.code()
    tracer = attach(target, *arguments, **options)
    target.work()
    assert_rounds(tracer.finish(), 1)
    assert_unharmed(target, code)


def refusal_message(target, attach, *arguments, **options):
    code = target.code()
    tracer = attach(target, *arguments, wait=False, **options)
    assert tracer.wait() == 1, tracer.stderr
    assert_unharmed(target, code)
    return tracer.stderr


@pytest.fixture
def container(sandbox, start_in, attach):
    """container(*rules) starts a target as pid 1 of a container, as `docker run` does. It returns a
    function that profiles one round from inside, as `docker exec` would."""

    def container(*rules, own_rules=()):
        inner = sandbox(*own_rules) if own_rules else []
        target = start_in([*unshare("-pf", "--mount-proc"), *sandbox(*rules), *inner])
        [pid] = procfs.children(target.pid)

        def profile(*arguments, **options):
            code = procfs.executable_bytes(pid)
            enter = [*nsenter(pid, "--pid", "--mount"), *sandbox(*rules)]
            pipes = dict(stdin=target.process.stdout, stdout=target.process.stdin)
            command = ["--", "sh", "-c", "echo go; read done"]
            options |= dict(wrapper=enter, wait=False, **pipes)
            tracer = attach(PID_1, *arguments, *command, **options)
            tracer.wait()
            assert not changed_code(code, procfs.executable_bytes(pid))
            target.work()
            return tracer

        return profile

    return container


def test_container_with_only_cap_sys_ptrace_needs_no_flag(container):
    assert_rounds(container(*LIKE_DOCKER)().profile(), 1)


def test_filter_inherited_from_one_shell_needs_no_flag(sandbox, build, spawn):
    script = '"$1" </dev/zero >/dev/null & "$2" -p $! -o /dev/null -- true; echo $?'
    spawn(*sandbox(*LIKE_DOCKER), "sh", "-c", script, "-", build("rounds"), BINARY).expect("0")


@reads_filter
def test_target_that_may_not_make_writable_code_needs_no_flag(sandbox, start_in, attach):
    assert_profiles(start_in(sandbox("no_writable_code")), attach)


@reads_filter
@pytest.mark.parametrize("action", ["kill", "errno"])
@pytest.mark.parametrize("call", TRACER_SYSCALLS)
def test_filter_that_punishes_a_call_is_refused_by_name(sandbox, start_in, attach, call, action):
    target = start_in(sandbox(f"{action}:{SYSCALLS[call]}"))
    message = refusal_message(target, attach, "--trust-seccomp")
    assert_says(message, f"forbids {call}", "--breakpoints trap")
    assert_profiles(target, attach, "--breakpoints", "trap")


def test_shared_filter_that_punishes_a_call_is_refused(container):
    tracer = container(*LIKE_DOCKER, f"kill:{SYSCALLS['memfd_create']}")()
    assert tracer.status == 125 and "forbids memfd_create" in tracer.stderr


def test_filter_that_cannot_be_checked_needs_trust(container):
    profile = container(*LIKE_DOCKER, own_rules=["no_writable_code"])
    message = profile().stderr
    assert message.index("--trust-seccomp") < message.index("--breakpoints trap")
    assert_rounds(profile("--trust-seccomp").profile(), 1)


def test_unrelated_filter_of_the_tracer_does_not_pass_for_the_targets(sandbox, start_in, attach):
    target = start_in(sandbox(f"kill:{SYSCALLS['memfd_create']}"))
    assert "--trust-seccomp" in refusal_message(target, attach, wrapper=sandbox(*LIKE_DOCKER))


def test_trusted_filter_that_raises_sigsys_is_refused_unharmed(sandbox, start_in, attach):
    target = start_in(sandbox(f"trap:{SYSCALLS['memfd_create']}"))
    message = refusal_message(target, attach, "--trust-seccomp", wrapper=sandbox(*LIKE_DOCKER))
    assert_says(message, "SIGSYS", "--breakpoints trap")


@pytest.fixture
def before_linux_5_9(build):
    """Options for a tracer that finds no Seccomp_filters in /proc/PID/status."""
    return with_preload(build("old_status_shim", "-shared", "-fPIC"), {})


def test_container_needs_no_flag_without_a_count_of_filters(container, before_linux_5_9):
    profile = container("privileged", *LIKE_DOCKER)
    assert_rounds(profile(**before_linux_5_9).profile(), 1)


def test_own_filter_needs_trust_without_a_count_of_filters(container, before_linux_5_9):
    profile = container("privileged", *LIKE_DOCKER, own_rules=["no_writable_code"])
    assert "--trust-seccomp" in profile(**before_linux_5_9).stderr
