"""Fast breakpoints under seccomp: a filter leads to a profile or a refusal, never to a death."""

import pytest

from unharmed import assert_rounds, assert_says, assert_unharmed

pytestmark = pytest.mark.only_fast

OUR_CALLS = {"memfd_create": 319, "madvise": 28, "futex": 202, "rt_sigprocmask": 14}
# Some of what Docker refuses: mount, unshare, setns, kcmp, bpf and pidfd_getfd.
LIKE_DOCKER = ["only_ptrace", *(f"errno:{number}" for number in (165, 272, 308, 312, 321, 438))]


@pytest.fixture
def sandbox(build):
    """sandbox(*rules) is the words that run a command under those rules of sandbox.c."""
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


def refusal(target, attach, *arguments, **options):
    code = target.code()
    tracer = attach(target, *arguments, wait=False, **options)
    assert tracer.wait() == 1, tracer.stderr
    assert_unharmed(target, code)
    return tracer.stderr


def test_container_with_only_cap_sys_ptrace_needs_no_flag(sandbox, start_in, attach):
    container = sandbox(*LIKE_DOCKER)
    assert_profiles(start_in(container), attach, wrapper=container)


def test_target_that_may_not_make_writable_code_needs_no_flag(sandbox, start_in, attach):
    assert_profiles(start_in(sandbox("no_writable_code")), attach)


@pytest.mark.parametrize("action", ["kill", "errno"])
@pytest.mark.parametrize("call", OUR_CALLS)
def test_filter_that_punishes_a_call_is_refused_by_name(sandbox, start_in, attach, call, action):
    target = start_in(sandbox(f"{action}:{OUR_CALLS[call]}"))
    assert_says(refusal(target, attach, "--trust-seccomp"), f"forbids {call}", "--breakpoints trap")
    assert_profiles(target, attach, "--breakpoints", "trap")


def test_shared_filter_that_punishes_a_call_is_refused(sandbox, start_in, attach):
    container = sandbox(*LIKE_DOCKER, f"kill:{OUR_CALLS['memfd_create']}")
    assert "forbids memfd_create" in refusal(start_in(container), attach, wrapper=container)


def test_filter_that_cannot_be_checked_needs_trust(sandbox, start_in, attach):
    container = sandbox(*LIKE_DOCKER)
    target = start_in([*container, *sandbox("no_writable_code")])
    message = refusal(target, attach, wrapper=container)
    assert message.index("--trust-seccomp") < message.index("--breakpoints trap")
    assert_profiles(target, attach, "--trust-seccomp", wrapper=container)
