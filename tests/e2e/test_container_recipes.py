"""The recipes of docs/troubleshooting.md hold in real containers."""

import subprocess
from types import SimpleNamespace

import pytest

from harness import procfs
from harness.podman import PROFILER, Podman
from harness.target import PR_SET_PTRACER
from harness.unharmed import assert_rounds, assert_says, changed_code

pytestmark = pytest.mark.needs_root("run podman without a range of user ids")

APP = "app"
PTRACE = "--cap-add=SYS_PTRACE"
SIDECAR = [f"--pid=container:{APP}", PTRACE]
USER = "--user=1000:1000"
# podman gives an added capability to any user. Docker and Kubernetes leave it only in the bounding
# set, as this does when root runs it.
BECOME_USER = "setpriv --reuid=2000 --regid=2000 --clear-groups --inh-caps=-all".split()
# Keeps Yama, if the host has it, out of these tests. tests/vm has those of Yama.
ALLOW_ANY_TRACER = [
    *("/usr/bin/python3", "-Sc"),
    "import ctypes, os, sys\n"
    f"ctypes.CDLL(None).prctl({PR_SET_PTRACER}, ctypes.c_ulong(-1), 0, 0, 0)\n"
    "os.execv(sys.argv[1], sys.argv[1:])",
]


@pytest.fixture
def podman(cleanup):
    return Podman(cleanup)


@pytest.fixture
def start_app(podman, build, spawn):
    """start_app(NAME, *options) starts tests/targets/NAME.c as process 1 of the container APP."""

    def start_app(name, *options):
        program = podman.install(build(name), name)
        app = spawn(*podman.run(f"--name={APP}", *options), *ALLOW_ANY_TRACER, program)
        app.expect("ready")
        app.host_pid = podman.host_pid(APP)
        assert procfs.status(app.host_pid)["Seccomp"] == "2"
        return app

    return start_app


@pytest.fixture
def tool_in(tool, tmp_path):
    """tool_in(prefix, *arguments) starts the profiler in a container, as `-o - > FILE`."""

    def tool_in(prefix, *arguments):
        output = tmp_path / "heap.pb.gz"
        with open(output, "wb") as stdout:
            streams = dict(stdin=subprocess.PIPE, stdout=stdout)
            options = dict(wrapper=prefix, binary=PROFILER, output=output, **streams)
            return tool("-o", "-", *arguments, **options)

    return tool_in


@pytest.fixture
def profile_round(tool_in):
    """profile_round(app, prefix, *options) is the profile of one line's work, with the default
    rate. The run ends with its stdin, because podman exec passes no signal on."""

    def profile_round(app, prefix, *options):
        code = procfs.executable_bytes(app.host_pid)
        tracer = tool_in(prefix, "-p", 1, *options, "--", "cat")
        tracer.wait_until_armed()
        app.work()
        tracer.process.stdin.close()
        profile = tracer.profile()
        assert not changed_code(code, procfs.executable_bytes(app.host_pid))
        app.work()
        return profile

    return profile_round


@pytest.fixture
def refusal(tool_in):
    def refusal(prefix):
        tracer = tool_in(prefix, "-p", 1)
        assert tracer.wait() == 1, tracer.stderr
        assert "sudo" not in tracer.stderr
        return tracer.stderr

    return refusal


def launch_for_one_line(tool_in, prefix, *arguments):
    tracer = tool_in(prefix, *arguments)
    tracer.process.stdin.write(b"go\n")
    tracer.process.stdin.close()
    tracer.wait()
    assert "done" in tracer.stderr.splitlines(), tracer.stderr
    return tracer


@pytest.mark.parametrize("options", [[], [USER, "--cap-drop=ALL"]], ids=["root", "user"])
def test_launch_needs_no_option(podman, build, tool_in, options):
    program = podman.install(build("rounds"), "rounds")
    tracer = launch_for_one_line(tool_in, podman.run(*options), "--", program)
    assert_rounds(tracer.profile(), 1)


def test_launched_daemon_that_drops_root_runs_to_its_end(podman, build, tool_in, breakpoints):
    """Without the capability, a child that is born after the drop cannot be read. Nor can the
    daemon's own stacks, unless the gate copies them."""
    program = podman.install(build("drops_to_nobody"), "daemon")
    arguments = ["--breakpoints", breakpoints, "-r", 1, "--", program]
    tracer = launch_for_one_line(tool_in, podman.run(), *arguments)
    assert_rounds(tracer.profile(), 2 if breakpoints == "fast" else 0)
    assert_says(tracer.stderr, "warning", "not profiled", "SYS_PTRACE")

    tracer = launch_for_one_line(tool_in, podman.run(PTRACE), *arguments)
    assert_rounds(tracer.profile(), 3)
    assert "warning" not in tracer.stderr


@pytest.mark.parametrize("options", [[], [USER]], ids=["root", "user"])
def test_exec_as_the_same_user_needs_no_option(podman, start_app, profile_round, options):
    assert_rounds(profile_round(start_app("rounds", *options), podman.exec(APP)), 1)


def test_exec_into_a_daemon_that_dropped_root_with_the_capability(podman, start_app, profile_round):
    app = start_app("drops_to_nobody", PTRACE)
    assert_rounds(profile_round(app, podman.exec(APP), "--follow-forks"), 3)


def test_exec_as_root_has_the_capability_that_the_user_was_given(podman, start_app, profile_round):
    app = start_app("rounds", USER, PTRACE)
    assert_rounds(profile_round(app, podman.exec(APP, "--user=0")), 1)


def test_privileged_exec_makes_up_for_the_capability(podman, start_app, profile_round, refusal):
    app = start_app("drops_to_nobody")
    message = refusal(podman.exec(APP))
    assert_says(message, "another user (uid 65534)", "--cap-add SYS_PTRACE")
    assert_says(refusal(podman.exec(APP, "--user=65534:65534")), "not dumpable", "--user 0")
    assert_rounds(profile_round(app, podman.exec(APP, "--privileged", "--user=0")), 2)


def test_sidecar_must_trust_the_seccomp_filter(podman, start_app, profile_round, refusal):
    app = start_app("rounds", USER)
    assert_says(refusal(podman.run(*SIDECAR)), "seccomp filter", "--trust-seccomp")
    assert_rounds(profile_round(app, podman.run(*SIDECAR), "--trust-seccomp"), 1)


def test_sidecar_that_is_not_root_must_be_the_same_user(podman, start_app, profile_round, refusal):
    app = start_app("rounds", USER, "--cap-drop=ALL")
    same_user = podman.run(f"--pid=container:{APP}", USER, "--cap-drop=ALL")
    assert_rounds(profile_round(app, same_user, "--trust-seccomp"), 1)
    message = refusal([*podman.run(*SIDECAR), *BECOME_USER])
    assert_says(message, "another user (uid 1000)", "only for root", "runAsUser: 0")


@pytest.mark.only_fast
def test_host_needs_nothing_in_the_container(start_app, attach):
    app = start_app("drops_to_nobody")
    tracer = attach(SimpleNamespace(pid=app.host_pid), "--follow-forks")
    app.work()
    assert_rounds(tracer.finish(), 3)
    app.work()
