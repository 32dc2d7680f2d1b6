"""Real parsers read the Markdown and JUnit reports, and find the true verdict in them."""

import os
import re
import subprocess

import pytest

from harness.go_tool import go
from harness.job_reports import Markdown, junit_cases, results_of
from harness.programs import SOURCES
from harness.thread_dumps import command
from harness.unharmed import forbid_core_dumps

OUTPUTS = ["-o", "job.md", "-o", "job.xml"]


@pytest.fixture
def run(tool, tmp_path):
    """run(status, *arguments) gives the Markdown report and the JUnit cases of a run."""

    def run(status, *arguments):
        at = arguments.index("--") if "--" in arguments else len(arguments)
        tracer = tool(*arguments[:at], *OUTPUTS, *arguments[at:], preexec_fn=forbid_core_dumps)
        assert tracer.wait() == status, tracer.stderr
        return Markdown(tmp_path / "job.md"), junit_cases(tmp_path / "job.xml")

    return run


@pytest.fixture
def doomed(build, tmp_path):
    (tmp_path / "doomed").symlink_to(build("doomed"))
    return "./doomed"


def test_kept_budget_passes(run, doomed):
    markdown, cases = run(0, "--fail-above", "inuse_space=1G", "--", doomed, "return")
    assert markdown.verdict == "Passed: 1 budget kept, the command succeeded"
    assert markdown.rows("call site")[0][2].startswith("leak (")
    assert results_of(cases) == {
        "inuse_space at most 1 GiB": "passed", "command: ./doomed return": "passed"
    }


def test_leaks_without_a_budget_are_in_the_verdict(run, build):
    markdown, _ = run(0, "--leaks", "--", build("failing_test"), "leak")
    assert markdown.verdict.endswith("no budget was set; 1 process leaked")


def test_failures_come_first_with_their_arguments_and_lines_and_are_saved(run, doomed, tmp_path):
    budgets = ["--fail-above", "alloc_space=1G", "--fail-above", "inuse_space=768K"]
    script = f"{doomed} return; {doomed} return; {doomed} segv; exit 7"
    markdown, cases = run(7, *budgets, "-o", "saved.pb.gz", "--", "sh", "-c", script)
    assert markdown.verdict == (
        "Failed: 1 crash, 3 budgets exceeded, the command failed, 1 budget kept"
    )
    assert results_of(cases) == {
        "crash: ./doomed segv": "failure",
        "inuse_space at most 768 KiB: ./doomed return": "failure",
        "inuse_space at most 768 KiB: ./doomed return (2)": "failure",
        "inuse_space at most 768 KiB: ./doomed segv": "failure",
        f"command: sh -c {script}": "failure",
        "alloc_space at most 1 GiB": "passed",
    }
    crash, leak = r"fault \(.*doomed.c:\d+\)", r"leak \(.*doomed.c:\d+\)"
    assert re.search(f"SIGSEGV.*{crash}", cases["crash: ./doomed segv"].message)
    assert re.search(leak, cases["inuse_space at most 768 KiB: ./doomed segv"].text)
    assert markdown.rows("finding")[0][:3] == ["failed", "crash", "./doomed segv"]
    assert re.search(f"{crash}\n.*\n +main", markdown.section("A crash in ./doomed segv"))
    assert re.search(leak, markdown.section("Budget exceeded"))

    saved_markdown, saved_cases = run(3, "report", *budgets, "saved.pb.gz")
    assert (saved_markdown.text, saved_cases) == (markdown.text, cases)


def test_merged_report_has_the_status_of_every_command(run):
    run(0, "-o", "a.pb.gz", "--", "true")
    run(1, "-o", "b.pb.gz", "--", "false")
    markdown, cases = run(0, "report", "a.pb.gz", "b.pb.gz")
    assert markdown.verdict == "Failed: 1 command failed, 1 command succeeded"
    assert results_of(cases) == {"command: false": "failure", "command: true": "passed"}


def test_undecided_budget_is_not_passed(run, doomed):
    markdown, cases = run(0, "-r", "1G", "--fail-above", "inuse_space=2M", "--", doomed, "return")
    assert markdown.verdict == "Undecided: 1 budget undecided, the command succeeded"
    assert markdown.rows("finding")[0][0] == "undecided"
    case = cases["inuse_space at most 2 MiB: ./doomed return"]
    assert case.result == "skipped" and case.message.startswith("undecided: ")


def test_budget_of_a_program_that_cannot_be_hooked_is_not_passed(run, build):
    program = build("doomed", "-static", "-s")
    markdown, cases = run(125, "--fail-above", "inuse_space=1G", "--", program, "return")
    assert markdown.verdict.startswith("Undecided")
    assert cases["inuse_space at most 1 GiB"].result == "skipped"


def test_timeout_is_a_case_with_its_stacks(run):
    markdown, cases = run(124, "--timeout", "1s", "--", "sleep", "1000")
    assert markdown.verdict == "Failed: 1 timeout"
    assert results_of(cases) == {"timeout: sleep 1000": "failure"}
    assert "nanosleep" in cases["timeout: sleep 1000"].text
    assert "nanosleep" in markdown.section("A timeout in sleep 1000")


