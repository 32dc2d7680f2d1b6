"""`stacks` shows where each thread of a process or a core file is, and who holds its mutex."""

import json
import os
import re
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from harness import cores, cpu, pprof, procfs
from harness.glibcs import debian_glibc, old_glibc
from harness.go_tool import pprof_top
from harness.namespaces import unshare
from harness.thread_dumps import (
    by_name, command, dumped, functions, tids_by_name, wait_until_settled
)
from harness.unharmed import assert_says, assert_unharmed, wait_until_asleep
from harness.waiting import TIMEOUT, wait_until

KINDS = ["normal", "recursive", "errorcheck", "adaptive", "robust", "inherit", "shared"]
OTHER_WAITS = ["condition", "reader", "writer", "semaphore", "barrier", "join", "stream", "futex"]
AN_HOUR = 3_600_000
E_MACHINE = 18  # Its offset in an ELF header.
IS_AARCH64 = cpu.NAME == "aarch64"
# The system calls that glibc makes for these functions.
SYSCALL_OF = {"sigtimedwait": "rt_sigtimedwait", "socket_recv": "recvfrom"}
if IS_AARCH64:
    SYSCALL_OF |= {"epoll_wait": "epoll_pwait", "poll": "ppoll", "vfork": "clone"}

# Prints each thread's id, and the pc of each of its frames that is really on the stack.
GDB_SCRIPT = """
import json
def pcs(frame):
    while frame:
        if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
            yield frame.pc(), frame.name()
        frame = frame.older()
stacks = {}
for thread in gdb.selected_inferior().threads():
    thread.switch()
    stacks[thread.ptid[1]] = {"name": thread.name, "frames": list(pcs(gdb.newest_frame()))}
print("STACKS", json.dumps(stacks))
"""


def text_of(tool, *arguments):
    tracer = tool("stacks", *arguments)
    assert tracer.wait() == 0, tracer.stderr
    return tracer.stdout.decode()


def assert_ring(process, tids, size):
    ring = [tids[f"ring-{index}"] for index in range(size)]
    threads = {thread["tid"]: thread for thread in process["threads"]}
    assert [threads[tid]["mutex"]["owner"] for tid in ring] == ring[1:] + ring[:1]
    assert [sorted(cycle) for cycle in process["deadlocks"]] == [sorted(ring)]
    assert {tid for tid in threads if threads[tid]["deadlocked"]} == set(ring)
    assert process["threads"][0]["tid"] in ring


def assert_no_mutex(process):
    threads = by_name(process)
    assert {name: (threads[name]["syscall"], threads[name]["mutex"]) for name in OTHER_WAITS} == {
        name: ("futex", None) for name in OTHER_WAITS
    }


def test_text_has_the_deadlock_first_and_equal_stacks_once(start, tool):
    target = command(start("lock_waits"), "idle - 12", "cycle normal 2", "spin")
    code, tids = target.code(), tids_by_name(target.pid)
    heading, deadlock, ring, idle, *rest = text_of(tool, "-p", target.pid).split("\n\n")
    assert heading == f"{target.pid} (lock_waits): 16 threads"
    assert re.fullmatch(
        r"Deadlock: thread (\d+ \(ring-.\)) waits for mutex 0x\w+, held by \d+ \(ring-.\), "
        r"which waits for mutex 0x\w+, held by \1\.",
        deadlock,
    )
    assert ring.startswith("2 threads:") and re.search(r"lock_wanted \(.*lock_waits.c:\d+", ring)
    assert f"{tids['ring-0']} (ring-0): sleeping in futex, waiting for mutex" in ring
    assert idle.startswith("12 threads:") and idle.count("sleep_long") == 1
    assert "(idle): sleeping in clock_nanosleep" in idle
    assert_says("".join(rest), "(spinner): running\n", "(lock_waits): sleeping in read", "main (")
    assert_unharmed(target, code)


