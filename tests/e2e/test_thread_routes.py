"""/debug/pprof/goroutine and /debug/pprof/threadcreate give the threads as Go gives goroutines."""

import re
import signal

import pytest

from harness.go_tool import pprof_top
from harness.pprof_client import PprofClient
from harness.thread_dumps import command, tids_by_name
from harness.unharmed import assert_rounds, assert_says, assert_unharmed
from harness.waiting import wait_until

pytestmark = pytest.mark.usefixtures("private_pprof")


def text_of(client, page):
    answer = client.get(page)
    assert answer.status == 200, answer.body
    return answer.body.decode()


def test_go_pprof_reads_both_routes_in_both_forms(start, tool):
    target = command(start("lock_waits"), "idle - 3")
    tracer = tool("-p", target.pid, "--listen", 0)
    tracer.wait_until_armed()
    client = PprofClient(tracer)
    command(target, "idle - 4", "brief - 20")
    for query in ("", "?debug=1"):
        waiting = pprof_top(f"{client.url}goroutine{query}", column="cum")
        assert (waiting["sleep_long"], waiting["_start"]) == (7, 1)
        made = pprof_top(f"{client.url}threadcreate{query}", column="cum")
        assert (made["make_idle_threads"], made["make_brief_threads"]) == (4, 20)
        assert made["_start"] == 24
    assert pprof_top(client.url + "threadcreate")["[before"] == 3
    text = text_of(client, "threadcreate?debug=1")
    assert text.startswith("threadcreate profile: total 28\n")
    assert_says(text, "[main thread]", "threads from before the attach are not known")


def test_goroutine_names_states_and_deadlocks(start, serve):
    target = start("lock_waits")
    code = target.code()
    client = serve(target)
    command(target, "idle - 4", "cycle normal 2", "spin")
    tids = tids_by_name(target.pid)

    counts = text_of(client, "goroutine?debug=1")
    assert counts.startswith("goroutine profile: total 8\n# Deadlock: thread ")
    assert re.findall(r"^(\d+) @ 0x", counts, re.MULTILINE) == ["2", "4", "1", "1"]
    each = text_of(client, "goroutine?debug=2")
    states = {int(tid): text for tid, text in re.findall(r"^goroutine (\d+) \[(.*)]:$", each, re.M)}
    assert each.startswith("Deadlock: ") and len(states) == 8
    assert states[tids["spinner"]] == "running, thread spinner"
    assert states[tids["idle"]] == "sleeping in clock_nanosleep, thread idle"
    assert f"held by {tids['ring-1']} (ring-1)" in states[tids["ring-0"]]
    assert re.search(r"\nlock_wanted\(\.\.\.\)\n\t\S*lock_waits.c:\d+\n", each)
    assert {s.labels["thread"] for s in client.profile("goroutine").samples} == set(tids)

    target.signal(signal.SIGSTOP)
    wait_until(lambda: text_of(client, "goroutine?debug=2").count("[stopped") == 8, "it stops")
    target.signal(signal.SIGCONT)
    assert client.get("goroutine?seconds=1").status == 400
    assert client.tracer.stop() == 0
    assert_unharmed(target, code)


def test_scrapes_of_threads_lose_no_allocation_and_show_no_frame_of_ours(start, serve):
    target = start("rounds")
    client = serve(target)
    for _ in range(20):
        answers = [client.start(page) for page in ("goroutine?debug=2", "heap", "threadcreate")]
        target.work()
        threads, *others = (answer() for answer in answers)
        assert [answer.status for answer in (threads, *others)] == [200] * 3
        assert b"\nmain(...)" in threads.body and b"gate_" not in threads.body
    assert_rounds(client.tracer.finish(), 20)


@pytest.mark.only_fast
def test_thread_that_does_not_stop_is_read_as_it_waits(start, serve):
    target = start("stuck_thread")
    client = serve(target)
    command(target, "vfork")
    assert_says(text_of(client, "goroutine?debug=2"), "uninterruptible in vfork", "wait_in_vfork")
    target.work("wake")


@pytest.mark.only_fast
def test_every_followed_process_is_listed(build, launch):
    tracer = launch("sh", "-c", f"{build('lock_waits')}; true", options=["--listen", 0])
    tracer.send("idle - 2")
    assert [tracer.lines.line(), tracer.lines.line()] == ["ready", "done"]
    wait_until(lambda: "serving" in tracer.messages_so_far(), "it serves")
    client = PprofClient(tracer)
    for page in ("goroutine", "threadcreate"):
        counts = {"sh": 0, "lock_waits": 0}
        for sample in client.profile(page).samples:
            counts[sample.labels["process"]] += sample.values[page]
        assert counts == {"sh": 1, "lock_waits": 3}
