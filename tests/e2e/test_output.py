"""The profile's metadata, the destinations of -o, and the summary on stderr."""

import os
import re
import shlex
import stat
import time

import pytest

from harness import pprof
from harness.go_tool import go_pprof
from harness.pprof import Values

WORK = "6 by_malloc 100 by_calloc 2048"
SITES = {"by_malloc": Values(6, 600, 3, 300), "by_calloc": Values(6, 12288, 3, 6144)}


@pytest.fixture
def target(start):
    return start("repeat")


@pytest.fixture
def run(target, tool, breakpoints):
    """run(*arguments) profiles WORK and returns the finished Tracer. It adds no -o of its own."""

    def run(*arguments, **options):
        common = ["-p", target.pid, "--breakpoints", breakpoints, "-r", 1]
        tracer = tool(*common, *arguments, **options)
        tracer.wait_until_armed()
        target.work(WORK)
        assert tracer.stop() == 0, tracer.stderr
        return tracer

    return run


def test_profile_has_the_sample_types_of_a_go_heap_profile(target, record):
    profile = record(target, WORK, rate="2K")
    assert profile.sample_types == [
        ("alloc_objects", "count"),
        ("alloc_space", "bytes"),
        ("inuse_objects", "count"),
        ("inuse_space", "bytes"),
    ]
    assert profile.default_sample_type == "inuse_space"
    assert (profile.period_type, profile.period) == (("space", "bytes"), 2048)


def test_profile_says_when_and_of_what_it_was_taken(target, record, build):
    before = time.time_ns()
    profile = record(target, WORK)
    assert before <= profile.time_nanos <= time.time_ns()
    assert profile.mappings[0].file == str(build("repeat"))
    comments = "\n".join(profile.comments)
    for fact in (re.escape(str(build("repeat"))), "rate", r"\b12\b", "SIGINT"):
        assert re.search(fact, comments)


def test_idle_target_gives_an_empty_profile_that_pprof_reads(target, attach):
    tracer = attach(target)
    assert tracer.finish().samples == []
    assert "Type: inuse_space" in go_pprof("-top", tracer.output)


def test_default_output_is_named_after_the_process(run, target, tmp_path):
    tracer = run()
    [path] = tmp_path.iterdir()
    assert path.name == f"cmemprof.repeat.{target.pid}.pb.gz"
    assert pprof.read(path).by_leaf() == SITES
    assert tracer.stdout == b""


def test_dash_writes_the_profile_to_stdout_alone(run, tmp_path):
    assert pprof.Profile(run("-o", "-").stdout).by_leaf() == SITES
    assert list(tmp_path.iterdir()) == []


def test_placeholders_become_the_pid_the_name_and_the_time_in_utc(run, target, tmp_path):
    def now():
        # Without an argument, gmtime() reads the coarse clock, which may lag the tracer's.
        return time.strftime("%Y%m%d%H%M%S", time.gmtime(time.time()))

    before = now()
    run("-o", "%p+%n+%t", env=os.environ | {"TZ": "EAST-9"})
    [path] = tmp_path.iterdir()
    pid, name, moment = path.name.split("+")
    assert (pid, name) == (str(target.pid), "repeat")
    assert before <= re.sub(r"\D", "", moment) <= now()


def test_each_of_several_outputs_gets_the_profile(run, tmp_path):
    tracer = run("-o", "first.pb.gz", "-o", "-", "--output", "second")
    files = {path.name: pprof.read(path).by_leaf() for path in tmp_path.iterdir()}
    assert files == {"first.pb.gz": SITES, "second": SITES}
    assert pprof.Profile(tracer.stdout).by_leaf() == SITES


def test_existing_file_is_replaced_whole_and_never_written_into(run, tmp_path):
    path = tmp_path / "heap.pb.gz"
    path.write_text("the previous profile")
    with path.open() as earlier_reader:
        run("-o", path)
        assert earlier_reader.read() == "the previous profile"
    assert pprof.read(path).by_leaf() == SITES
    assert list(tmp_path.iterdir()) == [path]


def test_fifo_is_written_in_place(run, spawn, tmp_path):
    """The reader exits at its first end of file, so the tracer's early check of the output must not
    open and close the FIFO."""
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    reader = spawn("dd", f"if={fifo}", "of=copy", "status=none")
    run("-o", fifo)
    assert reader.wait() == 0
    assert pprof.read(tmp_path / "copy").by_leaf() == SITES
    assert stat.S_ISFIFO(fifo.stat().st_mode)


def test_summary_gives_totals_and_the_top_call_sites_in_order(run):
    summary = run().stderr
    assert re.search(r"allocated +12\.6 KiB \(exact\) in 12 blocks", summary)
    assert re.search(r"in use +6\.\d+ KiB \(exact\) in 6 blocks.* since the attach", summary)
    assert re.search(r"samples +12 taken", summary)
    assert re.findall(r"by_\w+", summary) == ["by_calloc", "by_malloc"]


def test_summary_gives_a_command_that_opens_the_file(run, tmp_path):
    summary = run("-o", tmp_path / "my heap.pb.gz").stderr
    [arguments] = re.findall(r"go tool pprof (.*)", summary)
    assert "by_calloc" in go_pprof("-top", shlex.split(arguments)[-1])


def test_quiet_run_says_nothing_and_still_writes_the_profile(target, attach):
    tracer = attach(target, "-q", "--", "true", wait=False)
    assert tracer.profile().samples == []
    assert (tracer.stderr, tracer.stdout) == ("", b"")
