"""Samples carry the name of their thread, as the label "thread"."""

import json
import os
import re
import socket
from collections import Counter

import pytest

from harness import pprof, procfs
from harness.faults import with_preload
from harness.go_tool import go, go_pprof, pprof_top
from harness.namespaces import unshare
from harness.pprof_client import PprofClient
from harness.programs import SOURCES
from harness.waiting import wait_until

MAIN = "named_threads"
POOLS = ["worker-1", "worker-2", "flusher"]  # With "together", they allocate 32, 64 and 128 bytes.


def calls(profile):
    """The calls of allocate(), by label and size class."""
    counts = Counter()
    for sample in profile.samples_at("allocate"):
        key = sample.labels.get("thread"), sample.labels["bytes"]
        counts[key] += sample.values["alloc_objects"]
    return dict(counts)


@pytest.fixture(params=["by_pointer", "by_stack"])
def kernel(request, build):
    """Options for attach(). Before Linux 5.9, the gate cannot read the thread pointer."""
    if request.param == "by_pointer":
        return {}
    return with_preload(build("old_auxv_shim", "-shared", "-fPIC"), {})


def test_old_and_new_threads_have_their_folded_names(start, attach, kernel):
    target = start(MAIN, *POOLS)
    tracer = attach(target, **kernel)
    for line in ("start worker-30", "together 200", "allocate 0 5 1000"):
        target.work(line)
    assert calls(tracer.finish()) == {
        ("worker-*", 32): 200,
        ("worker-*", 64): 200,
        ("flusher", 128): 200,
        ("worker-*", 256): 200,
        (MAIN, 1024): 5,
    }


@pytest.mark.only_fast
def test_default_options_name_the_threads_that_allocate_most(start, tool, tmp_path):
    target = start(MAIN, *POOLS)
    output = tmp_path / "heap.pb.gz"
    tracer = tool("-p", target.pid, "-o", output, output=output)
    tracer.wait_until_armed()
    target.work("together 3000000")
    assert set(calls(tracer.finish())) == {("worker-*", 32), ("worker-*", 64), ("flusher", 128)}
    pattern = r"^  threads    (?=.*flusher \D*(\d+)%)(?=.*worker-\* \D*(\d+)%)"
    shares = re.search(pattern, tracer.stderr, re.MULTILINE)
    assert sum(map(int, shares.groups())) in (99, 100, 101)


def test_launched_command_has_labels_from_its_start(build, launch):
    tracer = launch(build(MAIN), "flusher")
    tracer.send("allocate 0 3 100")
    tracer.send("allocate 1 4 1000")
    tracer.process.stdin.close()
    assert calls(tracer.profile()) == {(MAIN, 128): 3, ("flusher", 1024): 4}


def test_threads_that_exit_at_once_and_reuse_a_stack_keep_their_names(start, record):
    profile = record(start(MAIN, "idle"), "brief 100")
    assert calls(profile) == {("early-*", 128): 100, ("late-*", 1024): 100}


@pytest.mark.only_fast
def test_reused_stack_gives_no_wrong_name(start, attach, kernel):
    target = start(MAIN, "idle")
    tracer = attach(target, **kernel)
    target.work("brief 100")
    named = {key for key in calls(tracer.finish()) if key[0]}
    assert named == {("early-*", 128), ("late-*", 1024)}


@pytest.mark.only_fast
@pytest.mark.only_on("x86_64")  # Elsewhere the gate always has the thread pointer.
def test_coroutine_has_the_label_of_the_thread_that_runs_it_or_none(start, attach, kernel):
    target = start(MAIN, "reader", "writer")
    tracer = attach(target, **kernel)
    for line in ["coroutine 1 100", "coroutine 2 1000"] * 3:
        target.work(line)
    reader, writer = (None, None) if kernel else ("reader", "writer")
    assert calls(tracer.finish()) == {(reader, 128): 3, (writer, 1024): 3}


@pytest.mark.only_fast
def test_thread_that_shares_its_tls_is_not_taken_for_the_other(start, attach, kernel):
    target = start(MAIN)
    tracer = attach(target, **kernel)
    target.work("twin")
    assert calls(tracer.finish()) == {(None, 128): 1}


@pytest.mark.only_fast
def test_thread_that_waits_in_vfork_keeps_its_label(start, serve):
    target = start(MAIN, "idle")
    client = serve(target, "--follow-forks")
    target.send("spawn")
    target.expect("waiting")
    assert calls(client.profile("heap?labels=thread")) == {(MAIN, 128): 10}
    target.work()


def test_calls_before_an_exec_do_not_get_the_new_name(start, attach):
    target = start(MAIN)
    tracer = attach(target)
    target.send("exec 0")
    assert calls(tracer.profile()) == {(MAIN, 128): 10}


