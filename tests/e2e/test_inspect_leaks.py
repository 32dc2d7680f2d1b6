"""--leaks finds the blocks that nothing points to, and no others."""

import json
import re
import subprocess

import pytest

from harness import cores
from harness.inspection import inspected
from harness.unharmed import wait_until_asleep
from harness.waiting import TIMEOUT

LOW_HEAP = ("-no-pie",)
WAYS = "tagged unaligned shared read_only epoll timer interior threads page_start".split()

only_fast = pytest.mark.only_fast


def leaks_of(tool, target, *options):
    return inspected(tool, "-p", target.pid, "--leaks", *options)["heap"]["leaks"]


def leaks_at_exit(tracer):
    tracer.process.stdin.close()
    assert tracer.wait() == 0, tracer.stderr
    return tracer.report()["processes"][0]["heap"]["leaks"]


def leak_sanitizer(build, elements):
    """The bytes and the blocks that it reports."""
    command = [build("planted_leaks", "-fsanitize=leak"), str(elements)]
    options = dict(capture_output=True, text=True, timeout=TIMEOUT, input="")
    report = subprocess.run(command, env={"LSAN_OPTIONS": "symbolize=0"}, **options).stderr
    return map(int, re.search(r"(\d+) byte\(s\) leaked in (\d+) allocation", report).groups())


# Each size leaves another kind of stale pointer into a container.
@pytest.mark.parametrize("elements", [488, 1652, 3000, 4853, 20_000])
@pytest.mark.parametrize("options, verdict", [([], "likely"), (["--pause"], "exact")])
def test_planted_leaks_are_those_of_leak_sanitizer(build, start, tool, elements, options, verdict):
    _, by_sanitizer = leak_sanitizer(build, elements)
    leaks = leaks_of(tool, start("planted_leaks", elements), *options)
    planted = 7 * elements + 4
    assert 0.999 * planted <= by_sanitizer <= planted  # Stale pointers mislead it too.
    assert leaks["verdict"] == verdict
    assert 0.99 * planted <= leaks["objects"] <= planted


@only_fast
def test_launch_counts_the_bytes_that_were_asked_for(build, launch):
    size, count = leak_sanitizer(build, 1000)
    leaks = leaks_at_exit(launch(build("planted_leaks"), 1000, options=["--leaks"]))
    assert 0.99 * count <= leaks["objects"] <= count
    assert 0.99 * size <= leaks["bytes"] <= size


def test_container_is_reported_once_by_its_head(start, tool):
    groups = leaks_of(tool, start("planted_leaks", 100), "--pause")["groups"]
    heads = {name: 0 for name in ("Catalog", "Queue", "Index", "Link", "Orphan")}
    for group in groups:
        heads[group["head"]] += group["heads"]
    assert heads == {"Catalog": 1, "Queue": 1, "Index": 1, "Link": 1, "Orphan": 100}


@pytest.mark.parametrize("flags", [(), LOW_HEAP], ids=["pie", "low_heap"])
@pytest.mark.parametrize("way", WAYS)
def test_hidden_pointer_holds_its_block(start, tool, way, flags):
    leaks = leaks_of(tool, start("hidden_pointers", way, flags=flags))
    assert (leaks["verdict"], leaks["objects"], leaks["bytes"]) == ("likely", 1, 1000)


@pytest.mark.only_on("aarch64")
@pytest.mark.parametrize("make_core", [None, cores.by_gcore, cores.by_kernel])
def test_vector_register_that_calls_preserve_holds_its_block(start, tool, tmp_path, make_core):
    target = start("preserved_vector")
    wait_until_asleep(target)
    source = ("--core", make_core(target, tmp_path)) if make_core else ("-p", target.pid)
    leaks = inspected(tool, *source, "--leaks")["heap"]["leaks"]
    assert (leaks["objects"], leaks["bytes"]) == (1, 1000)


def test_thread_on_another_stack_holds_what_is_on_its_own(start, tool):
    groups = leaks_of(tool, start("hidden_pointers", "coroutine"))["groups"]
    assert {group["head"] for group in groups} <= {"1000 B block"}


