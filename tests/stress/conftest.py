"""Stress runs: random moments, signal storms, fuzzed files and hundreds of repeats.

They use the harness in tests/e2e/harness, which gives each wait a deadline and caps the tracer's
memory. The fixtures here also limit each test's total time and its targets' memory.
"""

import resource
import signal

import pytest

TIME_LIMIT = 20 * 60  # Seconds.
TARGET_MEMORY_LIMIT = 4 << 30


@pytest.fixture(autouse=True)
def time_limit():
    def fail(*_):
        pytest.fail(f"the stress run took over {TIME_LIMIT} s")

    previous = signal.signal(signal.SIGALRM, fail)
    signal.alarm(TIME_LIMIT)
    yield
    signal.alarm(0)
    signal.signal(signal.SIGALRM, previous)


@pytest.fixture
def spawn(spawn):
    """Wraps the harness's spawn(). RLIMIT_AS would not do: it makes the tracer map less."""

    def spawn_with_memory_limit(*command, **popen_options):
        target = spawn(*command, **popen_options)
        resource.prlimit(target.pid, resource.RLIMIT_DATA, (TARGET_MEMORY_LIMIT,) * 2)
        return target

    return spawn_with_memory_limit