@pytest.mark.only_fast
def test_calls_that_are_drained_in_the_middle_of_an_exec_keep_their_label(start, serve):
    target = start(MAIN)
    client = serve(target)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        target.send(f"exec {listener.getsockname()[1]}")
        wait_until(lambda: procfs.status(target.pid)["Name"] == "true", "the exec renames it")
        assert calls(client.profile("heap?labels=thread")) == {(MAIN, 128): 10}


def test_calls_around_a_rename_get_the_right_name_or_none(start, attach, breakpoints):
    target = start(MAIN, "alpha")
    tracer = attach(target)
    for before, name, after in [(100, "beta", 1000), (1000, "alpha", 100)] * 10:
        for line in (f"allocate 1 5 {before}", f"rename 1 {name}", f"allocate 1 5 {after}"):
            target.work(line)
        target.work("brief 1")  # The exit of a thread drains the ring.
    counts = calls(tracer.finish())
    assert ("alpha", 128) in counts and not {("beta", 128), ("alpha", 1024)} & set(counts)
    if breakpoints == "trap":
        assert (counts["alpha", 128], counts["beta", 1024]) == (100, 100)


@pytest.mark.only_fast
@pytest.mark.not_in_guest("its threads starve the profiler for over 2 s")
def test_thousand_threads_with_many_names_have_a_bounded_number_of_labels(start, record):
    names = ["".join("ghijklmnop"[int(digit)] for digit in str(number)) for number in range(1000)]
    counts = Counter()
    for (label, size), count in calls(record(start(MAIN, *names), "together 2")).items():
        assert label == "[other threads]" or size == 16 << (names.index(label) + 1) % 16
        counts[label] += count
    assert counts.pop("[other threads]") == 1800
    assert list(counts.values()) == [2] * 100


@pytest.mark.only_fast
def test_process_in_another_pid_namespace_has_labels(build, spawn, tool, tmp_path):
    outer = spawn(*unshare("--pid", "--fork", "--kill-child"), build(MAIN), *POOLS)
    outer.expect("ready")
    [pid] = procfs.children(outer.pid)
    output = tmp_path / "heap.pb.gz"
    tracer = tool("-p", pid, "-r", 1, "-o", output, output=output)
    tracer.wait_until_armed()
    outer.work("together 1")
    assert calls(tracer.finish()) == {("worker-*", 32): 1, ("worker-*", 64): 1, ("flusher", 128): 1}


@pytest.mark.only_fast
def test_summary_and_json_give_each_label_its_share(start, attach, tmp_path):
    target = start(MAIN, *POOLS, os.fsdecode(b'"a\\\n\xff'))
    tracer = attach(target, "-o", tmp_path / "report.json")
    for line in ("together 100", "allocate 0 1 8"):
        target.work(line)
    tracer.finish()
    assert '  threads    "a\\?? allocated 53%, flusher 27%, worker-* 20%, and 1 more\n' in (
        tracer.stderr
    )
    threads = json.loads((tmp_path / "report.json").read_text())["threads"]
    assert [
        (each["name"], each["values"]["alloc_space"], each["values"]["inuse_space"])
        for each in threads
        if each["name"]  # Pages that a stack has gained have no label.
    ] == [('"a\\??', 25600, 256), ("flusher", 12800, 128), ("worker-*", 9600, 96), (MAIN, 8, 8)]


@pytest.mark.only_fast
def test_top_stacks_are_summed_over_threads(start, attach, tmp_path):
    target = start(MAIN, *POOLS)
    tracer = attach(target, "-o", tmp_path / "report.json")
    for line in ("allocate 1 1 100", "allocate 3 1 100"):
        target.work(line)
    tracer.finish()
    stacks = json.loads((tmp_path / "report.json").read_text())["top_stacks"]
    assert [each["values"]["inuse_space"] for each in stacks] == [200]


@pytest.mark.only_fast
def test_summary_has_no_line_for_a_single_label(start, attach):
    target = start(MAIN, "worker-1", "worker-2")
    tracer = attach(target)
    target.work("together 10")
    tracer.finish()
    assert "  threads " not in tracer.stderr


@pytest.mark.only_fast
def test_summary_has_no_line_for_the_commands_of_a_shell(launch):
    tracer = launch("bash", "-c", "ls / | sort; true")
    labels = {each.labels.get("thread") for each in tracer.profile().samples}
    assert {"bash", "ls", "sort"} <= labels
    assert "  threads " not in tracer.stderr


