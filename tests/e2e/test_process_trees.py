"""Child processes and the programs that they exec are profiled, each up to its own end."""

import os
import re
import subprocess

import pytest

from harness import pprof, procfs
from harness.pprof import Values, totals
from harness.unharmed import (
    ONE_ROUND, assert_detached, assert_rounds, assert_says, forbid_core_dumps
)

MIB = 1 << 20


def by_process(profile, leaf):
    keys = {(each.labels["pid"], each.labels["process"]) for each in profile.samples_at(leaf)}
    return {
        key: totals(each for each in profile.samples_at(leaf) if each.labels["pid"] == key[0])
        for key in keys
    }


def test_script_and_its_children_go_into_one_labelled_profile(build, launch):
    doomed = build("doomed")
    script = f"{doomed} spike; ({doomed} segv) 2>/dev/null; {doomed} kill; exit 0"
    tracer = launch("sh", "-c", script, preexec_fn=forbid_core_dumps)
    leaks = by_process(tracer.profile(), "leak")
    assert list(leaks.values()) == 3 * [Values(16, MIB, 16, MIB)]
    assert {name for _, name in leaks} == {"doomed"}

    table = re.search(r" +pid +peak +command +ending\n((?:.+\n)+)", tracer.stderr)[1]
    assert re.match(r" *\d+ +4 MiB +\S+ ?\S* +exited with status 0", table)
    assert "(SIGSEGV)" in table and "(SIGKILL)" in table
    assert tracer.report()["peak_of_all"]["value"] < 5 * MIB


def test_children_are_left_alone_on_request(build, launch):
    tracer = launch("sh", "-c", f"{build('doomed')} return; exit", options=["--no-follow-forks"])
    assert not tracer.profile().samples_at("leak")


def test_files_of_each_process_never_overwrite_each_other(build, launch, tmp_path):
    script = f"{build('doomed')} return; {build('doomed')} return; exit"
    assert launch("sh", "-c", script, options=["--per-process", "-o", "%n.txt"]).wait() == 0
    profiles = [pprof.read(path) for path in tmp_path.glob("heap.*.pb.gz")]
    assert sorted(each.at("leak").inuse_space for each in profiles) == [0, MIB, MIB]
    assert len(list(tmp_path.glob("doomed.*.txt"))) == 2


def test_workers_that_exist_and_that_are_born_later_are_included(start, attach):
    target = start("prefork")
    code = target.code()
    tracer = attach(target, "--follow-forks")
    target.work()
    rounds = by_process(tracer.finish(), "allocate_round")
    workers = procfs.children(target.pid)
    assert rounds == {(pid, "prefork"): ONE_ROUND for pid in [target.pid, *workers]}
    assert len(workers) == 3
    assert_detached(target, code)
    assert all(procfs.executable_bytes(pid) == code for pid in workers)
    target.work()


def test_child_that_outlives_the_command_is_released(build, launch, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    script = f"""exec 3<&0 4>&1; {build('rounds')} <&3 >fifo 2>&- & echo $!
                 exec 5<fifo; read ready <&5; cat <&5 >&4 2>&- &"""
    tracer = launch("sh", "-c", script)
    pid = int(tracer.lines.line())
    assert_rounds(tracer.profile(), 0)
    assert procfs.status(pid)["TracerPid"] == "0"
    assert "was still running" in tracer.stderr
    tracer.send()
    assert tracer.lines.line() == "done"


@pytest.mark.not_in_guest("its compiler runs on the host")
def test_make_with_parallel_jobs_builds_the_same(launch, tmp_path):
    rules = ".PHONY: all\nall: a.o b.o c.o\n%.o:\n\techo 'int $*;' | cc -xc -c - -o $@\n"
    (tmp_path / "Makefile").write_text(rules)
    tracer = launch("make", "-j3", options=["-r", "64K"], stdin=subprocess.DEVNULL)
    assert "cc1" in {each.labels["process"] for each in tracer.profile().samples}
    assert len(list(tmp_path.glob("?.o"))) == 3
    assert_says(tracer.stderr, "in all processes together")
