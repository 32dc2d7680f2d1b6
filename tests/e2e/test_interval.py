"""--interval and SIGUSR1 write profiles while the run goes on."""

import os
import signal

import pytest

from harness import pprof
from harness.go_tool import pprof_top
from harness.pprof_client import PprofClient
from harness.unharmed import assert_says
from harness.waiting import wait_until


def newest_with(directory, pattern, objects):
    """Waits until the newest matching profile has `objects` allocations, and returns its path.
    Profiles appear by rename, so a partial file is never read."""

    def find():
        paths = sorted(directory.glob(pattern))
        return paths and pprof.read(paths[-1]).total().alloc_objects == objects and paths[-1]

    return wait_until(find, f"a profile has {objects} calls")


def test_interval_files_and_a_scrape_show_what_leaked_between(start, attach, tmp_path, monkeypatch):
    monkeypatch.setenv("PPROF_TMPDIR", str(tmp_path))
    target = start("repeat")
    client = PprofClient(attach(target, "--interval", "1s", "-o", "at.%t.pb.gz", "--listen", 0))
    target.work("1 by_malloc 100")
    first = newest_with(tmp_path, "at.*.pb.gz", 1)
    first = first.rename(tmp_path / "first")
    target.work("1 by_calloc 700")
    second = newest_with(tmp_path, "at.*.pb.gz", 2).rename(tmp_path / "second")
    target.work("1 by_valloc 900")
    assert pprof_top("-unit=B", "-diff_base", first, second) == {"by_calloc": 700}
    assert pprof_top("-unit=B", "-diff_base", second, client.url + "heap") == {"by_valloc": 900}


@pytest.mark.only_fast
def test_file_is_replaced_and_survives_a_kill_of_the_tracer(start, attach, tmp_path):
    target = start("rounds")
    tracer = attach(target, "--interval", "100ms")
    for rounds in (1, 2, 3):
        target.work()
        newest_with(tmp_path, tracer.output.name, 2 * rounds)
    assert tracer.stop(signal.SIGKILL) == -signal.SIGKILL
    assert pprof.read(tracer.output).total().alloc_objects == 6
    assert "Wrote" not in tracer.stderr


def test_sigusr1_writes_now_and_the_run_goes_on(start, attach):
    target = start("rounds")
    tracer = attach(target)
    target.work()
    tracer.signal(signal.SIGUSR1)
    tracer.wait_for_message("Wrote")
    assert pprof.read(tracer.output).total().alloc_objects == 2
    target.work()
    assert tracer.finish().total().alloc_objects == 4


def test_failed_write_is_told_and_later_ones_work(start, attach, tmp_path):
    (tmp_path / "gone").mkdir()
    tracer = attach(start("rounds"), "--interval", "500ms", "-o", "gone/heap.pb.gz")
    os.rename(tmp_path / "gone", tmp_path / "away")
    tracer.wait_for_message("cmemprof-attach: cannot write")
    os.rename(tmp_path / "away", tmp_path / "gone")
    newest_with(tmp_path, "gone/heap.pb.gz", 0)
    assert tracer.stop() == 0


@pytest.mark.parametrize("options, word", [("1ms", "at least"), ("1s -o -", "file name")])
def test_interval_that_makes_no_sense_is_wrong_usage(tool, options, word):
    tracer = tool("--interval", *options.split(), "--", "true")
    assert tracer.wait() == 2
    assert_says(tracer.stderr, word)


def test_sigusr1_says_when_no_output_can_take_it(start, tool):
    tracer = tool("-p", start("rounds").pid, "-o", "-")
    tracer.wait_until_armed()
    tracer.signal(signal.SIGUSR1)
    assert "give -o a file name" in tracer.wait_for_message("cmemprof-attach: warning")
