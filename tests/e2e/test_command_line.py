"""Help, usage, `-p PID -- CMD` and the exit statuses."""

import os
import re
import signal
import subprocess

import pytest

from harness import pprof
from harness.programs import REPOSITORY
from harness.unharmed import assert_rounds, assert_says, assert_unharmed, untouched

USAGE, TARGET_KILLED, FAILED_WITH_COMMAND = 2, 4, 125
WAITING_COMMAND = ["--", "sh", "-c", "echo waiting >&2; read line; exit 9"]


@pytest.mark.parametrize("option", ["-h", "--help"])
def test_help_lists_the_options_on_stdout(tool, option):
    tracer = tool(option)
    assert (tracer.wait(), tracer.stderr) == (0, "")
    options = ["--pid", "--duration", "--output", "--rate", "--breakpoints", "--version"]
    assert_says(tracer.stdout.decode(), "usage", *options)


def test_version_is_one_line_on_stdout(tool):
    tracer = tool("--version")
    assert (tracer.wait(), tracer.stderr) == (0, "")
    assert re.fullmatch(rb"cmemprof-attach \d+\.\d+\S*\n", tracer.stdout)


def test_no_arguments_is_wrong_usage(tool):
    tracer = tool()
    assert (tracer.wait(), tracer.stdout) == (USAGE, b"")
    assert_says(tracer.stderr, "-p")


@pytest.mark.parametrize("extra", ["--no-such-option", "-Z", "-d", "stray"])
def test_argument_that_makes_no_sense_is_named(start, tool, extra):
    target = start("rounds")
    with untouched(target):
        tracer = tool("-p", target.pid, extra)
        assert (tracer.wait(), tracer.stdout) == (USAGE, b"")
    assert_says(tracer.stderr, extra)


def test_pid_from_ps_and_files_as_people_name_them(start, tool, tmp_path):
    home = tmp_path / "100%"
    home.mkdir()
    outputs = ["-o=plain", "-o", "=odd", "--output==odder", "-o", "page.HTM", "-o", "json:~/report"]
    tracer = tool(
        *["-p", f"{start('rounds').pid:9}\n", "-d=1MS", "--debug-dir=~/", *outputs],
        env=os.environ | {"HOME": str(home)},
    )
    assert tracer.wait() == 0, tracer.stderr
    for name in "plain", "=odd", "=odder":
        assert pprof.read(tmp_path / name).samples == []
    assert (tmp_path / "page.HTM").read_text().lower().startswith("<!doctype html")
    assert (home / "report").read_text().startswith("{")


def test_command_starts_once_armed_and_is_not_itself_profiled(start, attach):
    target = start("rounds")
    code = target.code()
    pipes = dict(stdin=target.process.stdout, stdout=target.process.stdin)
    tracer = attach(target, "--", "sh", "-c", "echo go; read done; echo go; read done", **pipes)
    profile = tracer.profile()
    assert_rounds(profile, 2)
    assert profile.by_leaf().keys() == {"allocate_round"}
    assert_unharmed(target, code)


def test_command_gets_its_arguments_and_has_stdout_to_itself(start, attach):
    tracer = attach(start("rounds"), "--", "printf", "[%s]", "-p", "two words", "--")
    tracer.profile()
    assert tracer.stdout == b"[-p][two words][--]"


@pytest.mark.parametrize("name", ["-", "/dev/stdout"])
def test_command_does_not_write_into_a_profile_on_stdout(start, tool, name, tmp_path):
    tracer = tool("-p", start("rounds").pid, "-o", name, "--", "echo", "from the command")
    assert tracer.wait() == 0
    assert "from the command" in tracer.stderr
    (tmp_path / "piped").write_bytes(tracer.stdout)
    assert pprof.read(tmp_path / "piped").samples == []


def test_command_inherits_nothing_of_the_profilers_own(start, attach):
    command = ["grep", "-E", "^(SigBlk|SigIgn|TracerPid|Max open)", "/proc/self/status"]
    for words in ([*command, "/proc/self/limits"], ["ls", "/proc/self/fd"]):
        tracer = attach(start("rounds"), "--", *words)
        tracer.profile()
        assert tracer.stdout == subprocess.check_output(words, stdin=subprocess.DEVNULL)


@pytest.mark.parametrize(
    "command, status",
    [
        (["sh", "-c", "exit 7"], 7),
        (["sh", "-c", "kill -TERM $$"], 128 + signal.SIGTERM),
        (["/dev/null"], 126),
        (["./missing"], 127),
    ],
    ids=["fails", "is killed", "cannot run", "is missing"],
)
def test_status_of_a_failed_command_is_passed_on_with_a_profile(start, attach, command, status):
    target = start("rounds")
    code = target.code()
    tracer = attach(target, "--", *command)
    assert tracer.wait() == status, tracer.stderr
    assert pprof.read(tracer.output).samples == []
    assert_unharmed(target, code)


def test_failure_to_profile_is_125_and_the_command_never_runs(start, attach, tmp_path):
    target = start("rounds", flags=("-static", "-s"))
    tracer = attach(target, "--", "touch", "ran", wait=False)
    assert tracer.wait() == FAILED_WITH_COMMAND
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("killed, status", [(True, TARGET_KILLED), (False, 9)])
def test_only_a_killed_target_outranks_a_failed_command(start, attach, killed, status):
    target = start("rounds")
    tracer = attach(target, *WAITING_COMMAND, stdin=subprocess.PIPE)
    target.work()
    if killed:
        target.signal(signal.SIGKILL)
    target.finish()
    tracer.process.stdin.close()
    assert tracer.wait() == status, tracer.stderr
    assert_rounds(pprof.read(tracer.output), 1)


def test_signal_to_the_profiler_ends_the_command_too(start, attach):
    target = start("rounds")
    code = target.code()
    tracer = attach(target, *WAITING_COMMAND, stdin=subprocess.PIPE, wait=False)
    tracer.wait_for_message("waiting")  # The command starts once the breakpoints are armed.
    target.work()
    assert tracer.stop(signal.SIGTERM) == 128 + signal.SIGTERM, tracer.stderr
    assert_rounds(pprof.read(tracer.output), 1)
    assert_unharmed(target, code)


@pytest.mark.parametrize(
    "words, expected",
    [("--breakpoints = t", "trap"), ("--breakpoints =", "fast trap"), ("-d 1m", "1min")],
)
def test_completion_offers_values_also_after_an_equals_sign(words, expected):
    script = f"""source {REPOSITORY}/contrib/completion.bash; COMP_WORDS=(cmemprof-attach {words})
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _cmemprof_attach; echo "${{COMPREPLY[@]}}"
    """
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == expected


def test_percentage_without_its_sign_gets_a_hint(tool):
    tracer = tool("--dump-above", 80, "--", "true")
    assert tracer.wait() == 0
    assert_says(tracer.stderr, "--dump-above 80 is that many bytes", "% sign")