@pytest.mark.parametrize("kind", [*KINDS, "timed-normal", "timed-robust", "timed-inherit"])
def test_owner_and_cycle_are_found_for_each_kind_of_mutex(start, tool, kind):
    # glibc forgets the mutex of a timed wait that the kernel refuses because it closes a cycle.
    cycle = kind.replace("timed-inherit", "inherit")
    target = command(start("lock_waits"), f"held {kind}", f"cycle {cycle} 3")
    tids = tids_by_name(target.pid)
    for _ in range(2):  # The first stop turns a timed wait into restart_syscall.
        process = dumped(tool, "-p", target.pid)
        assert_ring(process, tids, 3)
        threads = by_name(process)
        mutex = threads["waiter"]["mutex"]
        assert (mutex["owner"], mutex["owner_is"]) == (tids["holder"], "listed")
        assert mutex["timed"] == ("timed" in kind) and threads["waiter"]["syscall"] == "futex"
        assert threads["holder"]["syscall"] == "clock_nanosleep"
        wait_until_settled(target.pid)


@pytest.mark.parametrize("kind", ["normal", "inherit"])
def test_thread_that_locks_its_own_mutex_and_an_owner_that_exited(start, tool, kind):
    target = command(start("lock_waits"), f"cycle {kind} 1", f"abandon {kind}")
    process = dumped(tool, "-p", target.pid)
    assert_ring(process, tids_by_name(target.pid), 1)
    assert by_name(process)["waiter"]["mutex"]["owner_is"] == "gone"
    wait_until_settled(target.pid)
    assert_says(text_of(tool, "-p", target.pid), "held by itself.", "Abandoned mutex", "has exited")


@pytest.mark.parametrize(
    "flags",
    [tuple, lambda: ("-static",), lambda: old_glibc("2.17"), lambda: debian_glibc("sid")],
    ids=["system", "static", "2.17", "sid"],
)
def test_only_mutexes_are_called_mutexes_with_any_glibc(start, tool, flags):
    target = command(start("lock_waits", flags=flags()), "others", "cycle recursive 2")
    process = dumped(tool, "-p", target.pid)
    assert_no_mutex(process)
    assert_ring(process, tids_by_name(target.pid), 2)


def test_owners_have_our_tids_in_a_pid_namespace(build, spawn, tool):
    target = spawn(*unshare("--pid", "--fork", "--kill-child"), build("lock_waits"))
    target.expect("ready")
    [pid] = procfs.children(target.pid)
    command(target, "others", "cycle normal 2", pid=pid)
    process = dumped(tool, "-p", pid)
    assert_no_mutex(process)
    assert_ring(process, tids_by_name(pid), 2)


def test_stopped_process_is_shown_stopped_and_stays_so(start, tool):
    target = command(start("lock_waits"), "cycle normal 2", "spin")
    target.signal(signal.SIGSTOP)
    wait_until(lambda: target.states() == {"T"}, "it has stopped")
    process = dumped(tool, "-p", target.pid)
    assert {thread["state"] for thread in process["threads"]} == {"stopped"}
    assert_ring(process, tids_by_name(target.pid), 2)
    wait_until(lambda: target.states() == {"T"}, "it is stopped again")
    target.signal(signal.SIGCONT)
    target.work()


def test_main_thread_that_has_exited_is_listed(start, tool):
    target = command(start("lock_waits"), "cycle normal 2")
    target.send("leave")
    wait_until(lambda: "Z" in target.states(), "the main thread has exited")
    process = dumped(tool, "-p", target.pid)
    assert by_name(process)["lock_waits"]["state"] == "exited"
    assert_ring(process, tids_by_name(target.pid), 2)


@pytest.mark.parametrize("call", ["epoll_wait", "poll", "sigtimedwait", "socket_recv", "read"])
def test_blocked_call_goes_on(start, tool, call):
    target = start("blocking_call", call)
    target.send(AN_HOUR)
    target.expect("calling")
    expected = SYSCALL_OF.get(call, call)
    for _ in range(2):
        wait_until_asleep(target)
        [main] = (t for t in dumped(tool, "-p", target.pid)["threads"] if t["tid"] == target.pid)
        assert (main["state"], main["syscall"]) == ("sleeping", expected)
    wait_until_asleep(target)
    target.signal(signal.SIGUSR1)
    target.expect("interrupted by a handler")


def assert_has_unstopped_stack(thread, caller):
    """On aarch64 the return address of a leaf function is in a register that /proc lacks."""
    assert ("[truncated]" if IS_AARCH64 else caller) in functions(thread)