@pytest.mark.only_fast
def test_go_pprof_filters_by_thread_and_still_merges(start, attach, tmp_path):
    target = start(MAIN, *POOLS)
    tracer = attach(target)
    target.work("together 1")
    tracer.finish()
    tags = " ".join(go_pprof("-tags", "-unit=B", tracer.output).split())
    assert re.search(r"thread: Total 224\S* 128\S* \(57.14%\): flusher 96\S* .*: worker-\*", tags)
    assert pprof_top("-unit=B", "-tagfocus=thread=worker", tracer.output) == {"allocate": 96}
    go("run", SOURCES / "go_heap.go", tmp_path / "go.pb.gz")
    merged = pprof_top("-sample_index=inuse_space", "-unit=B", tracer.output, tmp_path / "go.pb.gz")
    assert (merged["allocate"], merged["main.allocateInGo"]) == (224, 1 << 20)


@pytest.mark.only_fast
@pytest.mark.not_in_guest("its pprof runs on the host")
def test_scrape_has_the_label_only_if_it_asks(start, serve):
    target = start(MAIN, "worker-1", 'a"b')
    client = serve(target)
    for line in ("allocate 1 2 100", "allocate 2 3 100"):
        target.work(line)
    plain, labelled = client.start("heap"), client.start("heap?labels=thread")
    [merged] = pprof.Profile(plain().body).samples
    assert (merged.labels, merged.values["alloc_objects"]) == ({"bytes": 128}, 5)
    assert calls(pprof.Profile(labelled().body)) == {("worker-*", 128): 2, ('a"b', 128): 3}

    plain = client.get("heap?debug=1").body.decode()
    assert "\n2: 200 [5: 500] @" in plain and "# labels" not in plain
    page = "heap?debug=1&labels=thread"
    entries = re.findall(r"\[(\d+): \d+\] @.*\n# labels: (.*)", client.get(page).body.decode())
    assert {json.loads(text)["thread"]: count for count, text in entries} == {
        "worker-*": "2",
        'a"b': "3",
    }
    assert sum(pprof_top("-unit=B", client.url + page).values()) == 200


@pytest.mark.only_fast
def test_difference_has_the_label_only_if_it_asks(start, serve):
    target = start(MAIN, *POOLS)
    client = serve(target)
    target.work("together 10")
    client.profile()  # The first request loads debug files, which can take seconds.
    plain, labelled = client.start("heap?seconds=4"), client.start("heap?seconds=4&labels=thread")
    client.get("heap")  # Requests are handled in order, so the 4 s have now begun.
    for line in ("allocate 1 2 100", "allocate 3 3 100"):
        target.work(line)
    assert calls(pprof.Profile(plain().body)) == {(None, 128): 5}
    assert calls(pprof.Profile(labelled().body)) == {("worker-*", 128): 2, ("flusher", 128): 3}


@pytest.mark.only_fast
@pytest.mark.parametrize("page", ["allocs", "allocs?labels=thread"])
def test_scraped_figures_never_fall_when_threads_are_renamed(start, attach, page):
    target = start(MAIN, *POOLS)
    client = PprofClient(attach(target, "--listen", 0, rate=3000))
    earlier = {}
    for name in ["worker-1"] * 3 + ["scanner"] * 5 + ["flusher", "worker-1", "scanner"]:
        target.work(f"rename 1 {name}")
        target.work("together 5000")
        samples = client.profile(page).samples
        now = {(*each.stack, *each.labels.items()): each.values for each in samples}
        assert len(now) == len(samples)
        for key, values in earlier.items():
            assert now[key]["alloc_space"] >= values["alloc_space"]
            assert now[key]["alloc_objects"] >= values["alloc_objects"]
        earlier = now
    assert any(("thread", "scanner") in key for key in earlier) == ("labels" in page)


@pytest.mark.only_fast
def test_mappings_have_the_label_and_cancel_out_in_a_difference(start, serve):
    target = start("growth")
    client = serve(target)
    target.work("leak_map 8")
    page = "heap?type=resident_space&labels=thread"
    [mapped] = client.profile(page).samples_at("leak_map")
    assert (mapped.labels, mapped.values["resident_space"]) == ({"thread": "growth"}, 8 << 20)
    assert not client.profile(f"{page}&seconds=1").samples_at("leak_map")
    assert b"leak_map" not in client.get("heap?debug=1").body


@pytest.mark.only_fast
def test_query_chooses_the_default_type_and_bad_values_are_refused(start, serve):
    client = serve(start(MAIN))
    profile = client.profile("heap?type=alloc_objects")
    assert (profile.default_sample_type, len(profile.sample_types)) == ("alloc_objects", 4)
    for query, complaint in [
        ("labels=pid", b"labels must be thread."),
        ("labels", b"labels must be thread."),
        ("type=resident", b"or resident_space."),
        ("type=peak_space", b"or resident_space."),
        ("type=resident_space&debug=1", b"cannot be used together."),
    ]:
        answer = client.get(f"heap?{query}")
        assert answer.status == 400 and complaint in answer.body
