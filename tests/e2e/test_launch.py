"""`cmemprof-attach -- COMMAND` profiles from the first allocation, and the command cannot tell."""

import os
import re
import signal
import subprocess

import pytest

from harness import procfs
from harness.cpu import CPU
from harness.go_tool import go
from harness.pprof import Values
from harness.unharmed import assert_rounds, assert_says, complete_percent
from harness.waiting import TIMEOUT, wait_until

FAILED = 125
SQL = "SELECT count(*) FROM (SELECT printf('%d', value) FROM generate_series(1, 2000) ORDER BY 1);"


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=["dynamic", "static"])
def test_constructors_are_profiled(build, launch, flags):
    assert launch(build("doomed", *flags), "return").profile().at("construct") == Values(1, 7, 1, 7)


def test_stacks_of_a_librarys_constructors_are_complete(build, launch):
    tracer = launch(build("containers"), stdin=subprocess.DEVNULL)
    # The loader's functions have names only where its debug file is installed.
    roots = [sample.stack[-1].mapping.file for sample in tracer.profile().samples]
    assert os.path.realpath(CPU.loader) in roots and complete_percent(tracer) == 100


def test_command_keeps_its_streams_environment_signals_and_status(launch):
    script = """read line; echo "$line $MARK"; ls /proc/self/fd; env | grep -v ^_= | sort
                grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; exit 5"""

    def ignore_and_block():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    options = dict(env=os.environ | {"MARK": "kept"}, preexec_fn=ignore_and_block, cwd="/")
    alone = subprocess.run(["bash", "-c", script], input=b"in\n", capture_output=True, **options)
    tracer = launch("bash", "-c", script, **options)
    tracer.send("in")
    assert tracer.wait() == 5
    tracer.lines.read_to_end()
    assert tracer.lines.text == alone.stdout.decode()


@pytest.mark.parametrize("group", [False, True], ids=["to the profiler", "to the group"])
def test_signals_reach_the_command_once_and_profiling_goes_on(build, launch, group):
    tracer = launch(build("signal_count"))
    pid = tracer.command_pid()
    assert tracer.lines.line() == "ready"
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        (os.killpg if group else os.kill)(tracer.pid, number)
        assert tracer.lines.line() == number.name[3:]
    wait_until(lambda: int(procfs.status(tracer.pid)["ShdPnd"], 16) == 0, "no signal is pending")
    os.kill(tracer.pid, signal.SIGTERM)  # A duplicate of an earlier signal would arrive first.
    assert tracer.lines.line() == "TERM"
    os.kill(pid, signal.SIGPWR)
    assert (tracer.wait(), tracer.lines.line()) == (0, None)
    assert tracer.report()["ending"] == "the command exited with status 0"


def test_command_has_the_terminal_and_gets_ctrl_c_once(build, on_terminal):
    script = f"test -t 0 -a -t 1 && read line </dev/tty && exec {build('signal_count')}"
    master, lines = on_terminal("-q", "--", "sh", "-c", script)
    master.write(b"typed\n")
    assert [lines.line(), lines.line()] == ["typed\r", "ready\r"]
    for _ in range(3):
        master.write(b"\x03")
        assert "INT" in lines.line()
    master.write(b"over\n")
    assert lines.line().strip("^C\r") == "over"


def test_progress_is_one_line_on_a_terminal_and_nothing_in_a_log(start, on_terminal, attach):
    target = start("rounds")
    _, lines = on_terminal("-p", target.pid, "-d", "1s")
    assert "profiling" in lines.line()
    progress, _, summary = lines.line().rpartition("\r\x1b[K")
    assert re.match(r"(\r\x1b\[K1s left, 0 samples, 0 B live, RSS [\d.]+ .iB)+", progress)
    assert summary.startswith("Profiled")

    tracer = attach(start("rounds"), "-d", "300ms")
    assert tracer.wait() == 0 and not re.search("[\r\x1b]| left,", tracer.stderr)


