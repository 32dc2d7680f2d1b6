"""Shared assertions, mostly that profiling has not harmed the target."""

import contextlib
import re
import resource

from harness import procfs
from harness.pprof import Values
from harness.waiting import wait_until

ONE_ROUND = Values(alloc_objects=2, alloc_space=200, inuse_objects=1, inuse_space=100)


def assert_rounds(profile, count):
    """Asserts that the profile holds exactly `count` calls of allocate_round() in workers.h."""
    assert profile.at("allocate_round") == Values(*(count * value for value in ONE_ROUND))


def changed_code(before, after):
    """The addresses at which two Target.code() snapshots differ. A plain == would print megabytes
    on failure."""
    assert before and before.keys() == after.keys(), f"{[*before]} became {[*after]}"
    return [
        f"{path} at {start + offset:#x}"
        for (path, start), old in before.items()
        if old != after[path, start]
        for offset, (was, now) in enumerate(zip(old, after[path, start]))
        if was != now
    ]


def assert_detached(target, code):
    """Asserts that the target is alive and untraced, and that its code equals the snapshot."""
    assert target.process.poll() is None, f"the target ended with {target.process.returncode}"
    assert target.tracer_pids() == {0}, "the target is still traced"
    changes = changed_code(code, target.code())
    assert not changes, f"the code differs in {changes[:20]}"


def assert_unharmed(target, code):
    """Asserts that the tracer has detached cleanly, and that the target still does its work."""
    assert_detached(target, code)
    target.work()


def wait_until_asleep(target):
    wait_until(lambda: procfs.status(target.pid)["State"][0] == "S", "the main thread sleeps")


@contextlib.contextmanager
def untouched(target):
    """Asserts that nothing in the `with` block wakes the sleeping target. Even a brief ptrace stop
    would add to its count of context switches."""

    def switches():
        return procfs.status(target.pid)["voluntary_ctxt_switches"]

    def is_off_the_cpu():
        with open(f"/proc/{target.pid}/syscall") as file:
            return not file.read().startswith("running")

    wait_until_asleep(target)
    wait_until(is_off_the_cpu, "the target is switched out")
    code, before = target.code(), switches()
    yield
    assert switches() == before, "the target was woken"
    assert_unharmed(target, code)


def complete_percent(tracer):
    """The percentage of complete stacks, from the summary."""
    return float(re.search(r"([\d.]+)% are complete", tracer.stderr)[1])


def assert_says(message, *words):
    """Asserts that the message contains each of the words, in any case."""
    for word in words:
        assert str(word).lower() in message.lower(), message


def forbid_core_dumps(pid=0):
    resource.prlimit(pid, resource.RLIMIT_CORE, (0, 0))