def test_thread_that_does_not_stop_still_has_its_stack(start, tool):
    target = start("stuck_thread")
    code = target.code()
    command(target, "vfork")
    threads = dumped(tool, "-p", target.pid)["threads"]
    [stuck] = (thread for thread in threads if thread["tid"] != target.pid)
    assert stuck["state"] == "uninterruptible"
    assert stuck["syscall"] == SYSCALL_OF.get("vfork", "vfork")
    assert_has_unstopped_stack(stuck, "wait_in_vfork")
    target.work("wake")
    assert_unharmed(target, code)


@pytest.mark.needs_root("make a userfaultfd that the kernel itself waits for")
def test_process_of_which_no_thread_stops_is_read_and_left_untraced(start, tool):
    target = start("stuck_thread")
    target.send("main")
    waker = int(target.read_line())
    wait_until(lambda: target.states() == {"D"}, "it waits in the kernel")
    [thread] = dumped(tool, "-p", target.pid)["threads"]
    assert thread["state"] == "uninterruptible"
    assert_has_unstopped_stack(thread, "sleep_in_kernel")
    assert target.tracer_pids() == {0}
    os.kill(waker, signal.SIGKILL)
    target.expect("done")


def test_files_count_the_threads(start, tool, tmp_path):
    target = command(start("lock_waits"), "idle - 5", "cycle normal 2")
    outputs = ["t.pb.gz", "t.folded", "t.svg", "t.txt", "t.json"]
    text = text_of(tool, "-p", target.pid, *(word for name in outputs for word in ("-o", name)))
    assert (tmp_path / "t.txt").read_text() == text
    top = pprof_top(tmp_path / "t.pb.gz", column="cum")
    assert (top["sleep_long"], top["lock_wanted"], top["main"]) == (5, 2, 1)
    profile = pprof.read(tmp_path / "t.pb.gz")
    assert profile.sample_types == [("goroutine", "count")] == [profile.period_type]
    assert {s.labels["thread"] for s in profile.samples} == set(tids_by_name(target.pid))
    folded = (tmp_path / "t.folded").read_text().splitlines()
    assert sorted(int(line.split()[-1]) for line in folded) == [1, 2, 5]
    boxes = ElementTree.parse(tmp_path / "t.svg").findall("{*}g")
    assert boxes[0].get("data-value") == "8"
    assert json.loads((tmp_path / "t.json").read_text())["totals"]["goroutine"]["value"] == 8
    saved = tool("report", "t.pb.gz")
    assert saved.wait() == 0 and saved.stdout.decode() == text


def test_process_that_is_traced_or_gone_is_refused(start, tool):
    target = start("lock_waits")
    profiler = tool("-p", target.pid)
    profiler.wait_until_armed()
    refused = tool("stacks", "-p", target.pid)
    assert refused.wait() == 1
    assert_says(refused.stderr, "already traced", profiler.pid, "/debug/pprof/goroutine")
    assert profiler.stop() == 0 and target.finish() == 0
    gone = tool("stacks", "-p", target.pid)
    assert gone.wait() == 1
    assert_says(gone.stderr, f"cannot read the stacks of {target.pid}")


# ---- Core files


@pytest.mark.parametrize("make_core", [cores.by_gcore, cores.by_kernel])
def test_core_file_has_the_stacks_and_the_deadlock(start, tool, tmp_path, make_core):
    target = command(start("lock_waits"), "others", "cycle normal 2", "spin")
    tids = tids_by_name(target.pid)
    process = dumped(tool, "--core", make_core(target, tmp_path))
    assert_ring(process, tids, 2)
    threads = {thread["tid"]: thread for thread in process["threads"]}
    assert set(threads) == set(tids.values())
    assert sum(thread["mutex"] is not None for thread in threads.values()) == 2
    assert threads[tids["spinner"]]["state"] == "running"
    assert "spin" in functions(threads[tids["spinner"]])
    assert not any("[truncated]" in functions(thread) for thread in threads.values())


