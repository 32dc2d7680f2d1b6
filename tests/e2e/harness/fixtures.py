"""A pytest plugin with the shared fixtures. CMEMPROF_ATTACH names the binary under test."""

import contextlib
import itertools
import os
import pty
import signal

import pytest

from harness.cpu import CPU
from harness.faults import FAULT_INJECTED, with_fault
from harness.launched import Launch
from harness.pprof_client import PprofClient
from harness.programs import Programs
from harness.slow_memory import SlowMemory
from harness.target import Target
from harness.tracer import ARMED, BINARY, Tracer
from harness.unharmed import assert_unharmed
from harness.waiting import LineReader

BREAKPOINT_KINDS = ["fast", "trap"]


def pytest_sessionstart():
    if not BINARY.is_file():
        raise pytest.UsageError(f"{BINARY} does not exist: build it, or set CMEMPROF_ATTACH")


def pytest_configure(config):
    config.addinivalue_line("markers", "only_fast: run only with fast breakpoints, not with traps")
    config.addinivalue_line("markers", "own_build: tests a build of its own, not CMEMPROF_ATTACH")


def pytest_generate_tests(metafunc):
    """A test that uses `breakpoints`, or `attach`, runs once for each kind of breakpoint.

    It may instead parametrize `breakpoints` itself, to give one kind a marker.
    """
    parametrized = [mark.args[0] for mark in metafunc.definition.iter_markers("parametrize")]
    if "breakpoints" in metafunc.fixturenames and "breakpoints" not in parametrized:
        only_fast = metafunc.definition.get_closest_marker("only_fast")
        metafunc.parametrize("breakpoints", ["fast"] if only_fast else BREAKPOINT_KINDS)


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build(NAME, *flags) is the path of the compiled tests/targets/NAME.c."""
    return Programs(lambda: tmp_path_factory.mktemp("target")).build


@pytest.fixture
def program_of_32_bits(build):
    flags = (*CPU.flags_for_32_bits, "-nostdlib", "-static", "-Wl,-e,serve")
    return build("echo_32_bit", *flags, compiler="clang")


@pytest.fixture
def cleanup():
    """An ExitStack. It closes in reverse order, so a tracer ends before its target is reaped."""
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def spawn(cleanup, tmp_path):
    """spawn(*command, **popen_options) starts any program as a Target."""

    def spawn(*command, **popen_options):
        target = Target(command, **({"cwd": tmp_path} | popen_options))
        cleanup.callback(target.close)
        return target

    return spawn


@pytest.fixture
def start(build, spawn):
    """start(NAME, *arguments, flags=()) starts tests/targets/NAME.c and waits for "ready"."""

    def start(name, *arguments, flags=(), **popen_options):
        target = spawn(build(name, *flags), *arguments, **popen_options)
        target.expect("ready")
        return target

    return start


@pytest.fixture
def large(start):
    """A process that holds 64 MB."""
    target = start("forgetful")
    target.work("hold")
    return target


@pytest.fixture
def slow(build, tmp_path):
    return SlowMemory(build, tmp_path)


@pytest.fixture
def tool(cleanup, tmp_path):
    """tool(*arguments) starts a Tracer in tmp_path with exactly these arguments."""

    def tool(*arguments, **options):
        tracer = Tracer(arguments, **({"cwd": tmp_path} | options))
        cleanup.callback(tracer.close)
        return tracer

    return tool


@pytest.fixture
def on_terminal(cleanup, tmp_path):
    """on_terminal(*arguments) runs the profiler on a pseudo-terminal. It returns the master side
    and a LineReader for it."""

    def on_terminal(*arguments, env=os.environ):
        pid, descriptor = pty.fork()
        if pid == 0:
            os.chdir(tmp_path)
            os.execve(BINARY, [BINARY, *map(str, arguments)], env | {"TERM": "xterm"})
        master = cleanup.enter_context(open(descriptor, "r+b", buffering=0))
        cleanup.callback(os.waitpid, pid, 0)
        cleanup.callback(os.killpg, pid, signal.SIGKILL)
        return master, LineReader(master)

    return on_terminal


@pytest.fixture
def attach(tool, breakpoints, tmp_path):
    """attach(target, *arguments, rate=1) starts a Tracer with an output file. Unless wait=False, it
    returns once the breakpoints are armed."""
    names = (f"profile{number}.pb.gz" for number in itertools.count())

    def attach(target, *arguments, rate=1, wait=True, directory=tmp_path, **popen_options):
        output = directory / next(names)
        common = ["-p", target.pid, "--breakpoints", breakpoints, "-r", rate, "-o", output]
        tracer = tool(*common, *arguments, output=output, **popen_options)
        if wait:
            tracer.wait_until_armed()
        return tracer

    return attach


@pytest.fixture
def record(attach):
    """record(target, rate=1) is the profile of one round of the target's work."""

    def record(target, line="go", rate=1):
        tracer = attach(target, rate=rate)
        target.work(line)
        return tracer.finish()

    return record


@pytest.fixture
def launch(cleanup, breakpoints, tmp_path):
    """launch(*command, options=()) runs `cmemprof-attach OPTIONS -- COMMAND` as a Launch. The rate
    is 1 unless the options give another."""

    def launch(*command, options=(), **popen_options):
        options = ["--breakpoints", breakpoints, "-r", 1, *options]
        tracer = Launch(options, command, tmp_path, **popen_options)
        cleanup.callback(tracer.close)
        return tracer

    return launch


@pytest.fixture
def survives_crash(build, attach):
    """survives_crash(target, **fault) profiles one round with an injected fault, and asserts that
    the target is unharmed. It returns False if the run ended before reaching the fault."""

    def survives_crash(target, **fault):
        print("fault:", fault)
        code = target.code()
        tracer = attach(target, **with_fault(build, **fault))
        tracer.wait_for_message((ARMED, FAULT_INJECTED))
        target.work()
        status = tracer.stop()
        crashed = FAULT_INJECTED in tracer.stderr
        assert status == (-fault.get("signal", signal.SIGSEGV) if crashed else 0), tracer.stderr
        assert_unharmed(target, code)
        return crashed

    return survives_crash


@pytest.fixture
def private_pprof(monkeypatch, tmp_path):
    """pprof keeps what it fetches in the test's folder, and uses no proxy for loopback."""
    monkeypatch.setenv("PPROF_TMPDIR", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def serve(attach, private_pprof):
    """serve(target, *arguments) attaches with --listen, and returns a PprofClient."""

    def serve(target, *arguments, **options):
        return PprofClient(attach(target, "--listen", 0, *arguments, **options))

    return serve