def test_command_runs_on_unprofiled_after_the_duration(build, launch):
    tracer = launch(build("rounds"), options=["-d", "500ms"])
    pid = tracer.command_pid()
    tracer.wait_for_message("cmemprof-attach: waiting for the command")
    assert procfs.status(pid)["TracerPid"] == "0"
    tracer.send()
    assert [tracer.lines.line(), tracer.lines.line()] == ["ready", "done"]
    tracer.process.stdin.close()
    assert_rounds(tracer.profile(), 0)


def test_ctrl_z_lets_go_and_then_suspends_the_profiler_too(build, launch):
    tracer = launch(build("rounds"))
    pid = tracer.command_pid()
    os.killpg(tracer.pid, signal.SIGTSTP)
    wait_until(lambda: procfs.status(tracer.pid)["State"][0] == "T", "the profiler is stopped")
    assert procfs.status(pid)["TracerPid"] == "0"
    os.killpg(tracer.pid, signal.SIGCONT)
    tracer.process.stdin.close()
    assert tracer.wait() == 0


@pytest.mark.parametrize("command, status", [("./missing", 127), ("/dev/null", 126)])
def test_command_that_cannot_run_gives_a_shells_status(launch, command, status):
    tracer = launch(command, options=["--fail-above", "inuse_space=1"])
    assert tracer.wait() == status
    assert_says(tracer.stderr, f"cannot run {command}")


@pytest.mark.parametrize(
    "flags, cause",
    [
        ("-static -s", "no allocator"),
        ("-fsanitize=address", "sanitizer"),
        ("-fsanitize=address -static-libasan", "sanitizer"),
    ],
)
def test_program_that_cannot_be_hooked_runs_as_alone_with_a_note(build, launch, flags, cause):
    program = build("rounds", *flags.split())
    tracer = launch(program, stdin=subprocess.DEVNULL)
    assert tracer.profile().samples == []
    assert_says(tracer.stderr, "rounds was not profiled", cause)
    assert cause in " ".join(tracer.report()["quality"]["warnings"])

    tracer = launch(program, options=["--fail-above", "inuse_space=1G"], stdin=subprocess.DEVNULL)
    assert tracer.wait() == FAILED
    assert_says(tracer.stderr, "nothing was profiled")


def test_leak_check_of_a_sanitized_program_still_fails_it(build, launch):
    command = [build("doomed", "-fsanitize=address"), "return"]
    alone = subprocess.run(command, capture_output=True, timeout=TIMEOUT)
    assert alone.returncode != 0
    assert launch("sh", "-c", '"$@" 2>/dev/null; exit', "-", *command).wait() == alone.returncode


def test_pure_go_and_32_bit_programs_run_with_a_note(program_of_32_bits, launch, tmp_path):
    (tmp_path / "pure.go").write_text('package main\nimport "os"\nfunc main() { os.Exit(9) }')
    go("build", "-o", tmp_path / "pure", tmp_path / "pure.go")
    tracer = launch("sh", "-c", f"{program_of_32_bits} </dev/null; ./pure")
    assert tracer.wait() == 9
    assert_says(tracer.stderr, "pure was not profiled: it is a Go program", "echo_32_bit was not")


@pytest.mark.not_in_guest("it has no valgrind")
def test_totals_of_a_real_program_agree_with_valgrind(launch):
    """By default Valgrind has glibc free its own buffers at exit, which changes the bytes in use.
    Without that, the two tools agree exactly: both count a realloc as one call for its new size,
    and neither sees what the loader allocates before libc is ready."""
    command = ["sqlite3", "-batch", "-init", "/dev/null", ":memory:", SQL]
    checker = ["valgrind", "--run-libc-freeres=no", "--run-cxx-freeres=no"]
    quiet = dict(stdin=subprocess.DEVNULL, env={"PATH": os.environ["PATH"], "HOME": "/"})
    log = subprocess.run([*checker, *command], capture_output=True, text=True, **quiet).stderr
    figures = r"exit: (\d+) bytes in (\d+) blocks\n.* usage: (\d+) allocs \d+ frees (\d+) bytes"
    live, blocks, calls, total = map(int, re.search(figures, log.replace(",", "")).groups())
    assert calls > 200
    assert launch(*command, **quiet).profile().total() == Values(calls, total, blocks, live)