def test_core_file_whose_program_has_moved_needs_exe(build, spawn, tool, tmp_path):
    program = tmp_path / "moved"
    program.write_bytes(build("lock_waits").read_bytes())
    program.chmod(0o755)
    target = spawn(program)
    target.expect("ready")
    core = cores.by_gcore(command(target, "cycle normal 2"), tmp_path)
    program.unlink()
    text = text_of(tool, "--core", core)
    assert_says(text, "Deadlock", "Give the program with --exe")
    assert "[truncated]" in text or IS_AARCH64  # There, glibc's frame pointers lead on.
    assert "lock_wanted" in text_of(tool, "--core", core, "--exe", build("lock_waits"))
    os.truncate(core, core.stat().st_size // 2)
    refused = tool("stacks", "--core", core)
    assert refused.wait() == 1
    assert_says(refused.stderr, core, "truncated")


@pytest.mark.parametrize("verb", ["stacks", "inspect"])
def test_core_file_of_the_other_cpu_is_refused(start, tool, tmp_path, verb):
    core = cores.by_kernel(start("lock_waits"), tmp_path)
    name, elf_machine = ("x86-64", 62) if IS_AARCH64 else ("aarch64", 183)
    with open(core, "r+b") as file:
        os.pwrite(file.fileno(), elf_machine.to_bytes(2, "little"), E_MACHINE)
    refused = tool(verb, "--core", core)
    assert refused.wait() == 1
    assert_says(refused.stderr, f"another CPU, {name}", f"the build of cmemprof-attach for {name}")


# ---- Agreement with gdb


def stacks_by_gdb(tmp_path, *arguments):
    script = tmp_path / "stacks.py"
    script.write_text(GDB_SCRIPT)
    settings = ["debuginfod enabled off", "backtrace past-main on"]
    gdb = ["gdb", "-nx", "-batch", *(f"-iex=set {setting}" for setting in settings), "-x", script]
    output = subprocess.run(
        [*gdb, *map(str, arguments)], capture_output=True, text=True, timeout=TIMEOUT, check=True
    )
    found = re.search(r"^STACKS (.*)", output.stdout, re.MULTILINE)
    assert found, output.stderr
    return {int(tid): thread for tid, thread in json.loads(found[1]).items()}


def assert_agrees(process, expected, program_start):
    """We show a caller at its return address minus one, and the program where it was linked."""
    assert {thread["tid"] for thread in process["threads"]} == set(expected)
    for thread in process["threads"]:
        pcs = {}
        for frame in thread["stack"]:
            bias = program_start if "redis" in frame["module"] else 0
            pcs[int(frame["address"], 16) + bias] = frame["function"]
        frames = expected[thread["tid"]]["frames"]
        [innermost, *callers] = pcs
        assert callers == [pc - 1 for pc, _ in frames[1:]]
        # The kernel rewinds a call to its svc. In a core file we show the pc past that.
        assert innermost - frames[0][0] in ((0, 4) if IS_AARCH64 else (0,))
        for ours, (pc, theirs) in zip(pcs.values(), frames):
            if theirs and program_start <= pc < program_start + (1 << 30):
                assert ours == theirs


def test_stacks_agree_with_gdb_on_redis_and_on_its_core(spawn, tool, tmp_path):
    options = ["--port", 0, "--unixsocket", "redis.sock", "--save", "", "--io-threads", 3]
    target = spawn("redis-server", *options)
    while "ready to accept connections" not in target.read_line().lower():
        pass
    wait_until(lambda: "io_thd_2" in tids_by_name(target.pid), "its threads have their names")
    program = os.readlink(f"/proc/{target.pid}/exe")
    program_start = int(procfs.mappings(target.pid)[0].split("-")[0], 16)

    def is_stopped_while_idle():
        """Its timer wakes it, so both tools are shown one moment. Idle I/O threads wait for a
        mutex that the main thread holds."""
        target.signal(signal.SIGCONT)
        wait_until_settled(target.pid)
        target.signal(signal.SIGSTOP)
        wait_until(lambda: target.states() == {"T"}, "it has stopped")
        return by_name(dumped(tool, "-p", target.pid))["redis-server"]["syscall"]

    wait_until(is_stopped_while_idle, "it has stopped in a system call")
    process = dumped(tool, "-p", target.pid)
    expected = stacks_by_gdb(tmp_path, "-p", target.pid)
    assert len(expected) >= 6
    assert_agrees(process, expected, program_start)
    assert {t["tid"]: t["name"] for t in process["threads"]} == {
        tid: thread["name"] for tid, thread in expected.items()
    }
    assert by_name(process)["io_thd_1"]["mutex"]["owner"] == target.pid
    assert process["deadlocks"] == []

    core = cores.by_gcore(target, tmp_path)
    expected = stacks_by_gdb(tmp_path, program, core)
    assert_agrees(dumped(tool, "--core", core), expected, program_start)