def test_attach_inspect_and_stacks_have_reports(run, large):
    markdown, cases = run(0, "-p", large.pid, "--", "true")
    assert markdown.verdict == "No verdict: no budget was set"
    assert results_of(cases) == {"no budget": "skipped"}

    markdown, cases = run(3, "inspect", "-p", large.pid, "--fail-above", "inuse_space=1M")
    assert markdown.verdict == "Failed: 1 budget exceeded"
    assert "held by" in markdown.section("Heap")
    assert [case.result for case in cases.values()] == ["failure"]

    markdown, cases = run(0, "stacks", "-p", large.pid)
    assert markdown.verdict == "No verdict: no endless wait for a mutex was found"
    assert re.search(r"main \(.*forgetful.c:\d+\)", markdown.section("Threads"))


@pytest.mark.parametrize("kind", ["timed-normal", "first-timed-normal"])
def test_cycle_that_a_deadline_will_break_is_no_failure(run, start, kind):
    target = command(start("lock_waits"), f"cycle {kind} 2")
    markdown, _ = run(0, "stacks", "-p", target.pid)
    assert markdown.verdict == "No verdict: no endless wait for a mutex was found"
    assert "Deadlock until a timeout" in markdown.section("Threads")


@pytest.mark.parametrize("line", ["cycle normal 6", "abandon normal"])
def test_deadlock_that_stacks_finds_is_a_failure(run, start, line):
    target = command(start("lock_waits"), line)
    markdown, cases = run(0, "stacks", "-p", target.pid)
    assert markdown.verdict == "Failed: 1 deadlock"
    [case] = cases.values()
    assert case.result == "failure" and re.search(r"lock_wanted \(.*lock_waits.c:\d+", case.text)
    assert re.fullmatch(r"is deadlocked in lock_wanted \(\S+\)", case.text.splitlines()[0])


def test_profile_of_go_has_reports(run, tmp_path):
    go("run", SOURCES / "go_heap.go", tmp_path / "go.pb.gz")
    markdown, cases = run(3, "report", "go.pb.gz", "--fail-above", "inuse_space=512K")
    assert markdown.verdict == "Failed: 1 budget exceeded"
    assert "main.allocateInGo" in markdown.rows("call site")[0][2]
    [case] = cases.values()
    assert "main.allocateInGo" in case.text


@pytest.mark.parametrize(
    "name",
    [
        b"app::map<int, T*>::operator|(a&, b**) *x* _y_ ~~z~~ \\| \\\\| \\",
        b"``` `a` </code></details><b>]]> &amp; \"' [l](u) ![i](u) www.example.com a@example.com `",
        b"\x1b[31m\r\n# h\n```\t\xff\xc3 \xef\xbf\xbf \xc3\xa9",
    ],
    ids=["c++", "markup", "bytes"],
)
def test_names_stay_text(run, build, tmp_path, name):
    renaming = ["objcopy", "--redefine-sym", b"leak=" + name, "--redefine-sym", b"fault=f" + name]
    subprocess.run([*renaming, build("doomed", "-g0"), "odd"], cwd=tmp_path, check=True)
    words = ["./odd", "segv", "x", os.fsdecode(name)]
    markdown, cases = run(139, "--fail-above", "inuse_space=1K", "--", *words)

    shown = re.sub("[\0-\x1f\ufffd\uffff]", "?", name.decode(errors="replace"))
    function = shown.partition("@")[0]  # The rest of a symbol is its version.
    crash, budget = markdown.rows("finding")
    assert crash[2] == budget[2] == f"./odd segv x {shown}"
    assert f"f{function}" in crash[3]
    assert f"    f{function}" in markdown.section(f"A crash in ./odd segv x {shown}")
    assert markdown.rows("call site")[0][2].startswith(function)
    assert f"f{function}" in cases[f"crash: ./odd segv x {shown}"].message
    assert function in cases[f"inuse_space at most 1 KiB: ./odd segv x {shown}"].text


def test_markdown_of_many_failures_with_long_names_is_small(run, build, tmp_path):
    name = "`" * 20000
    renaming = [f"--redefine-sym={old}={name}{old}" for old in ("leak", "fault")]
    subprocess.run(["objcopy", *renaming, build("doomed", "-g0"), "odd"], cwd=tmp_path, check=True)
    script = 'for i in $(seq 60); do ./odd segv "$0" "case $i"; done 2>&-; true'
    markdown, cases = run(3, "--fail-above", "inuse_space=768K", "--", "sh", "-c", script, name)
    assert (tmp_path / "job.md").stat().st_size < 400 << 10
    assert markdown.verdict == "Failed: 60 crashes, 60 budgets exceeded, the command succeeded"
    assert "And 81 more" in markdown.text
    assert markdown.rows("finding")[0][2].endswith("` case 1")
    assert len(cases) == 121