@pytest.mark.parametrize("flags", [(), LOW_HEAP], ids=["pie", "low_heap"])
def test_pointer_after_a_name_is_not_taken_for_padding(start, tool, flags):
    leaks = leaks_of(tool, start("named_nodes", flags=flags))
    assert (leaks["verdict"], leaks["objects"]) == ("likely", 0)


@pytest.mark.parametrize("blocks", [100, 50_000])
@pytest.mark.parametrize("way", ["swap", "replace"])
def test_pointers_that_move_flat_out_make_no_false_leak(start, tool, way, blocks):
    leaks = leaks_of(tool, start("moving_pointers", way, blocks, 100))
    assert (leaks["verdict"], leaks["objects"], leaks["bytes"]) == ("likely", 100, 100_000)
    assert leaks["passes"] >= 3


def test_steady_leak_in_a_busy_heap_settles_and_fails_its_budget(start, tool):
    pid = start("busy_leaker", 4).pid
    tracer = tool("inspect", "-p", pid, "--fail-above", "leaked_space=0", "-o", "json:-")
    assert tracer.wait() == 3, tracer.stderr
    leaks = json.loads(tracer.stdout)["processes"][0]["heap"]["leaks"]
    assert leaks["verdict"] == "likely"
    assert leaks["groups"][0]["head"] == "Session"


def test_tcache_of_a_busy_thread_holds_no_container(start, tool):
    pid = start("busy_leaker", 1).pid
    for _ in range(5):
        holders = inspected(tool, "-p", pid)["heap"]["holders"]
        assert sum(each["objects"] for each in holders if each["type"] == "tls") < 10


@only_fast
@pytest.mark.parametrize(
    "way, expected", [("stdio", 20), ("last_word", 0), ("busy", 1), ("cut_by_text", 1)]
)
def test_small_program_gets_the_right_count(build, launch, way, expected):
    leaks = leaks_at_exit(launch(build("leak_traps"), way, options=["--leaks"]))
    assert (leaks["verdict"], leaks["objects"]) == ("exact", expected)


@pytest.mark.parametrize(
    "way, expected",
    [("stdio", 20), ("last_word", 0), ("ring_buffer", 0), ("cursor", 0), ("buffers", 0)],
)
def test_small_process_gets_the_right_count_without_samples(start, tool, way, expected):
    assert leaks_of(tool, start("leak_traps", way))["objects"] == expected


@only_fast
def test_summary_says_which_leaks_are_doubtful(build, launch):
    tracer = launch(build("leak_traps"), "stdio", options=["--leaks"])
    assert leaks_at_exit(tracer)["doubtful_objects"] > 0
    assert "are doubtful" in tracer.stderr
    assert "That is exact" not in tracer.stderr


def test_forked_child_answers_only_for_its_own_blocks(build, launch):
    tracer = launch(build("leak_traps"), "fork", options=["--leaks"])
    leaks_at_exit(tracer)
    sizes = [process["heap"]["leaks"]["bytes"] for process in tracer.report()["processes"]]
    assert sizes == [100, 30]


def test_running_process_is_stopped_only_for_the_first_and_the_last_pass(start, tool):
    tracer = tool("inspect", "-v", "--leaks", "-p", start("hidden_pointers", "tagged").pid)
    assert tracer.wait() == 0
    assert tracer.stderr.count("was stopped for") == 2


@only_fast
def test_command_that_outlasts_the_run_does_not_keep_its_budget(build, launch):
    options = ["-d", "50ms", "--fail-above", "leaked_space=0"]
    tracer = launch(build("leak_traps"), "last_word", options=options)
    tracer.wait_for_message("Profiled")
    leaks_at_exit(tracer)
    assert [budget["verdict"] for budget in tracer.report()["budgets"]] == ["undecided"]


@pytest.mark.parametrize("flags", [(), ("-static-pie",)], ids=["shared", "static"])
@pytest.mark.parametrize("arguments, expected", [([], 32), (["exit"], 0)])
def test_frame_of_main_is_a_root_only_until_it_returns(build, launch, arguments, expected, flags):
    leaks = leaks_at_exit(launch(build("exits_holding", *flags), *arguments, options=["--leaks"]))
    assert (leaks["verdict"], leaks["objects"]) == ("exact", expected)
